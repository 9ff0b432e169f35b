#include "daemon/engine/history.h"

#include <fmt/format.h>

#include "daemon/api/own_routes.h"
#include "daemon/cli/client.h"
#include "daemon/cli/export_file.h"
#include "daemon/cli/output.h"
#include "daemon/engine/replay.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

Colour colour_of(const std::string& type) {
  if (type == "write") return Colour::kCyan;
  if (type == "drift") return Colour::kYellow;
  return type == "apply" ? Colour::kGreen : Colour::kNone;
}

void print_event(const json::object& event) {
  const auto type = text_at(event, "type");
  print_line(fmt::format("{:>6}  {:24}  {:9}  {}", to_text(event.at("seq")), text_at(event, "time"), type,
                         text_at(event, "summary")),
             colour_of(type));
  const auto detail = [](const std::string& text) { print_line(std::string(47, ' ') + text); };
  for (const auto& change : array_of(find(event, "changes"))) {
    const auto cause = text_of(member(&change, "cause"));
    detail(change_text(change) + (cause == text_at(event, "cause") ? "" : "   (" + cause + ")"));
  }
  for (const auto& risk : array_of(find(event, "risks"))) detail("! " + text_of(&risk));
  if (event.contains("request"))
    detail(fmt::format("> {} {}", text_at(event, "request.method"), text_at(event, "request.url")));
}

std::expected<json::object, std::string> history_from_daemon(const Arguments& arguments) {
  auto answer = Client(arguments).get(
      "history", {{"kind", arguments.kind}, {"name", arguments.name}, {"namespace", arguments.space}});
  if (!answer) return std::unexpected(answer.error().message);
  return std::move(*answer);
}

std::expected<json::object, std::string> history_from_file(const Arguments& arguments) {
  const auto file = load_export(arguments.export_file);
  if (!file) return std::unexpected(file.error());
  const CheckpointTables checkpoint((*file)->tables);
  auto started = State(&checkpoint).started();
  for (const auto& event : (*file)->events) {
    if (event.has_started()) started = event.started();
  }
  const auto catalog = catalog_of(started);
  const auto key = key_from(catalog, arguments.kind, arguments.space, arguments.name);
  if (!key) return std::unexpected(key.error());
  const auto events_of = [&](std::string_view of, const Journal::VisitEvent& visit) {
    for (const auto& event : (*file)->events) {
      if (event.key() == of && !visit(event)) return;
    }
  };
  auto found = history_of({(*file)->tables, catalog, started.settings()}, *key, events_of);
  if (!found) return std::unexpected(fmt::format("{} has nothing of {}", arguments.export_file, key->title()));
  return std::move(*found);
}

}  // namespace

int run_history(const Arguments& arguments) {
  const auto answer = arguments.export_file.empty() ? history_from_daemon(arguments) : history_from_file(arguments);
  if (!answer) return fail(answer.error());
  if (arguments.output.empty()) {
    for (const auto& event : array_of(find(*answer, "events"))) print_event(object_of(&event));
  } else {
    print_data(*answer, arguments.output);
  }
  return kSuccess;
}

}  // namespace kedge
