#include "reconcilers/schema/terraform/entry_schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "reconcilers/schema/model/conventions.h"
#include "reconcilers/schema/terraform/field_schema.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr const char* kObservedState = "observedState";

// Lists and maps have no part in a mapping's paths.
template <class Node>
Node& innermost(Node& node) {
  return node.each.empty() ? node : innermost(node.each.front());
}

const TerraformField* provider_field(const TerraformField& resource, std::string_view dotted) {
  const auto* field = &resource;
  for (const auto& name : split(dotted, '.')) {
    const auto& fields = innermost(*field).fields;
    const auto found = std::ranges::find(fields, name, &TerraformField::name);
    if (found == fields.end()) return nullptr;
    field = &*found;
  }
  return field;
}

// A property, and the object that has it.
struct Slot {
  Schema* holder;
  std::string name;

  void remove() const {
    holder->properties.erase(name);
    holder->required.erase(name);
  }
};

std::optional<Slot> slot_at(Schema& root, std::string_view dotted) {
  Slot slot{};
  auto* schema = &root;
  for (const auto& name : split(dotted, '.')) {
    slot = {&innermost(*schema), manifest_name(name)};
    schema = slot.holder->property(slot.name);
    if (!schema) return std::nullopt;
  }
  return slot.holder ? std::optional(slot) : std::nullopt;
}

void remove_at(Schema& root, std::string_view dotted) {
  if (const auto slot = slot_at(root, dotted)) slot->remove();
}

std::string capitalised(std::string word) {
  word[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(word[0])));
  return word;
}

Schema target_schema(const MappingEntry::Target& target) {
  if (target.literal_type.empty()) return reference_schema(target.kind);
  Problems none;
  auto literal = read_schema(json::object{{"type", target.literal_type}}, "", none);
  literal.keeps_unknown = literal.type == Schema::Type::kObject;
  return literal;
}

Schema alternatives_schema(const std::vector<MappingEntry::Target>& targets) {
  auto schema = Schema::of(Schema::Type::kObject);
  for (const auto& target : targets) {
    schema.properties[target.key] = target_schema(target);
    if (targets.size() > 1) schema.one_of.push_back({.required = {target.key}});
  }
  return schema;
}

class EntryRules {
 public:
  EntryRules(const MappingEntry& entry, const TerraformField& resource, Problems& problems)
      : entry_(entry), resource_(resource), problems_(problems) {}

  EntrySchema apply() {
    split_fields();
    remove_ignored();
    require_locations();
    remove_fed();
    for (const auto& reference : entry_.references) refer(reference);
    add_location();
    add_resource_id();
    add_parents();
    complete_status();
    return {std::move(spec_), std::move(status_)};
  }

 private:
  void split_fields() {
    TerraformField inputs{.type = TerraformField::Type::kObject};
    auto outputs = inputs;
    for (const auto& field : resource_.fields) {
      // One that is required is the resource's own, and Terraform's in name only.
      if ((field.name == "id" || field.name == "timeouts") && !field.is_required) continue;
      (field.is_output ? outputs : inputs).fields.push_back(field);
    }
    spec_ = field_schema(inputs, true, problems_);
    status_ = field_schema(outputs, false, problems_);
  }

  void remove_ignored() {
    // All are looked for first, as one may lie within another.
    for (const auto& field : entry_.ignored_fields) {
      const bool in_spec = slot_at(spec_, field).has_value();
      if (in_spec != slot_at(status_, field).has_value()) continue;
      problems_.error(field, in_spec ? "is in ignoredFields, but both spec and status have it"
                                     : "is in ignoredFields, but neither spec nor status has it; take it off the list");
    }
    for (const auto& field : entry_.ignored_fields) {
      remove_at(spec_, field);
      remove_at(status_, field);
    }
    for (const auto& field : entry_.ignored_outputs) {
      if (known(field, "ignoredOutputOnlySpecFields")) remove_at(spec_, field);
    }
  }

  void require_locations() {
    for (const std::string name : {"region", "zone", "location"}) {
      if (spec_.property(name) && entry_.id_template.contains("{{" + name + "}}")) spec_.required.insert(name);
    }
  }

  // Those whose values come from elsewhere in the object.
  void remove_fed() {
    const auto remove = [&](const std::string& field, std::string_view key) {
      const bool is_reference = std::ranges::count(entry_.references, field, &MappingEntry::Reference::field) > 0;
      if (!field.empty() && !is_reference && known(field, key)) remove_at(spec_, field);
    };
    remove(entry_.name_field, "metadataMapping");
    remove(entry_.labels_field, "metadataMapping");
    if (entry_.resource_id_field != entry_.name_field) remove(entry_.resource_id_field, "resourceID");
    for (const auto& field : entry_.directives) remove(field, "directives");
    for (const auto& container : entry_.containers) remove(container.field, "containers");
  }

