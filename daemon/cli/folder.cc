#include "daemon/cli/folder.h"

#include <fmt/format.h>

#include "daemon/cli/client.h"
#include "daemon/cli/output.h"
#include "daemon/cli/question.h"
#include "daemon/cli/wait.h"

namespace kedge {
namespace {

std::string waiting_text(const json::value& entry) {
  return fmt::format("{} (was in {}): {}", key_of(entry).title(), text_in(&entry, "file"), text_in(&entry, "why"));
}

void print_folder(const json::object& folder) {
  const auto state = text_at(folder, "state");
  print_line(fmt::format("{}: {}", text_at(folder, "folder"), state),
             state == "refused" ? Colour::kRed : Colour::kNone);
  for (const auto& fault : array_of(find(folder, "faults"))) print_line(fmt::format("  {}", text_of(&fault)));
  if (const auto& taken = object_of(find(folder, "taken")); taken.empty()) {
    print_line("Nothing has been taken from it yet.");
  } else {
    const auto revision = text_at(taken, "revision");
    print_line(fmt::format("Last taken {}: {} in {}{}{}", text_at(taken, "time"),
                           count_of(taken.at("objects").to_number<std::size_t>(), "object"),
                           count_of(taken.at("files").to_number<std::size_t>(), "file"),
                           revision.empty() ? "" : ", at revision ", revision));
  }
  const auto& left_out = array_of(find(folder, "leftOut"));
  if (!left_out.empty()) print_line("Left out:");
  for (const auto& line : left_out) print_line(fmt::format("  {}", text_of(&line)));
  const auto& waiting = array_of(find(folder, "waiting"));
  if (!waiting.empty())
    print_line(is_true(find(folder, "prune")) ? "Waiting for `kedge prune`:" : "No longer in the folder:");
  for (const auto& entry : waiting) print_line(fmt::format("  {}", waiting_text(entry)), Colour::kYellow);
  const auto& deleted = array_of(find(folder, "deleted"));
  if (!deleted.empty()) print_line("Deleted by hand, and not made again without a new kedge/recreate:");
  for (const auto& entry : deleted) print_line(fmt::format("  {}", key_of(entry).title()), Colour::kYellow);
}

}  // namespace

int run_folder(const Arguments& arguments) {
  const auto folder = Client(arguments).get("folder");
  if (!folder) return fail(folder.error().message);
  arguments.output.empty() ? print_folder(*folder) : print_data(*folder, arguments.output);
  return text_at(*folder, "state") == "refused" ? kFailure : kSuccess;
}

int run_prune(const Arguments& arguments) {
  Client client(arguments);
  const auto folder = client.get("folder");
  if (!folder) return fail(folder.error().message);
  const auto& waiting = array_of(find(*folder, "waiting"));
  if (waiting.empty()) {
    print_line("Nothing waits to be pruned.");
    return kSuccess;
  }
  for (const auto& entry : waiting) print_progress(waiting_text(entry));
  const bool would_be_refused = !is_true(find(*folder, "prune"));
  if (!would_be_refused && !arguments.yes && !user_confirms("Delete from the cloud for good?"))
    return fail("nothing was deleted. Give --yes to delete these, or put their files back");

  // Consent is to what was shown, and not to what has left the folder since.
  const auto answer = client.post("prune", {{"objects", waiting}});
  if (!answer) return fail(answer.error().message);
  const auto& deleting = array_of(find(*answer, "deleting"));
  for (const auto& entry : deleting) print_line(key_of(entry).title() + " deleting");
  if (deleting.size() < waiting.size()) print_progress("The others were not deleted; see `kedge folder`.");
  return arguments.wait ? wait_for(client, deleting, Goal::kGone, arguments.timeout_ms) : kSuccess;
}

}  // namespace kedge
