#include "daemon/api/kubernetes/reads.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/api/kubernetes/events.h"
#include "daemon/api/kubernetes/last_applied.h"
#include "daemon/api/kubernetes/query.h"
#include "daemon/api/kubernetes/statuses.h"
#include "daemon/api/kubernetes/watcher.h"
#include "daemon/api/kubernetes/writes.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/text.h"

namespace kedge::kubernetes {
namespace {

// Takes an item, its version, and its place in the order of the list. Returns whether to go on.
using VisitItem = std::function<bool(json::object item, std::uint64_t version, std::string_view place)>;

void visit_events(Backend& backend, const Query& query, const std::string& after, const VisitItem& visit) {
  auto about = query.scope;
  if (about.space.empty() && !backend.engine().world().catalog.is_cluster_scoped(about.kind)) about.kind.clear();
  std::string last_version;
  int among_like = 0;
  for (auto& event : stored_events(backend, about)) {
    const auto version = text_at(event, "metadata.resourceVersion");
    among_like = std::exchange(last_version, version) == version ? among_like + 1 : 0;
    const auto place = fmt::format("{:0>20}.{}", version, among_like);
    if (place <= after || !query.matches(event)) continue;
    const auto number = static_cast<std::uint64_t>(parse_integer(version).value_or(0));
    if (!visit(query.form.item(std::move(event), "", backend.now_ms()), number, place)) return;
  }
}

void visit_items(Backend& backend, const Query& query, const std::string& after, const VisitItem& visit) {
  if (query.form.resource.is_event()) return visit_events(backend, query, after, visit);
  const auto world = backend.engine().world();
  const auto& scope = query.scope;
  const auto prefix = scope.space.empty() ? scope.kind + "/" : scope.text();
  world.state.scan(pb::OBJECTS, prefix, [&](std::string_view key, std::string_view row) {
    if (key <= after || !query.may_match(Key::parse(key))) return true;
    pb::ObjectState state;
    state.ParseFromArray(row.data(), static_cast<int>(row.size()));
    const auto object = load_object(world, std::move(state));
    if (!query.matches(object.manifest)) return true;
    return visit(query.form.item(query.form.view(object), object.state.findings().name(), backend.now_ms()),
                 object.state.resource_version(), key);
  });
}

// What a list made now stands at. Events are read from the disk, and objects from the state.
std::uint64_t present_version(const Engine& engine, const Query& query) {
  const auto& state = engine.world().state;
  auto head = state.head();
  if (query.form.resource.is_event()) head.set_seq(engine.synced_seq());
  return resource_version_at(state, head);
}

// 0 if it is not given.
std::expected<std::uint64_t, HttpResponse> number_in(const ApiRequest& request, std::string_view name) {
  const auto text = request.parameter(name);
  const auto number = text.empty() ? 0 : parse_integer(text).value_or(-1);
  if (number < 0) return std::unexpected(bad_request(fmt::format("{} must be a whole number, 0 or more", name)));
  return static_cast<std::uint64_t>(number);
}

// Each page is of the state as it is then. All have the first one's version, so a watch from that misses nothing.
HttpResponse list(Backend& backend, const ApiRequest& request, const Query& query) {
  const auto limit = number_in(request, "limit");
  if (!limit) return limit.error();
  auto version = std::to_string(present_version(backend.engine(), query));
  if (request.parameter("resourceVersionMatch") == "Exact" && request.parameter("resourceVersion") != version)
    return failure(410, "Expired", "kedge lists only what there is now");
  std::string after;
  if (const auto token = request.parameter("continue"); !token.empty()) {
    const auto parts = split(from_base64(token).value_or(""), ' ');
    if (parts.size() != 2 || !parse_integer(parts[0])) return bad_request("continue is not a token that kedge gave");
    version = parts[0];
    after = parts[1];
  }
  json::object metadata = {{"resourceVersion", version}};
  json::array items;
  std::string last;
  visit_items(backend, query, after, [&](json::object item, std::uint64_t, std::string_view place) {
    if (*limit != 0 && items.size() == *limit) {
      metadata["continue"] = to_base64(fmt::format("{} {}", version, last));
      return false;
    }
    items.push_back(std::move(item));
    last = place;
    return true;
  });
  return json_response(query.form.list(std::move(items), std::move(metadata)));
}

HttpResponse watch(Backend& backend, const ApiRequest& request, Query query) {
  const auto since = number_in(request, "resourceVersion");
  if (!since) return since.error();
  const auto timeout = number_in(request, "timeoutSeconds");
  if (!timeout) return timeout.error();
  if (backend.watches().count() >= limits::kWatchers) {
    auto refusal = failure(429, "TooManyRequests", fmt::format("there are {} watches already", limits::kWatchers));
    refusal.headers.emplace_back("Retry-After", "1");
    return refusal;
  }
  HttpResponse response{200, {{"Content-Type", "application/json"}}};
  const auto present = present_version(backend.engine(), query);
  if (*since > present) {
    response.body = expired_line(*since);
    return response;
  }
  const bool marks_start = request.is_set("sendInitialEvents");
  const bool lists = marks_start || (*since == 0 && request.parameter("sendInitialEvents").empty());
  if (lists) {
    visit_items(backend, query, "", [&](json::object item, std::uint64_t version, std::string_view) {
      response.body += watch_line("ADDED", to_text(query.form.single(std::move(item), version)));
      return true;
    });
  }
  if (marks_start) response.body += bookmark_line(query.form, present, true);
  const auto seconds = std::min<std::uint64_t>(*timeout == 0 ? limits::kWatchSeconds : *timeout, limits::kWatchSeconds);
  auto watcher =
      std::make_shared<Watcher>(Watcher{.query = std::move(query),
                                        .version = lists || *since == 0 ? present : *since,
                                        .ends_ms = backend.now_ms() + static_cast<std::int64_t>(seconds) * 1000,
                                        .takes_bookmarks = request.is_set("allowWatchBookmarks"),
                                        .marked_ms = backend.now_ms()});
  response.more = [&backend, watcher](std::unique_ptr<HttpStream> stream) {
    watcher->stream = std::move(stream);
    backend.watches().add(backend.engine(), std::move(*watcher), backend.now_ms());
  };
  return response;
}

HttpResponse get(Backend& backend, const ApiRequest& request, const Key& key, const Query& query) {
  const auto& form = query.form;
  if (form.resource.is_event()) {
    auto response = not_found(key);
    visit_events(backend, query, "", [&](json::object item, std::uint64_t version, std::string_view) {
      response = json_response(form.single(std::move(item), version));
      return false;
    });
    return response;
  }
  const auto object = load_object(backend.engine().world(), key.text());
  if (!object) return not_found(key);
  auto view = form.view(*object);
  put_last_applied(view, last_applied_for(request, *object));
  return json_response(form.single(form.item(std::move(view), object->state.findings().name(), backend.now_ms()),
                                   object->state.resource_version()));
}

}  // namespace

HttpResponse read(Backend& backend, const ApiRequest& request, const Address& address) {
  auto query = Query::of(address, request);
  if (!query) return query.error();
  if (request.is_set("watch")) return watch(backend, request, std::move(*query));
  return address.key.name.empty() ? list(backend, request, *query) : get(backend, request, address.key, *query);
}

}  // namespace kedge::kubernetes
