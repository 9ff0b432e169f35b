#include "reconcilers/schema/export/kind_crd.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "reconcilers/schema/export/code_rules.h"
#include "reconcilers/schema/export/facts.h"
#include "reconcilers/schema/export/texts.h"
#include "reconcilers/schema/model/conventions.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using enum Schema::Type;

// Kubernetes prices each rule as if its text filled a whole request, and refuses a CRD with over 300 of them.
constexpr int kMostTransitionRules = 250;

Schema open_object() { return {.type = kObject, .keeps_unknown = true}; }

// No value passes. Left out of the schema, the field would be dropped in silence for a client that is not strict.
Schema nothing() { return {.keeps_unknown = true, .none_of = {Schema()}}; }

Schema whole_number(std::string format) { return {.type = kInteger, .format = std::move(format)}; }

Schema shaped(pb::ApiField::Shape shape, Schema single) {
  if (shape == pb::ApiField::SINGLE) return single;
  return shape == pb::ApiField::MAP ? Schema::map_of(std::move(single)) : Schema::list_of(std::move(single));
}

Schema scalar_schema(const pb::ApiField& api) {
  if (api.type() == pb::ApiField::BOOL) return Schema::of(kBoolean);
  if (api.type() == pb::ApiField::NUMBER) return Schema::of(kNumber);
  if (api.type() == pb::ApiField::INT64) return whole_number("int64");
  if (api.type() != pb::ApiField::INT32) return text_schema(api);
  auto number = whole_number("int32");
  number.minimum = std::numeric_limits<std::int32_t>::min();
  number.maximum = std::numeric_limits<std::int32_t>::max();
  return number;
}

Schema secret_selector_schema() {
  auto selector = Schema::of(kObject);
  selector.properties = {{"key", Schema::of(kString, "The key that holds the value.")},
                         {"name", object_name_schema("The Secret's name.")},
                         {"namespace", namespace_name_schema("The Secret's namespace.")}};
  selector.property("key")->min_length = 1;
  selector.required = {"key", "name", "namespace"};
  return selector;
}

Schema whole_secret_schema() {
  auto secret = secret_selector_schema();
  secret.properties.erase("key");
  secret.required = {"name"};
  return secret;
}

Schema secret_schema() {
  auto secret = sensitive_schema();
  auto& source = *secret.property("valueFrom");
  source.required = {"secretKeyRef"};
  auto& name = *source.property("secretKeyRef")->property("name");
  name = object_name_schema(name.description);
  return secret;
}

// The schema of `spec`. It mirrors SpecCheck, case for case.
class SpecSchema {
 public:
  SpecSchema(const Kind& kind, const Catalog& catalog) : kind_(kind), kinds_(catalog.names()) {
    kinds_.push_back(kind.name());
  }

  Schema field(const Field& field) {
    trail_.push_back(&field);
    auto schema = field.spec->refused().empty() ? shaped(field.shape(), single(field)) : nothing();
    if (const auto& needed = field.spec->needs_kind(); !needed.empty() && !has_kind(needed))
      schema.none_of = {Schema()};
    schema.description = description_of(facts_of(kind_, trail_), api_field_of(kind_, trail_));
    if (const auto* key = field.key(); key && field.is_list()) add_key(schema, key->name());
    for (const auto& rule : code_rules_of(kind_, field)) {
      auto& target = rule.of_each && field.is_list() ? schema.each.front() : schema;
      if (rule.schema.rules.empty()) target.all_of.push_back(rule.schema);
      std::ranges::copy(rule.schema.rules, std::back_inserter(target.rules));
    }
    if (is_fixed(kind_, field)) add_transition_rule(schema);
    trail_.pop_back();
    return schema;
  }

 private:
  bool has_kind(const std::string& name) const { return std::ranges::count(kinds_, name) > 0; }

  Schema single(const Field& field) {
    const bool is_object = field.api && field.api->type() == pb::ApiField::OBJECT;
    if (field.is_reference()) return reference(field);
    if (field.spec->names_secret()) return whole_secret_schema();
    if (field.spec->free()) return {.keeps_unknown = true};
    if (field.spec->as_text())
      return {.type = kString, .pattern = R"(^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$)"};
    if (field.spec->selects_secret()) return secret_selector_schema();
    if (field.spec->plain_secret()) return Schema::of(kString);
    if (field.is_sensitive()) return secret_schema();
    if (is_object && field.is_own && field.fields.empty()) return open_object();
    if (is_object || field.is_group()) return object(field);
    return field.api ? scalar_schema(*field.api) : parameter_schema(kind_, *field.spec);
  }

  Schema object(const Field& parent) {
    auto schema = Schema::of(kObject);
    for (const auto& child : parent.fields) {
      schema.properties[child.name()] = field(child);
      if (child.spec->required()) schema.required.insert(child.name());
      if (parent.spec->exactly_one()) schema.one_of.push_back({.required = {child.name()}});
    }
    return schema;
  }

  Schema reference(const Field& field) const {
    const auto& target = field.spec->reference().kind();
    auto schema = reference_schema(target);
    schema.properties["external"] = external_schema(field);
    auto& name = *schema.property("name");
    auto& space = *schema.property("namespace");
    name = object_name_schema(name.description);
    space = namespace_name_schema(space.description);
    if (!has_kind(target)) {
      name.description = space.description = fmt::format("Refused: kedge has no kind {}; use `external`.", target);
      name.none_of = space.none_of = {Schema()};
      schema.one_of.clear();
      schema.required = {"external"};
    }
    if (target.empty()) schema.properties = {{"external", external_schema(field)}};
    if (field.spec->reference().takes_kind()) {
      schema.properties["kind"] = {.type = kString, .description = "The kind that is meant.", .values = {target}};
      for (const auto& other : field.spec->reference().other_kinds())
        schema.property("kind")->values.emplace_back(other);
    }
    return schema;
  }

