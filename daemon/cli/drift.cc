#include <fmt/format.h>

#include <map>

#include "daemon/cli/moving.h"
#include "daemon/cli/output.h"
#include "daemon/cli/wait.h"

namespace kedge {
namespace {

void print_drift(const json::object& entry) {
  static const std::map<std::string, std::pair<char, Colour>> kLooks = {
      {"drifted", {'~', Colour::kYellow}}, {"missing", {'+', Colour::kGreen}}, {"deleting", {'-', Colour::kRed}}};
  const auto state = text_at(entry, "state");
  const auto [sign, colour] = kLooks.contains(state) ? kLooks.at(state) : std::pair('?', Colour::kRed);
  const auto since = [](const json::object& of) {
    return of.contains("since") ? "   since " + text_at(of, "since") : std::string();
  };
  const auto mode = text_at(entry, "mode");
  print_line(fmt::format("{} {} {}{}{}", sign, state, key_of(entry).title(),
                         mode.empty() ? "" : fmt::format(" (kedge/mode: {})", mode), since(entry)),
             colour);
  if (entry.contains("reason")) print_line("    " + text_at(entry, "reason"));
  for (const auto& change : array_of(find(entry, "changes")))
    print_line("    " + change_text(change) + since(object_of(&change)));
  for (const auto& risk : array_of(find(entry, "risks"))) print_line("    ! RISK: " + text_of(&risk), Colour::kRed);
  print_line("");
}

}  // namespace

int run_drift(const Arguments& arguments) {
  const auto answer = Client(arguments).get(
      "drift", {{"kind", arguments.kind}, {"name", arguments.name}, {"namespace", arguments.space}});
  if (!answer) return fail(answer.error().message);
  std::map<std::string, std::size_t> counts;
  for (const auto& entry : array_of(find(*answer, "resources"))) {
    const auto state = text_in(&entry, "state");
    ++counts[state];
    if (arguments.output.empty() && state != "clean") print_drift(object_of(&entry));
  }
  if (arguments.output.empty()) {
    print_line(fmt::format("Drift: {} drifted, {} missing, {} deleting, {} unknown, {} clean.", counts["drifted"],
                           counts["missing"], counts["deleting"], counts["unknown"], counts["clean"]));
  } else {
    print_data(*answer, arguments.output);
  }
  if (counts["unknown"] > 0) return kFailure;
  return arguments.exit_code && counts["drifted"] + counts["missing"] + counts["deleting"] > 0 ? kHasChanges : kSuccess;
}

int run_sync(const Arguments& arguments) {
  Client client(arguments);
  const auto answer =
      client.post("sync", {{"kind", arguments.kind}, {"name", arguments.name}, {"namespace", arguments.space}});
  if (!answer) return fail(answer.error().message);
  const auto& objects = array_of(find(*answer, "objects"));
  print_line("Syncing " + count_of(objects.size(), "object") + ".");
  return arguments.wait ? wait_for(client, objects, Goal::kReady, arguments.timeout_ms) : kSuccess;
}

}  // namespace kedge
