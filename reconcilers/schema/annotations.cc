#include "reconcilers/schema/annotations.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <limits>

#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::string_view kOurs = "kedge/";
constexpr std::string_view kTheirs = "cnrm.cloud.google.com/";

// What is wrong with the value, or "".
using Check = std::string (*)(const std::string& value, const Kind* kind);

std::string one_of(const std::string& value, const std::vector<std::string>& allowed) {
  if (std::ranges::count(allowed, value) > 0) return {};
  return fmt::format("{} is not one of {}{}", quote(value), fmt::join(allowed, ", "), suggestion(value, allowed));
}

std::string check_path(const Path& path, const Kind& kind) {
  const Field* field = &kind.root();
  bool in_map = false;
  for (const auto& step : path) {
    // Only the kind's code knows what lies within.
    if (field->api && field->api->holds_json() && !kind.file().code().empty()) return {};
    if (step.item) {
      if (!field->key() || field->key()->name() != step.key) return to_text(path) + " names no item of a keyed list";
    } else if (field->shape() == pb::ApiField::MAP && !in_map) {
      in_map = true;
    } else if (const auto* child = in_map || (field->is_list() && !field->key()) ? nullptr : field->child(step.key)) {
      field = child;
    } else {
      std::vector<std::string> names;
      names.reserve(field->fields.size());
      for (const auto& known : field->fields) names.push_back(known.name());
      return fmt::format("{} is not a field of {} that can be named here{}", to_text(path), kind.name(),
                         suggestion(step.key, names));
    }
  }
  return {};
}

std::string check_paths(const std::string& value, const Kind* kind) {
  if (!kind) return "belongs on a resource's own manifest";
  const auto paths = parse_paths(value);
  if (!paths || paths->empty()) return "takes paths with commas between them, such as spec.a.b, metadata.labels.team";
  for (const auto& path : *paths) {
    if (auto fault = check_path(path, *kind); !fault.empty()) return fault;
  }
  return {};
}

std::string check_recreate(const std::string& value, const Kind* kind) {
  if (!kind) return "belongs on a resource's own manifest";
  return value.empty() ? "needs a value that it has not had before, such as today's date" : "";
}

std::string check_interval(const std::string& value, const Kind* /*kind*/) {
  const auto seconds = parse_integer(value);
  if (seconds && *seconds >= 0 && *seconds <= std::numeric_limits<std::int32_t>::max()) return {};
  return quote(value) + " is not a whole number of seconds, 0 or more";
}

std::string check_project(const std::string& value, const Kind* /*kind*/) {
  return is_project(value) ? "" : quote(value) + " is not a project id";
}

std::string check_lease(const std::string& value, const Kind* /*kind*/) {
  if (value != "resource") return one_of(value, {"none"});
  return "kedge takes no lease on a resource; make sure that nothing else manages it, and set this to none";
}

std::string any_value(const std::string& value, const Kind* /*kind*/) { return value.empty() ? "needs a value" : ""; }

template <const auto& kAllowed>
std::string choice(const std::string& value, const Kind* /*kind*/) {
  return one_of(value, split(kAllowed, ' '));
}

constexpr std::string_view kModes = "enforce adopt observe paused";
constexpr std::string_view kRemovals = "clear keep";
constexpr std::string_view kDeletions = "abandon delete none";
constexpr std::string_view kMerges = "absent merge";
constexpr std::string_view kControllers = "direct tf dcl";
constexpr std::string_view kTruths = "true false";

struct Rule {
  enum class Use { kKept, kDropped, kForOtherKinds };
  Check check = nullptr;
  Use use = Use::kKept;
};

