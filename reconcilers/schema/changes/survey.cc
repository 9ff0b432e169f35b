#include "reconcilers/schema/changes/survey.h"

#include <algorithm>
#include <set>

#include "reconcilers/schema/path.h"

namespace kedge {
namespace {

constexpr std::string_view kLastAppliedKey = "kubectl.kubernetes.io/last-applied-configuration";

}  // namespace

void Survey::add(Document document) {
  const auto& object = object_of(&document.value);
  const Key key{text_at(object, "kind"), text_at(object, "metadata.namespace"), text_at(object, "metadata.name")};
  Problems problems;
  if (key.kind.empty()) {
    ++checked_;
    problems.error("kind", "is required");
  } else if (const auto* crd = crd_for(object); crd == nullptr) {
    ++of_other_kinds_;
    const auto version = text_at(object, "apiVersion");
    other_kinds_.insert(version.contains('/') ? key.kind + "." + version.substr(0, version.find('/')) : key.kind);
  } else if (last_applied_) {
    problems = check_last_applied(object, *crd);
  } else {
    ++checked_;
    problems = validator_.check_object(std::move(document.value), *crd);
  }
  record(key, problems, document);
}

// An object that names no group at all is taken for a broken one of this kind.
const Crd* Survey::crd_for(const json::object& object) const {
  const auto kind = text_at(object, "kind");
  const auto version = text_at(object, "apiVersion");
  const auto group = version.substr(0, version.find('/'));
  const auto found = std::ranges::find_if(
      crds_, [&](const Crd& crd) { return crd.kind == kind && (crd.group == group || group.empty()); });
  return found == crds_.end() ? nullptr : &*found;
}

Problems Survey::check_last_applied(const json::object& object, const Crd& crd) {
  Problems problems;
  const auto* annotation = member(find(object, "metadata.annotations"), kLastAppliedKey);
  if (annotation == nullptr) {
    problems.warn("", "has no last-applied annotation; check it without --last-applied");
    return problems;
  }
  ++checked_;
  if (auto applied = parse_object(text_of(annotation))) return validator_.check_object(std::move(*applied), crd);
  problems.error(child_path("metadata.annotations", kLastAppliedKey), "is not a JSON object");
  return problems;
}

void Survey::record(const Key& key, const Problems& problems, const Document& document) {
  Refusal refusal{key};
  std::set<std::string_view> counted;
  for (const auto& problem : problems.all()) {
    // The paths of an annotation's object are not those of the file.
    Finding finding{document.locate(last_applied_ ? "" : problem.path), problem.path, problem.message};
    if (!problem.is_warning) {
      refusal.findings.push_back(std::move(finding));
    } else if (counted.insert(problem.message).second) {
      ++gaps_.try_emplace({key.kind, problem.message}, Gap{key, std::move(finding)}).first->second.objects;
    }
  }
  if (!refusal.findings.empty()) refusals_.push_back(std::move(refusal));
}

}  // namespace kedge
