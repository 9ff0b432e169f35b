// Holds the built-in kinds against Config Connector's and Crossplane's own CRDs and samples, where a copy stands beside
// the project.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reconcilers/catalog/builtin_kinds.h"
#include "reconcilers/schema/document.h"
#include "reconcilers/schema/manifest.h"
#include "tests/reconcilers/catalog/evidence.h"

namespace kedge {
namespace {

// A schema as lines that can be compared: "spec.a[].b: string", "spec.a: required".
using Facts = std::set<std::string>;
constexpr std::string_view kOpen = ": takes anything";

void add_crd_facts(const json::value* schema, const std::string& path, Facts& facts) {
  facts.insert(path + ": " + text_of(member(schema, "type")));
  if (is_true(member(schema, "x-kubernetes-preserve-unknown-fields"))) facts.insert(path + std::string(kOpen));
  for (const auto& name : array_of(member(schema, "required")))
    facts.insert(path + "." + text_of(&name) + ": required");
  for (const auto& pair : object_of(member(schema, "properties"))) {
    add_crd_facts(&pair.value(), path + "." + std::string(pair.key()), facts);
  }
  if (const auto* items = member(schema, "items")) add_crd_facts(items, path + "[]", facts);
  if (const auto* values = member(schema, "additionalProperties")) add_crd_facts(values, path + "{}", facts);
}

std::string crd_type_of(const pb::ApiField* api) {
  switch (api ? api->type() : pb::ApiField::STRING) {
    case pb::ApiField::BOOL:
      return "boolean";
    case pb::ApiField::INT32:
    case pb::ApiField::INT64:
      return "integer";
    case pb::ApiField::NUMBER:
      return "number";
    case pb::ApiField::OBJECT:
      return "object";
    default:
      return "string";
  }
}

// Notes a list or a map, and gives the path of its values.
std::string add_shape_facts(const pb::ApiField* api, const std::string& path, Facts& facts) {
  if (!api || api->shape() == pb::ApiField::SINGLE) return path;
  const bool is_map = api->shape() == pb::ApiField::MAP;
  facts.insert(path + (is_map ? ": object" : ": array"));
  return path + (is_map ? "{}" : "[]");
}

void add_spec_facts(const Field& field, const std::string& outer, Facts& facts) {
  if (field.spec->required()) facts.insert(outer + ": required");
  const auto path = add_shape_facts(field.api, outer, facts);
  const auto add = [&](std::initializer_list<const char*> lines) {
    for (const auto* line : lines) facts.insert(path + line);
  };
  if (field.spec->names_secret()) return add({": object", ".name: string", ".name: required", ".namespace: string"});
  if (field.is_reference()) {
    add({": object", ".external: string"});
    if (field.spec->reference().kind().empty()) {
      add({".external: required"});
    } else {
      add({".name: string", ".namespace: string"});
    }
    if (field.spec->reference().takes_kind()) add({".kind: string"});
  } else if (field.spec->selects_secret()) {
    add({": object", ".name: string", ".name: required", ".namespace: string", ".namespace: required", ".key: string",
         ".key: required"});
  } else if (field.is_sensitive() && !field.spec->plain_secret()) {
    add({": object", ".value: string", ".valueFrom: object", ".valueFrom.secretKeyRef: object",
         ".valueFrom.secretKeyRef.name: string", ".valueFrom.secretKeyRef.name: required",
         ".valueFrom.secretKeyRef.key: string", ".valueFrom.secretKeyRef.key: required"});
  } else {
    facts.insert(path + ": " +
                 (field.spec->as_text() ? "string"
                  : field.is_group()    ? "object"
                                        : crd_type_of(field.api)));
  }
  for (const auto& child : field.fields) add_spec_facts(child, path + "." + child.name(), facts);
}

void add_status_facts(const pb::ApiField* api, const std::string& outer, Facts& facts) {
  const auto path = add_shape_facts(api, outer, facts);
  facts.insert(path + ": " + crd_type_of(api));
  if (!api) return;
  for (const auto& inner : api->fields()) add_status_facts(&inner, path + "." + inner.name(), facts);
}

using StatusFields = google::protobuf::RepeatedPtrField<pb::StatusField>;

void add_status_facts(const StatusFields& fields, const ApiFields& known, const std::string& outer, Facts& facts) {
  for (const auto& status : fields) {
    const auto& name = status.name();
    for (auto dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
      facts.insert(fmt::format("{}.{}: object", outer, name.substr(0, dot)));
    }
    const auto path = fmt::format("{}.{}", outer, name);
    const auto* api = status.as_text() ? nullptr : find_api_field(known, status.api());
    if (status.by_code() || !status.lacking().empty()) {
      facts.insert(path + std::string(kOpen));
    } else if (api && !status.fields().empty()) {
      const auto inner = add_shape_facts(api, path, facts);
      facts.insert(inner + ": object");
      add_status_facts(status.fields(), api->fields(), inner, facts);
    } else {
      add_status_facts(api, path, facts);
    }
  }
}

Facts facts_of(const Kind& kind) {
  Facts facts = {"status: object"};
  add_spec_facts(kind.spec(), "spec", facts);
  add_status_facts(kind.file().status(), kind.fields(), "status", facts);
  return facts;
}

// Where kedge differs from the CRDs on purpose.
void drop_deliberate_differences(const Kind& kind, Facts& theirs, Facts& ours) {
  // The project may also come from an annotation, the Namespace or the command line.
  theirs.erase("spec.projectRef: required");
  // Every kind has these, so no kind file lists them.
  std::erase_if(theirs, [](const std::string& fact) {
    return fact.starts_with("status.conditions") || fact.starts_with("status.observedGeneration:");
  });
  // In a status, a reference is only `external`.
  for (const auto& fact : Facts(theirs)) {
    constexpr std::string_view kExternal = ".external: string";
    if (!fact.starts_with("status.") || !fact.ends_with(kExternal)) continue;
    for (const auto* part : {".name: string", ".namespace: string", ".kind: string"})
      theirs.erase(fact.substr(0, fact.size() - kExternal.size()) + part);
  }
  // Nobody writes a status by hand, so nothing in it is demanded.
  std::erase_if(theirs,
                [](const std::string& fact) { return fact.starts_with("status.") && fact.ends_with(": required"); });
  // kedge adds what a replica needs, which Crossplane's CRD lacks.
  std::erase_if(ours, [&](const std::string& fact) {
    return kind.name() == "CloudSQLInstance" && (fact.starts_with("spec.forProvider.replicaConfiguration") ||
                                                 fact.starts_with("spec.forProvider.masterInstanceRef"));
  });
  // Where the CRD has the field, neither side's account of it counts.
  const auto drop = [&](const std::string& path) {
    const auto within = [&](const std::string& fact) {
      return fact.starts_with(path) && std::string_view(":.[{").contains(fact[path.size()]);
    };
    if (std::erase_if(theirs, within) > 0) std::erase_if(ours, within);
  };
  for (const auto& fact : Facts(theirs)) {
    if (fact.ends_with(kOpen)) drop(fact.substr(0, fact.size() - kOpen.size()));
  }
  // A kind may ask at once for what the API would refuse to do without.
  std::erase_if(ours, [&](const std::string& fact) { return fact.ends_with(": required") && !theirs.contains(fact); });
  // Only the kind's code knows the shape of these, or they are never given.
  for (const auto& fact : Facts(ours)) {
    if (fact.ends_with(kOpen)) drop(fact.substr(0, fact.size() - kOpen.size()));
  }
  // Any whole number is a number, and the API would refuse a fraction where it takes none.
  for (const auto& fact : Facts(theirs)) {
    const auto path = fact.substr(0, fact.find(": "));
    if ((fact.ends_with(": integer") && ours.erase(path + ": number") > 0) ||
        (fact.ends_with(": number") && ours.erase(path + ": integer") > 0))
      ours.insert(fact);
  }
  if (!kind.file().core()) {
    // An object that the API gives is shown whole, and a status may say more than the CRD's.
    std::erase_if(ours, [&](const std::string& fact) { return fact.starts_with("status") && !theirs.contains(fact); });
    // Every kind takes it.
    if (!theirs.contains("spec.resourceID: string")) ours.erase("spec.resourceID: string");
  }
  const auto drop_refused = [&](const auto& self, const Field& field, const std::string& path) -> void {
    // A refused field is refused whole, whatever its type and its parts.
    if (!field.spec->refused().empty() || field.spec->free() || !field.spec->no_effect().empty()) drop(path);
    Facts ignored;
    const auto inner = add_shape_facts(field.api, path, ignored);
    // A reference has only one kind, so it can do without.
    if (field.is_reference()) theirs.erase(inner + ".kind: required");
    // Either `name` or `external` will do.
    if (field.is_reference() && !kind.file().core()) {
      for (const auto* part : {".name: required", ".external: required"}) {
        theirs.erase(inner + part);
        ours.erase(inner + part);
      }
    }
    for (const auto& child : field.fields) self(self, child, inner + "." + child.name());
  };
  drop_refused(drop_refused, kind.spec(), "spec");
}

void add_only_in(const Facts& these, const Facts& those, const std::string& where, Faults& faults) {
  for (const auto& fact : these) {
    if (!those.contains(fact)) faults.insert(std::string("only in ").append(where).append(": ").append(fact));
  }
}

class Crd : public EachKind {
 protected:
  void SetUp() override {
    if (!exists(reference_folder())) GTEST_SKIP() << reference_folder() << " is absent";
    const auto& file = kind().file();
    const auto path = kind().is_crossplane() ? "crossplane/" + file.group() + "_" + file.plural()
                                             : "config-connector/crds/" + GetParam();
    if (!kind().is_crossplane() && !file.group().ends_with(".cnrm.cloud.google.com")) GTEST_SKIP() << "it has no CRD";
    const auto documents = read_yaml(text_of_file(reference_folder() / (path + ".yaml")), GetParam());
    ASSERT_TRUE(documents && documents->size() == 1) << "there is no readable CRD";
    crd_ = object_of(member(&documents->front().value, "spec"));
    for (const auto& version : array_of(find(crd_, "versions"))) {
      if (is_true(member(&version, "served"))) served_[text_of(member(&version, "name"))] = object_of(&version);
    }
  }

