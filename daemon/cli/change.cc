#include "daemon/cli/change.h"

#include <fmt/format.h>

#include "daemon/cli/output.h"
#include "daemon/cli/question.h"
#include "daemon/cli/wait.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

bool confirms(const json::array& precious, const Arguments& arguments) {
  for (const auto& entry : precious) print_progress(key_of(entry).title() + " " + text_in(&entry, "why") + ".");
  return std::ranges::count(arguments.files, "-") == 0 && user_confirms("Delete from the cloud for good?");
}

}  // namespace

json::object named_object(const Arguments& arguments) {
  json::object body;
  auto& objects = body["objects"].emplace_array();
  if (!arguments.name.empty())
    objects.push_back({{"kind", arguments.kind}, {"namespace", arguments.space}, {"name", arguments.name}});
  return body;
}

std::optional<Sources> read_sources(const Arguments& arguments) {
  auto sources = Sources::read(arguments.files, arguments.skip_unsupported);
  if (sources && !sources->documents().empty()) return std::move(*sources);
  fail(sources ? fmt::format("there is no manifest in {}", fmt::join(arguments.files, ", ")) : sources.error());
  return std::nullopt;
}

json::object request_for(const Sources& sources, const Arguments& arguments) {
  json::object body = {{"namespace", arguments.space}};
  if (arguments.rebase) body["rebase"] = true;
  if (arguments.skip_unsupported) body["skipUnsupported"] = true;
  for (const auto& replaced : arguments.replaces) {
    const auto parts = split(replaced, '/');
    auto& objects = body.emplace("objects", json::array()).first->value().get_array();
    objects.push_back({{"kind", parts.front()},
                       {"namespace", parts.size() == 3 ? parts[1] : arguments.space},
                       {"name", parts.back()}});
  }
  json::array documents;
  for (const auto& document : sources.documents()) {
    documents.push_back(document.value);
    if (find(object_of(&document.value), "metadata.deletionTimestamp")) body["skipDeleted"] = true;
  }
  body["documents"] = std::move(documents);
  return body;
}

int fail_with(const Client::Refusal& refusal, Sources& sources) {
  sources.leave_out(array_of(find(refusal.status, "leftOut")));
  sources.print_problems(array_of(find(refusal.status, "results")));
  return fail(refusal.message);
}

int run_apply(const Arguments& arguments) {
  auto sources = read_sources(arguments);
  if (!sources) return kFailure;
  Client client(arguments);
  auto body = request_for(*sources, arguments);
  // Whoever waits wants to know how the cloud is now, not how it was at the last resync.
  body["recheck"] = arguments.wait;
  const auto answer = client.post("apply", body);
  if (!answer) return fail_with(answer.error(), *sources);
  const auto& results = array_of(find(*answer, "results"));
  sources->leave_out(array_of(find(*answer, "leftOut")));
  sources->print_problems(results);
  for (const auto& result : results) print_line(key_of(result).title() + " " + text_in(&result, "result"));
  const json::array applied(results.begin(), results.begin() + std::min(results.size(), sources->documents().size()));
  return arguments.wait ? wait_for(client, applied, Goal::kReady, arguments.timeout_ms) : kSuccess;
}

int run_delete(const Arguments& arguments) {
  auto sources = arguments.files.empty() ? Sources() : read_sources(arguments);
  if (!sources) return kFailure;
  auto body = arguments.files.empty() ? named_object(arguments) : request_for(*sources, arguments);
  body["abandon"] = arguments.abandon;
  body["confirmed"] = arguments.yes;
  Client client(arguments);
  auto answer = client.post("delete", body);
  if (const auto* precious = answer ? nullptr : find(answer.error().status, "precious")) {
    if (!confirms(array_of(precious), arguments)) {
      return fail(
          "nothing was deleted. Give --yes to delete from the cloud, or --abandon to leave the resources there");
    }
    body["confirmed"] = true;
    answer = client.post("delete", body);
  }
  if (!answer) return fail_with(answer.error(), *sources);

  const auto& results = array_of(find(*answer, "results"));
  sources->print_problems(results);
  int status = kSuccess;
  json::array deleting;
  for (const auto& result : results) {
    const auto title = key_of(result).title();
    if (text_in(&result, "result") == "notFound") {
      status = fail(title + " not found");
    } else {
      print_line(title + (arguments.abandon ? " abandoned" : " deleting"));
      deleting.push_back(result);
    }
  }
  return arguments.wait ? std::max(status, wait_for(client, deleting, Goal::kGone, arguments.timeout_ms)) : status;
}

}  // namespace kedge