const std::map<std::string, Rule, std::less<>>& rules() {
  static const auto kRules = [] {
    std::map<std::string, Rule, std::less<>> rules;
    const auto add = [&](std::string_view key, Rule rule) { rules.emplace(key, rule); };
    const auto add_theirs = [&](std::string_view name, Rule rule) { add(std::string(kTheirs).append(name), rule); };
    add(annotation::kMode, {choice<kModes>});
    add(annotation::kOnRemove, {choice<kRemovals>});
    add(annotation::kIgnoreFields, {check_paths});
    add(annotation::kAllowDestroy, {check_paths});
    add(annotation::kRecreate, {check_recreate});
    add(annotation::kProject, {check_project});
    add(annotation::kDeletionPolicy, {choice<kDeletions>});
    add(annotation::kInterval, {check_interval});
    add(annotation::kUnmanaged, {check_paths});
    add(annotation::kCrossplanePaused, {choice<kTruths>});
    add("alpha.cnrm.cloud.google.com/reconciler", {choice<kControllers>});
    add("kubectl.kubernetes.io/last-applied-configuration", {.use = Rule::Use::kDropped});
    add_theirs("reconciler", {choice<kControllers>});
    add_theirs("state-into-spec", {choice<kMerges>});
    add_theirs("management-conflict-prevention-policy", {check_lease});
    for (const auto* name : {"folder-id", "organization-id"}) add_theirs(name, {any_value});
    for (const auto* name : {"mutable-but-unreadable-fields", "observed-secret-versions", "last-changed-cookie"}) {
      add_theirs(name, {.use = Rule::Use::kDropped});
    }
    for (const auto* name :
         {"force-destroy", "delete-contents-on-destroy", "allow-stopping-for-update", "ignore-warnings",
          "disable-on-destroy", "disable-dependent-services", "auto-create-network", "remove-default-node-pool",
          "on-delete", "skip-wait-on-job-termination"}) {
      add_theirs(name, {any_value, Rule::Use::kForOtherKinds});
    }
    return rules;
  }();
  return kRules;
}

// The known key that this one is a slip for, in its prefix or in its name. A slip in deletion-policy deletes data.
std::string meant_by(const std::string& key) {
  const auto slash = key.find('/') + 1;
  const auto prefix = key.substr(0, slash);
  const auto name = key.substr(slash);
  for (const auto known_prefix : {kOurs, kTheirs}) {
    std::vector<std::string> names;
    for (const auto& [known, rule] : rules()) {
      if (known.starts_with(known_prefix)) names.push_back(known.substr(known_prefix.size()));
    }
    const auto maker = known_prefix.substr(0, known_prefix.find_first_of("./"));
    const bool near = prefix == kOurs || prefix == kTheirs || lower(prefix).starts_with(maker) ||
                      prefix.ends_with("." + std::string(known_prefix)) ||
                      !nearest(prefix, {std::string(known_prefix)}).empty();
    if (const auto best = nearest(name, names); near && !best.empty()) return std::string(known_prefix) + best;
  }
  return {};
}

void check_unknown(const std::string& key, const std::string& path, Problems& problems) {
  if (const auto meant = meant_by(key); !meant.empty()) {
    problems.error(path, fmt::format("unknown annotation; did you mean {}?", quote(meant)));
  } else if (key.starts_with(kOurs)) {
    problems.error(path, "unknown annotation; kedge has mode, on-remove, ignore-fields, allow-destroy and recreate");
  } else if (key.starts_with(kTheirs)) {
    problems.warn(path, "kedge does not know this annotation; it is kept, and has no effect");
  }
}

bool honours(const Kind& kind, const std::string& directive) {
  const auto takes = [&](const pb::Method& method) {
    return std::ranges::count(method.directives(), directive, &pb::Method::Directive::annotation) > 0;
  };
  const auto& api = kind.api();
  return std::ranges::count(kind.file().directives(), directive) > 0 || takes(api.create()) || takes(api.delete_()) ||
         std::ranges::any_of(api.update(), takes);
}

void check_directive(const std::string& name, const std::string& value, const Kind* kind, const std::string& path,
                     Problems& problems) {
  if (!kind || !honours(*kind, name)) {
    problems.warn(path, "has no effect on this kind");
  } else if (auto fault = choice<kTruths>(value, kind); !fault.empty()) {
    problems.error(path, std::move(fault));
  }
}

}  // namespace

bool is_project(std::string_view text) {
  static const RE2 kProject("([a-z0-9][-a-z0-9.]*:)?[a-z0-9][-a-z0-9]{0,62}");
  return RE2::FullMatch(text, kProject);
}

void check_annotations(json::object& annotations, const Kind* kind, Problems& problems) {
  json::object kept;
  for (auto& pair : annotations) {
    const std::string key = pair.key();
    const auto path = child_path("metadata.annotations", key);
    if (const auto found = rules().find(key); found == rules().end()) {
      check_unknown(key, path, problems);
    } else if (found->second.use == Rule::Use::kDropped) {
      continue;
    } else if (auto fault = found->second.check(text_of(&pair.value()), kind); !fault.empty()) {
      problems.error(path, std::move(fault));
    } else if (found->second.use == Rule::Use::kForOtherKinds) {
      check_directive(key.substr(kTheirs.size()), text_of(&pair.value()), kind, path, problems);
    }
    kept.emplace(key, std::move(pair.value()));
  }
  annotations = std::move(kept);
}

}  // namespace kedge
