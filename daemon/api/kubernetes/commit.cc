#include "daemon/api/kubernetes/commit.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/api/kubernetes/statuses.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/schema/text.h"

namespace kedge::kubernetes {
namespace {

void find_secrets(const Engine& engine, const json::value& value, std::map<std::string, std::string>& references) {
  for (const auto& item : array_of(&value)) find_secrets(engine, item, references);
  for (const auto& pair : object_of(&value)) find_secrets(engine, pair.value(), references);
  const auto text = text_of(&value);
  if (const auto secret = text.starts_with("vault:") ? engine.secret(text) : std::nullopt) references[*secret] = text;
}

// `value` is null for a parameter of the URL, all of which are text.
std::string fault_in_option(std::string_view name, bool is_empty, const json::value* value) {
  static const std::vector<std::string> kNames = {"dryRun", "propagationPolicy", "orphanDependents", "preconditions"};
  static const std::vector<json::kind> kTypes = {json::kind::array, json::kind::string, json::kind::bool_,
                                                 json::kind::object};
  const auto meant = std::ranges::find(kNames, nearest(name, kNames));
  if (meant == kNames.end()) return {};
  if (*meant != name) return fmt::format("unknown option {}; did you mean {}?", quote(name), *meant);
  const auto type = kTypes[static_cast<std::size_t>(meant - kNames.begin())];
  const bool is_mistyped = value && !value->is_null() && value->kind() != type;
  return is_empty || is_mistyped ? fmt::format("{} is empty or mistyped", name) : std::string();
}

}  // namespace

std::optional<HttpResponse> refusal_of_options(const ApiRequest& request, const json::object& body) {
  for (const auto& [name, text] : request.query) {
    if (const auto fault = fault_in_option(name, text.empty(), nullptr); !fault.empty()) return bad_request(fault);
  }
  for (const auto& pair : body) {
    if (const auto fault = fault_in_option(pair.key(), pair.value() == "", &pair.value()); !fault.empty())
      return bad_request(fault);
  }
  return std::nullopt;
}

std::string kubectl_command(const ApiRequest& request) {
  const auto command = header(request.headers, "Kubectl-Command");
  return std::string(command.substr(command.find(' ') + 1));
}

std::expected<bool, HttpResponse> is_dry_run(const ApiRequest& request, const json::array& values) {
  auto all = values;
  if (const auto value = request.parameter("dryRun"); !value.empty() && value != "false") all.emplace_back(value);
  if (std::ranges::any_of(all, [](const json::value& value) { return value != "All"; }))
    return std::unexpected(bad_request("dryRun can only be All"));
  return !all.empty();
}

bool is_current(const World& world, const pb::ObjectState& object, const std::string& version) {
  const auto given = static_cast<std::uint64_t>(parse_integer(version).value_or(0));
  auto changed = world.state.head();
  changed.set_seq(std::max(object.applied_seq(), object.apply_seq()));
  return given == object.resource_version() ||
         (given >= resource_version_at(world.state, changed) && given < object.resource_version());
}

Seal trial_seal(const Engine& engine, const std::optional<Object>& stored) {
  std::map<std::string, std::string> references;
  if (stored) find_secrets(engine, stored->manifest, references);
  return [references = std::move(references)](std::optional<std::string_view> value) {
    const auto found = value ? references.find(std::string(*value)) : references.end();
    return found == references.end() ? std::string("vault:trial") : found->second;
  };
}

HttpResponse commit(Backend& backend, Submission submission, const Key& key, const Form& form, bool is_dry) {
  const auto world = backend.engine().world();
  const auto stored = load_object(world, key.text());
  auto admission = is_dry ? admit(world, std::move(submission), trial_seal(backend.engine(), stored), backend.now_ms())
                          : backend.engine().submit(std::move(submission), backend.now_ms());
  const auto& problems = admission.verdicts.front().problems;
  if (admission.is_refused()) return invalid(key, problems);

  // The engine has taken the events and the bodies, unless this is a trial.
  State fork(&world.state);
  fork.put_bodies(std::move(admission.bodies));
  while (!admission.events.empty()) {
    auto event = admission.events.take_first();
    stamp(event, fork, backend.now_ms());
    fold(fork, event);
  }
  const auto result = fork.object(key.text());
  if (!result) return not_found(key);
  auto shown = *result;
  if (is_dry) shown.set_resource_version(stored ? stored->state.resource_version() : 0);
  auto view = form.view(load_object({fork, world.catalog, world.settings}, std::move(shown)));
  if (is_dry && !stored) view["metadata"].as_object().erase("resourceVersion");
  auto response = json_response(view, stored ? 200 : 201);
  add_warnings(problems, response);
  return response;
}

}  // namespace kedge::kubernetes
