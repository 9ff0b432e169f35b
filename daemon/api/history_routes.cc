#include "daemon/api/history_routes.h"

#include <fmt/format.h>

#include "daemon/api/names.h"
#include "daemon/engine/history.h"
#include "daemon/engine/history_span.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

std::expected<Span, std::string> span_from(const ApiRequest& request) {
  Span span;
  for (const auto& [name, end] : {std::pair("since", &span.since_ms), std::pair("until", &span.until_ms)}) {
    const auto text = request.parameter(name);
    if (text.empty()) continue;
    const auto time_ms = parse_time_ms(text);
    if (!time_ms)
      return std::unexpected(fmt::format("{}: {} is not a time such as 2030-01-31T12:00:00Z", name, quote(text)));
    *end = *time_ms;
  }
  if (span.since_ms > span.until_ms) return std::unexpected("since is later than until");
  return span;
}

std::expected<SpanQuery, std::string> query_from(const Catalog& catalog, const ApiRequest& request, const Span& span) {
  SpanQuery query{.span = span, .space = request.parameter("namespace")};
  if (!request.parameter("name").empty()) return std::unexpected("give either all or a name");
  if (const auto word = request.parameter("kind"); !word.empty()) {
    const auto kind = kind_named(catalog, word);
    if (!kind) return std::unexpected(kind.error());
    query.kind = *kind;
  }
  if (const auto text = request.parameter("after"); !text.empty()) {
    const auto seq = parse_integer(text);
    if (!seq || *seq < 0) return std::unexpected(fmt::format("after: {} is not the `next` of a page", quote(text)));
    query.after_seq = static_cast<std::uint64_t>(*seq);
  }
  return query;
}

void span_route(Backend& backend, const ApiRequest& request, const Span& span, const Reply& reply) {
  const auto query = query_from(backend.engine().world().catalog, request, span);
  if (!query) return reply(failure(400, "BadRequest", query.error()));
  backend.when_synced([&backend, query = *query, reply] {
    const auto world = backend.engine().world();
    const EventSource events = std::bind_front(&Journal::events, &backend.journal());
    reply(json_response(history_page(world, query, events, world.state.head().seq())));
  });
}

void object_route(Backend& backend, const ApiRequest& request, const Span& span, const Reply& reply) {
  const auto key = key_from(backend.engine().world().catalog, request.parameter("kind"), request.parameter("namespace"),
                            request.parameter("name"));
  if (!key) return reply(failure(400, "BadRequest", key.error()));
  backend.when_synced([&backend, key = *key, span, reply] {
    auto found = history_of(backend.engine().world(), key, std::bind_front(&Journal::events_of, &backend.journal()));
    if (!found) return reply(failure(404, "NotFound", "the journal has never heard of " + key.title()));
    add_outcomes(found->at("events").get_array());
    keep_span(*found, span);
    reply(json_response(*found));
  });
}

}  // namespace

void history_route(Backend& backend, const ApiRequest& request, const Reply& reply) {
  const auto span = span_from(request);
  if (!span) return reply(failure(400, "BadRequest", span.error()));
  const auto all = request.parameter("all");
  if (all == "true" || all == "1") return span_route(backend, request, *span, reply);
  if (!all.empty() && all != "false" && all != "0") return reply(failure(400, "BadRequest", "all is true or false"));
  object_route(backend, request, *span, reply);
}

}  // namespace kedge
