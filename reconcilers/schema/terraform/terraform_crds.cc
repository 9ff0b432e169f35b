#include "reconcilers/schema/terraform/terraform_crds.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reconcilers/schema/model/conventions.h"
#include "reconcilers/schema/terraform/entry_schema.h"
#include "reconcilers/schema/terraform/field_schema.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using Entries = std::vector<const MappingEntry*>;

constexpr std::string_view kConnectorDomain = "cnrm.cloud.google.com";

bool is_numeric(const Schema& schema) {
  return schema.type == Schema::Type::kInteger || schema.type == Schema::Type::kNumber;
}

// Each choice requires one key, but for the choice of none, which excludes them all and comes last.
void widen_choices(std::vector<Schema>& into, const std::vector<Schema>& other) {
  if (into.empty() || other.empty()) return into.clear();
  const bool allows_none = into.back().required.empty() || other.back().required.empty();
  for (const auto& choice : other) {
    if (std::ranges::count(into, choice.required, &Schema::required) == 0) into.push_back(choice);
  }
  std::erase_if(into, [](const Schema& choice) { return choice.required.empty(); });
  const Schema any{.any_of = into};
  if (allows_none) into.push_back({.none_of = {any}});
}

// Makes `into` take whatever either takes. A field of a CRD has one type, so where they differ its own stays.
void widen(Schema& into, const Schema& other, const std::string& path, Problems& problems) {
  if (is_numeric(into) && other.type == Schema::Type::kNumber) into.type = other.type;
  if ((into.type != other.type && !(is_numeric(into) && is_numeric(other))) || into.is_map() != other.is_map()) {
    return problems.warn(path, "has another type in an earlier entry of this kind, and keeps that");
  }
  if (into.description.empty()) into.description = other.description;
  into.keeps_unknown |= other.keeps_unknown;
  into.min_items = std::min(into.min_items, other.min_items);
  into.max_items = into.max_items && other.max_items ? std::max(into.max_items, other.max_items) : std::nullopt;
  std::erase_if(into.required, [&](const auto& name) { return !other.required.contains(name); });
  widen_choices(into.one_of, other.one_of);
  if (!into.each.empty()) widen(into.each.front(), other.each.front(), path, problems);
  for (const auto& [name, schema] : other.properties) {
    const auto [own, is_new] = into.properties.emplace(name, schema);
    if (!is_new) widen(own->second, schema, fmt::format("{}.{}", path, name), problems);
  }
}

// Where no entry is content with what all of them require, a spec must satisfy one of them.
void require_one_entry(Schema& spec, const std::set<decltype(Schema::required)>& demands) {
  if (demands.contains(spec.required)) return;
  for (const auto& required : demands) spec.any_of.push_back({.required = required});
}

void describe_location(Schema& spec, const Entries& entries) {
  std::set<std::string> choices;
  for (const auto* entry : entries) {
    const auto& scope = entry->locationality;
    if (!scope.empty()) choices.insert(scope == "global" ? "`global`" : scope == "zonal" ? "a zone" : "a region");
  }
  if (choices.empty()) return;
  spec.properties["location"].description = fmt::format("Where the resource is: {}.", fmt::join(choices, " or "));
}

void take_from_kind(Schema& object, const Field& own) {
  for (auto& [name, schema] : object.properties) {
    const auto* field = own.child(name);
    if (!field) continue;
    const bool names_resource = !field->spec->parameter().empty();
    if ((field->immutable || names_resource) && !schema.description.starts_with("Immutable.")) {
      schema.description = trim("Immutable. " + schema.description);
    }
    auto& value = schema.each.empty() ? schema : schema.each.front();
    if (is_numeric(value) && field->api) {
      value.type = field->api->type() == pb::ApiField::NUMBER ? Schema::Type::kNumber : Schema::Type::kInteger;
    }
    take_from_kind(value, *field);
  }
}

Crd crd_around(const Schema& object, const MappingEntry& entry) {
  Crd crd{.group = entry.group, .kind = entry.kind, .plural = plural_of_kind(entry.kind)};
  if (entry.group.ends_with(kConnectorDomain)) {
    crd.short_names = {"gcp" + lower(entry.kind), "gcp" + crd.plural};
    crd.categories = {"gcp"};
  }
  const bool is_promoted = !entry.stored_version.empty();
  for (const auto& name : is_promoted ? std::vector<std::string>{"v1beta1", "v1alpha1"} : std::vector{entry.version}) {
    crd.versions.push_back({.name = name,
                            .storage = !is_promoted || name == entry.stored_version,
                            .columns = ready_columns(),
                            .schema = object});
  }
  const auto label = [&](const char* name) -> auto& {
    return crd.labels[fmt::format("{}/{}", kConnectorDomain, name)];
  };
  for (const auto* name : {"managed-by-kcc", "system", "tf2crd"}) label(name) = "true";
  label("stability-level") = crd.versions.front().name.contains("alpha") ? "alpha" : "stable";
  return crd;
}