  json::object crd_;
  std::map<std::string, json::object> served_;
};

TEST_P(Crd, HasTheSameNamesAndVersions) {
  const auto& file = kind().file();
  EXPECT_EQ(file.group(), text_at(crd_, "group"));
  EXPECT_EQ(file.plural(), text_at(crd_, "names.plural"));
  Facts short_names;
  for (const auto& name : array_of(find(crd_, "names.shortNames"))) short_names.insert(text_of(&name));
  EXPECT_EQ(Facts(file.short_names().begin(), file.short_names().end()), short_names);
  Facts versions;
  for (const auto& [name, version] : served_) versions.insert(name);
  const auto shape_of = [&](const std::string& version) {
    Facts facts;
    add_crd_facts(find(served_.at(version), "schema.openAPIV3Schema.properties.spec"), "spec", facts);
    return facts;
  };
  for (const auto& version : file.versions()) ASSERT_EQ(versions.erase(version), 1) << version;
  for (const auto& version : versions) {
    EXPECT_NE(shape_of(version), shape_of(file.versions(0))) << version << " is left out, though it has the same spec";
  }
  EXPECT_TRUE(is_true(find(served_.at(file.versions(0)), "storage"))) << "the stored version goes first";
}

TEST_P(Crd, HasTheSameFieldsInEachVersion) {
  Faults faults;
  for (const auto& name : kind().file().versions()) {
    Facts theirs;
    add_crd_facts(find(served_.at(name), "schema.openAPIV3Schema.properties.spec"), "spec", theirs);
    // The status is that of the stored version.
    add_crd_facts(find(served_.at(kind().file().versions(0)), "schema.openAPIV3Schema.properties.status"), "status",
                  theirs);
    auto ours = facts_of(kind());
    drop_deliberate_differences(kind(), theirs, ours);
    add_only_in(theirs, ours, "the CRD, " + name, faults);
    add_only_in(ours, theirs, "the kind file, against " + name, faults);
  }
  EXPECT_TRUE(is_faultless(faults));
}

// The leaves of the CRD's spec, of which a reference or a secret is one, and those among them that are refused.
void count_fields(const json::value* schema, const Field* field, bool is_refused, int& all, int& refused) {
  while (const auto* inner = member(schema, "items") ? member(schema, "items") : member(schema, "additionalProperties"))
    schema = inner;
  const auto& properties = object_of(member(schema, "properties"));
  is_refused |= field && !field->spec->refused().empty();
  if (properties.empty() || properties.contains("external") || properties.contains("valueFrom")) {
    ++all;
    refused += is_refused ? 1 : 0;
    return;
  }
  for (const auto& pair : properties)
    count_fields(&pair.value(), field ? field->child(pair.key()) : nullptr, is_refused, all, refused);
}

TEST_P(Crd, HasAtMostOneFieldInTwentyRefused) {
  if (kind().is_crossplane()) GTEST_SKIP() << "its CRD is mostly what all of Crossplane's kinds share";
  int all = 0;
  int refused = 0;
  count_fields(find(served_.at(kind().file().versions(0)), "schema.openAPIV3Schema.properties.spec"), &kind().spec(),
               false, all, refused);
  EXPECT_LE(20 * refused, all) << refused << " of " << all;
}

INSTANTIATE_TEST_SUITE_P(Builtin, Crd, builtin_kind_names(), [](const auto& info) { return info.param; });

TEST(Samples, OfOurKindsAreValid) {
  if (!exists(reference_folder())) GTEST_SKIP() << reference_folder() << " is absent";
  const Catalog catalog;
  const auto invalid = sample_exceptions("invalid");
  int valid = 0;
  Faults faults;
  for (const auto& entry : std::filesystem::directory_iterator(reference_folder() / "config-connector/samples")) {
    const auto documents = read_manifests(text_of_sample(entry.path()), entry.path().filename());
    ASSERT_TRUE(documents) << documents.error();
    Faults own;
    for (const auto& document : *documents) {
      const auto kind = text_of(member(&document.value, "kind"));
      if (!catalog.find(kind) && kind != kSecretKind && kind != kNamespaceKind) continue;
      Problems problems;
      if (validate(document.value, kDefaultNamespace, catalog, problems)) ++valid;
      for (const auto& problem : problems.all()) {
        // By design, a reference by name works only once its kind is in the catalog.
        if (problem.is_warning || problem.message.contains("a kind that kedge does not have")) continue;
        own.insert(kind + ", " + document.locate(problem.path) + ": " + problem.path + ": " + problem.message);
      }
    }
    if (!invalid.contains(entry.path().stem())) faults.merge(own);
  }
  EXPECT_TRUE(is_faultless(faults));
  EXPECT_GT(valid, 0);
}

class Decided : public EachKind {};

TEST_P(Decided, SaysWhatALossCostsAndWhatItWasCheckedAgainst) {
  const auto text = std::ranges::find(builtin_kinds(), GetParam(), &BuiltinKind::kind)->text;
  EXPECT_TRUE(text.contains("\nnature: ") && !text.contains("# Undecided"));
  EXPECT_EQ(std::ranges::count(kind().file().checked_against(), pb::Kind::DESCRIPTION), 1);
  if (kind().file().nature() == pb::Kind::HOLDS_DATA && kind().api().has_delete_()) {
    EXPECT_NE(kind().file().delete_loses(), "");
  }
}

INSTANTIATE_TEST_SUITE_P(Builtin, Decided, builtin_kind_names(), [](const auto& info) { return info.param; });

}  // namespace
}  // namespace kedge