  void refer(const MappingEntry::Reference& reference) {
    const auto* field = known(reference.field, "resourceReferences");
    if (!field) return;
    const auto slot = slot_at(spec_, reference.field);
    if (!slot) return problems_.warn(reference.field, "is in resourceReferences, but is not a field of the spec");
    const auto& first = reference.targets.front();
    const auto key = reference.has_types || first.key.empty() ? slot->name : first.key;

    auto schema = std::move(slot->holder->properties[slot->name]);
    innermost(schema) = reference.has_types ? alternatives_schema(reference.targets) : target_schema(first);
    schema.description = describe_field(*field, reference.description);
    const bool is_required = slot->holder->required.contains(slot->name);
    slot->remove();
    if (is_required) slot->holder->required.insert(key);
    if (!slot->holder->properties.emplace(key, std::move(schema)).second) {
      problems_.error(reference.field, fmt::format("its reference's key {} is the name of another field", quote(key)));
    }
  }

  void add_location() {
    if (entry_.locationality.empty()) return;
    if (entry_.locationality != "global") remove_at(spec_, entry_.locationality == "zonal" ? "zone" : "region");
    spec_.properties["location"] = Schema::of(Schema::Type::kString);
    spec_.required.insert("location");
  }

  void add_resource_id() {
    if (entry_.resource_id_field.empty()) return;
    spec_.properties["resourceID"] =
        Schema::of(Schema::Type::kString,
                   entry_.resource_id_field == entry_.server_id_field
                       ? "Immutable. The id that the server gave an existing resource. Leave it out to create one."
                       : "Immutable. The resource's id in the cloud, if that is not `metadata.name`.");
  }

  void add_parents() {
    const bool has_annotation = !entry_.containers.empty();
    std::set<std::string> keys;
    for (const auto& parent : entry_.parents) {
      auto reference = reference_schema(capitalised(parent.type));
      reference.description = fmt::format("The {} that holds the resource.", parent.type);
      spec_.properties.emplace(parent.key, std::move(reference));
      spec_.required.erase(parent.key);
      keys.insert(parent.key);
    }
    if (keys.size() == 1 && !has_annotation) spec_.required.insert(*keys.begin());
    if (keys.size() < 2) return;
    for (const auto& key : keys) spec_.one_of.push_back({.required = {key}});
    if (!has_annotation) return;
    const Schema any{.any_of = spec_.one_of};
    spec_.one_of.push_back({.none_of = {any}});
  }

  void complete_status() {
    auto whole = status_schema();
    const auto reserved = whole.properties;
    for (auto& [name, schema] : status_.properties) {
      const auto own = reserved.contains(name) || name == kObservedState ? "resource" + capitalised(name) : name;
      if (whole.properties.emplace(own, std::move(schema)).second) continue;
      problems_.error(own, "is the name of two fields of the status; put one in ignoredFields");
    }
    auto observed = Schema::of(Schema::Type::kObject, "What the cloud last said of some fields.");
    for (const auto& field : entry_.observed_fields) {
      if (known(field, "observedFields")) observe(field, observed);
    }
    if (!observed.properties.empty()) whole.properties[kObservedState] = std::move(observed);
    status_ = std::move(whole);
  }

  // Adds the field, and those on the way to it with none of their other fields.
  void observe(std::string_view dotted, Schema& observed) {
    auto* holder = &observed;
    std::string path;
    for (const auto& name : split(dotted, '.')) {
      path += path.empty() ? name : "." + name;
      auto schema = field_schema(*provider_field(resource_, path), false, problems_);
      auto& place = holder->properties[manifest_name(name)];
      if (path != dotted) innermost(schema).properties = std::move(innermost(place).properties);
      place = std::move(schema);
      holder = &innermost(place);
    }
  }

  // A mapping is often written for another release of the provider, so a field that is not there is no error.
  const TerraformField* known(const std::string& dotted, std::string_view key) {
    const auto* field = provider_field(resource_, dotted);
    if (!field) problems_.warn(dotted, fmt::format("is in {}, but {} has no such field", key, entry_.resource));
    return field;
  }

  const MappingEntry& entry_;
  const TerraformField& resource_;
  Problems& problems_;
  Schema spec_;
  Schema status_;
};

}  // namespace

EntrySchema entry_schema(const MappingEntry& entry, const TerraformField& resource, Problems& problems) {
  return EntryRules(entry, resource, problems).apply();
}

}  // namespace kedge