// The entries of one kind, merged.
class KindMerger {
 public:
  KindMerger(const ProviderSchemas& providers, TerraformCrds& result)
      : providers_(providers), result_(result), errors_before_(result.errors.size()) {}

  void add(const MappingEntry& entry, bool is_asked_for) {
    std::ranges::copy(entry.warnings, std::back_inserter(result_.warnings));
    std::ranges::copy(entry.errors, std::back_inserter(result_.errors));
    if (!entry.errors.empty()) return;
    if (entry.is_direct || !providers_.has(entry.resource)) {
      const auto reason = entry.is_direct
                              ? "the entry is `direct`, so no Terraform resource is behind it"
                              : fmt::format("{} has no resource {}", providers_.file(), quote(entry.resource));
      return report(entry, {"", is_asked_for ? reason : "skipped: " + reason, !is_asked_for});
    }
    const auto resource = providers_.resource(entry.resource, result_.warnings);
    if (!resource) return report(entry, {"", resource.error()});
    Problems problems;
    merge(entry, entry_schema(entry, *resource, problems), problems);
    if (description_.empty()) description_ = describe_field(*resource);
    for (const auto& problem : problems.all()) report(entry, problem);
  }

  void finish(const Catalog& catalog) {
    if (used_.empty() || result_.errors.size() > errors_before_) return;
    const auto& first = *used_.front();
    auto& spec = merged_.spec;
    require_one_entry(spec, demands_);
    describe_location(spec, used_);
    const auto* own = catalog.find(first.kind);
    if (own && own->file().group() == first.group) take_from_kind(spec, own->spec());
    const bool needs_spec = !spec.any_of.empty() || (!spec.one_of.empty() && spec.one_of.back().none_of.empty());
    auto object = object_schema(std::move(spec), std::move(merged_.status));
    if (needs_spec) object.required.insert("spec");
    object.description = description_;
    result_.crds.push_back(crd_around(object, first));
  }

 private:
  void merge(const MappingEntry& entry, EntrySchema schema, Problems& problems) {
    demands_.insert(schema.spec.required);
    used_.push_back(&entry);
    const auto& first = *used_.front();
    if (used_.size() == 1) {
      merged_ = std::move(schema);
    } else if (entry.kind != first.kind || entry.version != first.version) {
      problems.error("", fmt::format("the entry at {} makes it {} of {}; make them agree", first.place, first.kind,
                                     first.version));
    } else {
      widen(merged_.spec, schema.spec, "spec", problems);
      widen(merged_.status, schema.status, "status", problems);
    }
  }

  void report(const MappingEntry& entry, const Problem& problem) {
    (problem.is_warning ? result_.warnings : result_.errors)
        .push_back(fmt::format("{}: {}: {}{}{}", entry.place, entry.kind, problem.path,
                               problem.path.empty() ? "" : ": ", problem.message));
  }

  const ProviderSchemas& providers_;
  TerraformCrds& result_;
  std::size_t errors_before_;
  Entries used_;
  EntrySchema merged_;
  std::set<decltype(Schema::required)> demands_;
  std::string description_;
};

}  // namespace

TerraformCrds terraform_crds(const ProviderSchemas& providers, const std::vector<MappingEntry>& entries,
                             const std::vector<std::string>& kinds, const Catalog& catalog) {
  std::map<std::pair<std::string, std::string>, Entries> by_kind;
  std::vector<std::string> names;
  for (const auto& entry : entries) {
    names.push_back(entry.kind);
    if (kinds.empty() || std::ranges::count(kinds, lower(entry.kind), lower) > 0) {
      by_kind[{entry.group, lower(entry.kind)}].push_back(&entry);
    }
  }
  TerraformCrds result;
  for (const auto& kind : kinds) {
    if (std::ranges::count(names, lower(kind), lower) > 0) continue;
    result.errors.push_back(fmt::format("no mapping has the kind {}{}", quote(kind), suggestion(kind, names)));
  }
  for (const auto& [key, own] : by_kind) {
    KindMerger merger(providers, result);
    for (const auto* entry : own) merger.add(*entry, !kinds.empty());
    merger.finish(catalog);
  }
  return result;
}

}  // namespace kedge
