#include <fmt/format.h>

#include <thread>

#include "daemon/cli/change.h"
#include "daemon/cli/output.h"
#include "daemon/shell/clock.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::int64_t kLongestWaitForAnswersMs = 10'000;
constexpr auto kAskAgainAfter = std::chrono::milliseconds(100);

json::object scope_request(const Arguments& arguments) {
  auto body = named_object(arguments);
  if (arguments.name.empty()) body["namespace"] = arguments.space;
  return body;
}

// A write that has left the engine may still wait for a token or a connection. Only its answer shows that it is over.
json::object once_answered(Client& client, json::object pause) {
  Clock clock;
  const auto last_ms = clock.now_ms() + kLongestWaitForAnswersMs;
  while (!array_of(find(pause, "unanswered")).empty() && clock.now_ms() < last_ms) {
    std::this_thread::sleep_for(kAskAgainAfter);
    const auto answer = client.get("pauses");
    if (!answer) break;
    const auto& pauses = array_of(find(*answer, "pauses"));
    const auto same = std::ranges::find(pauses, key_of(pause).text(), [](const auto& it) { return key_of(it).text(); });
    if (same == pauses.end()) break;
    pause = object_of(&*same);
  }
  return pause;
}

void warn_of_unfinished(const json::object& pause) {
  for (const auto& object : array_of(find(pause, "unanswered"))) {
    print_progress(fmt::format("warning: {}: a write from before the pause has no answer yet, and may take effect",
                               key_of(object).title()));
  }
  for (const auto& object : array_of(find(pause, "unfinished"))) {
    for (const auto& owed : array_of(member(&object, "owed")))
      print_progress(fmt::format("warning: {}: left undone while paused: {}", key_of(object).title(), text_of(&owed)));
  }
}

std::string command_that_ends(const json::value& pause) {
  const auto key = key_of(pause);
  return fmt::format("kedge resume{}{}", key.kind.empty() ? "" : fmt::format(" {} {}", lower(key.kind), key.name),
                     key.space.empty() ? "" : " -n " + key.space);
}

}  // namespace

int run_pause(const Arguments& arguments) {
  auto body = scope_request(arguments);
  body["reason"] = arguments.reason;
  if (!parse_json(to_text(body))) return fail("the reason and the names must be UTF-8 text");
  if (arguments.pause_ms != 0) body["forMs"] = arguments.pause_ms;
  Client client(arguments);
  const auto answer = client.post("pause", body);
  if (!answer) return fail(answer.error().message);
  const auto pause = once_answered(client, object_of(find(*answer, "pause")));
  print_line(text_at(pause, "summary"));
  if (answer->contains("replaced")) print_progress("It replaces this: " + text_at(*answer, "replaced.summary"));
  if (pause.at("objects") == 0) print_progress("It holds no object yet, but will hold those that are applied.");
  warn_of_unfinished(pause);
  return kSuccess;
}

int run_resume(const Arguments& arguments) {
  const auto answer = Client(arguments).post("resume", scope_request(arguments));
  if (!answer) return fail(answer.error().message);
  const auto& released = array_of(find(*answer, "results"));
  const auto& ended = array_of(find(*answer, "ended"));
  const auto& remaining = array_of(find(*answer, "remaining"));
  for (const auto& pause : ended) print_line(text_in(&pause, "title") + " resumed");
  for (const auto& result : released) print_line(key_of(result).title() + " resumed");
  for (const auto& pause : remaining) {
    print_progress(fmt::format("Still paused: {}. That pause still holds; `{}` ends it.", text_in(&pause, "summary"),
                               command_that_ends(pause)));
  }
  if (released.empty() && ended.empty() && remaining.empty())
    print_progress("Nothing is held by an upgrade. No pause holds it either.");
  return kSuccess;
}

int run_pauses(const Arguments& arguments) {
  const auto answer = Client(arguments).get("pauses");
  if (!answer) return fail(answer.error().message);
  if (!arguments.output.empty()) {
    print_data(*answer, arguments.output);
    return kSuccess;
  }
  const auto& pauses = array_of(find(*answer, "pauses"));
  std::vector<std::vector<std::string>> rows = {{"PAUSED", "OBJECTS", "BY", "SINCE", "UNTIL", "REASON"}};
  for (const auto& item : pauses) {
    const auto& pause = object_of(&item);
    rows.push_back({text_at(pause, "title"), to_text(pause.at("objects")), text_at(pause, "caller"),
                    text_at(pause, "since"), pause.contains("until") ? text_at(pause, "until") : "resumed",
                    text_at(pause, "reason")});
  }
  pauses.empty() ? print_progress("Nothing is paused.") : print_table(rows);
  for (const auto& pause : pauses) warn_of_unfinished(object_of(&pause));
  return kSuccess;
}

}  // namespace kedge
