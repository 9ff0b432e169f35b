#include "reconcilers/schema/model/conventions.h"

#include <fmt/format.h>

#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using enum Schema::Type;

// It has `present`, and none of `absent`.
Schema only(const std::string& present, const std::vector<std::string>& absent) {
  Schema others;
  for (const auto& name : absent) others.any_of.push_back({.required = {name}});
  return {.required = {present}, .none_of = {absent.size() == 1 ? others.any_of.front() : others}};
}

}  // namespace

std::string plural_of_kind(std::string_view kind) {
  const auto word = lower(kind);
  for (const auto* ending : {"s", "x", "z", "ch", "sh"}) {
    if (word.ends_with(ending)) return word + "es";
  }
  const bool follows_vowel = word.size() < 2 || std::string_view("aeiou").contains(word[word.size() - 2]);
  return word.ends_with('y') && !follows_vowel ? word.substr(0, word.size() - 1) + "ies" : word + "s";
}

Schema reference_schema(std::string_view kind) {
  auto reference = Schema::of(kObject);
  reference.properties = {
      {"external", Schema::of(kString, "The resource's name in the cloud, if no object stands for it.")},
      {"name", Schema::of(kString, fmt::format("The name of the {} object.", kind.empty() ? "referenced" : kind))},
      {"namespace", Schema::of(kString, "The namespace of that object, if it is not this one's.")}};
  reference.one_of = {only("name", {"external"}), only("external", {"name", "namespace"})};
  return reference;
}

Schema sensitive_schema() {
  auto selector = Schema::of(kObject, "A key of a Secret in the same namespace.");
  selector.properties = {{"key", Schema::of(kString, "The key that holds the value.")},
                         {"name", Schema::of(kString, "The Secret's name.")}};
  selector.required = {"key", "name"};
  auto source = Schema::of(kObject, "Where the value is kept, in place of `value`.");
  source.properties = {{"secretKeyRef", selector}};
  auto sensitive = Schema::of(kObject);
  sensitive.properties = {{"value", Schema::of(kString, "The value itself, in place of `valueFrom`.")},
                          {"valueFrom", source}};
  sensitive.one_of = {only("value", {"valueFrom"}), only("valueFrom", {"value"})};
  return sensitive;
}

Schema status_schema() {
  auto condition = Schema::of(kObject);
  condition.properties = {{"lastTransitionTime", Schema::of(kString, "When `status` last changed.")},
                          {"message", Schema::of(kString, "The reason, in a sentence.")},
                          {"reason", Schema::of(kString, "The reason, in one word.")},
                          {"status", Schema::of(kString, "True, False or Unknown.")},
                          {"type", Schema::of(kString, "What the condition is about, such as Ready.")}};
  auto conditions = Schema::list_of(condition);
  conditions.description = "How the resource stands.";
  auto generation = Schema::of(kInteger, "The `metadata.generation` that this status is about.");
  generation.format = "int64";
  auto status = Schema::of(kObject);
  status.properties = {{"conditions", conditions}, {"observedGeneration", generation}};
  return status;
}

Schema object_schema(Schema spec, std::optional<Schema> status) {
  auto object = Schema::of(kObject);
  if (!spec.required.empty()) object.required = {"spec"};
  object.properties = {{"apiVersion", Schema::of(kString, "The kind's group and version.")},
                       {"kind", Schema::of(kString, "The kind's name.")},
                       {"metadata", Schema::of(kObject)}};
  object.properties["spec"] = std::move(spec);
  if (status) object.properties["status"] = std::move(*status);
  return object;
}

std::vector<Crd::Column> ready_columns() {
  const std::string ready = ".status.conditions[?(@.type=='Ready')].";
  return {{"Age", "date", ".metadata.creationTimestamp", ""},
          {"Ready", "string", ready + "status", "Whether the cloud matches the manifest."},
          {"Status", "string", ready + "reason", "Why it does or does not."},
          {"Status Age", "date", ready + "lastTransitionTime", "For how long that has been so."}};
}

}  // namespace kedge