  // Kubernetes takes only a scalar for a key.
  static void add_key(Schema& list, const std::string& key) {
    auto& item = list.each.front();
    if (!item.property(key)) return;
    item.required.insert(key);
    if (!is_scalar(*item.property(key))) return;
    list.list_type = "map";
    list.list_keys = {key};
  }

  static bool is_scalar(const Schema& schema) {
    return schema.type != kObject && schema.type != kArray && schema.type != kAny;
  }

  // Only a scalar outside lists and maps. The rest can be spelt anew and mean the same, as a reference can.
  void add_transition_rule(Schema& schema) {
    const auto is_single = [](const Field* step) { return step->shape() == pb::ApiField::SINGLE; };
    if (is_scalar(schema) && std::ranges::all_of(trail_, is_single) && ++rules_ <= kMostTransitionRules) {
      schema.rules = {{"self == oldSelf", "is immutable"}};
    }
  }

  const Kind& kind_;
  std::vector<std::string> kinds_;
  Trail trail_;
  int rules_ = 0;
};

void add_connection_secret(Schema& spec) {
  auto& secret = *spec.property("writeConnectionSecretToRef");
  secret.properties["name"] = object_name_schema("The Secret's name.");
  secret.properties["namespace"] = namespace_name_schema("The Secret's namespace.");
}

// Without a resourceID, the object's name is the id. Only a rule can join `metadata` to `spec`.
void add_id_rule(const Kind& kind, Schema& object) {
  const auto& api = kind.api();
  if (api.id_pattern().empty() || api.server_id() || !kind.spec().child("resourceID")) return;
  // With both declared, Kubernetes prices the rule by these lengths.
  for (const auto* name : {"name", "generateName"}) {
    object.property("metadata")->properties[name] = {.type = kString, .max_length = 253};
  }
  const auto* prefix = kind.id_prefix();
  object.rules = {{fmt::format("has(self.spec) && (has(self.spec.resourceID){}) || self.metadata.name.matches({})",
                               prefix ? fmt::format(" || has(self.{})", prefix->path) : "",
                               to_text(json::string("^(" + api.id_pattern() + ")$"))),
                   fmt::format("metadata.name cannot be the id of a {}; set spec.resourceID", kind.name())}};
}

// A value as the API gives it, which may be with fields that are newer than the kind's file.
Schema answer_schema(const pb::ApiField& api, bool is_converted) {
  auto single = Schema::of(kString);
  if (api.type() == pb::ApiField::OBJECT) {
    single = open_object();
    for (const auto& inner : api.fields()) single.properties[inner.name()] = answer_schema(inner, false);
  } else if (api.type() == pb::ApiField::INT64) {
    if (is_converted && api.shape() == pb::ApiField::SINGLE) single = whole_number("int64");
  } else {
    single.type = scalar_schema(api).type;
  }
  return shaped(api.shape(), std::move(single));
}

void add_status_fields(const Kind& kind, const google::protobuf::RepeatedPtrField<pb::StatusField>& fields,
                       const pb::ApiField* holder, Schema& outer) {
  for (const auto& field : fields) {
    auto* schema = &outer;
    for (const auto& name : split(field.name(), '.')) {
      if (schema->type != kObject || schema->is_map()) *schema = Schema::of(kObject);
      schema = &schema->properties[name];
    }
    const auto* api = find_api_field(holder ? holder->fields() : kind.fields(), field.api());
    if (!api && !holder) api = find_api_field(kind.api().fields(), field.api());
    if (api && !field.fields().empty()) {
      auto item = Schema::of(kObject);
      add_status_fields(kind, field.fields(), api, item);
      *schema = shaped(api->shape(), std::move(item));
    } else {
      *schema = api && !field.as_text() ? answer_schema(*api, true) : Schema::of(kString);
    }
    schema->description = description_of(facts_of(kind, field), holder ? field.api() : api_field_of(kind, field));
  }
}

Schema status_of(const Kind& kind) {
  auto status = status_schema();
  status.description = "What kedge last found.";
  add_status_fields(kind, kind.file().status(), nullptr, status);
  return status;
}

}  // namespace

std::vector<Crd::Column> columns_of(const Kind& kind) {
  auto columns = ready_columns();
  if (kind.is_crossplane()) {
    columns.push_back({"Synced", "string", ".status.conditions[?(@.type=='Synced')].status", "Whether kedge gets on."});
  }
  return columns;
}

Crd crd_of(const Kind& kind, const Catalog& catalog) {
  auto spec = SpecSchema(kind, catalog).field(kind.spec());
  spec.description = trim("What the resource is to be like. " + spec.description);
  if (kind.is_crossplane()) add_connection_secret(spec);
  auto object = object_schema(std::move(spec), status_of(kind));
  object.description = sentences_of(facts_of(kind));
  add_id_rule(kind, object);

  const auto& file = kind.file();
  Crd crd{.group = file.group(),
          .kind = file.kind(),
          .plural = file.plural(),
          .short_names = {file.short_names().begin(), file.short_names().end()},
          .categories = {"gcp"},
          .namespaced = !kind.is_crossplane()};
  for (const auto& version : file.versions()) {
    crd.versions.push_back(
        {.name = version, .storage = crd.versions.empty(), .columns = columns_of(kind), .schema = object});
  }
  return crd;
}

}  // namespace kedge
