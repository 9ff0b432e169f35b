#include "reconcilers/schema/export/explanation.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "reconcilers/schema/export/texts.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

std::string type_text(const Schema& schema, const Field* field) {
  if (!schema.each.empty()) return (schema.is_map() ? "map of " : "list of ") + type_text(schema.each.front(), field);
  if (field && field->is_reference()) return "reference";
  if (field && (field->is_sensitive() || field->spec->selects_secret()) && !schema.properties.empty()) return "secret";
  if (schema.int_or_string) return "integer or string";
  return schema.type == Schema::Type::kAny ? "any" : std::string(name_of(schema.type));
}

// Where no kind file says more.
Facts facts_in(const Schema& schema) {
  Facts facts;
  if (!schema.description.empty()) {
    auto words = schema.description;
    std::ranges::replace(words, '\n', ' ');
    facts.push_back({"", nullptr, std::move(words)});
  }
  if (const auto& values = listed_values(schema); !values.empty()) {
    facts.push_back({"values", values, fmt::format("One of `{}`.", to_text(values))});
  }
  if (const auto& value = schema.default_value) {
    facts.push_back({"default", *value, fmt::format("The default is `{}`.", to_text(*value))});
  }
  return facts;
}

class Explainer {
 public:
  explicit Explainer(const Kind* kind) : kind_(kind) {}

  void add_fields(Explanation& parent, const Schema& outer, const Field* field) {
    const auto* schema = &outer;
    while (!schema->each.empty()) schema = &schema->each.front();
    for (const auto& [name, inner] : schema->properties) {
      const auto* child = field ? field->child(name) : nullptr;
      Explanation explanation{.name = name,
                              .path = child_path(parent.path, name),
                              .type = type_text(inner, child),
                              .required = schema->required.contains(name),
                              .facts = facts_in(inner)};
      if (child) trail_.push_back(child);
      if (child && !parent.path.empty()) add_spec_facts(explanation);
      if (kind_) add_status_facts(explanation);
      add_fields(explanation, inner, child);
      if (child) trail_.pop_back();
      parent.fields.push_back(std::move(explanation));
    }
  }

  void add_kind_facts(Explanation& top) const {
    const auto& api = kind_->api();
    top.facts = facts_of(*kind_);
    if (api.has_get()) add_call(top, "read", api.get().verb(), api.get().path());
    if (api.has_list()) add_call(top, "list", "GET", api.list().path());
    if (api.has_create()) add_call(top, "create", api.create().verb(), api.create().path());
    for (const auto& update : api.update()) add_call(top, "update", update.verb(), update.path());
    if (api.has_move()) add_call(top, "move", "POST", api.move().path());
    if (api.has_delete_()) add_call(top, "delete", api.delete_().verb(), api.delete_().path());
  }

 private:
  void add_call(Explanation& to, std::string purpose, std::string_view verb, std::string_view path) const {
    const auto other = trail_.empty() ? std::string_view() : trail_.back()->base_path;
    auto line = fmt::format("{} https://{}{}{}", verb, kind_->api().host(),
                            other.empty() ? kind_->api().base_path() : other, path);
    if (std::ranges::count(to.calls, line, &Explanation::Call::line) == 0) {
      to.calls.push_back({std::move(purpose), std::move(line)});
    }
  }

  void add_spec_facts(Explanation& field) const {
    const auto& api = kind_->api();
    field.facts = facts_of(*kind_, trail_);
    field.api_field = api_field_of(*kind_, trail_);
    if (!field.api_field.empty() && api.has_create() && !trail_.back()->after_create && !trail_.back()->output_only) {
      add_call(field, "create", api.create().verb(), api.create().path());
    }
    for (const auto& call : update_calls_of(*kind_, trail_)) add_call(field, "update", call.verb, call.path);
  }

  void add_status_facts(Explanation& field) const {
    for (const auto& status : kind_->file().status()) {
      if (field.path != "status." + status.name()) continue;
      field.facts = facts_of(*kind_, status);
      field.api_field = api_field_of(*kind_, status);
    }
  }

  const Kind* kind_;
  Trail trail_;
};

const Explanation* field_named(const Explanation& parent, std::string_view name) {
  const auto found = std::ranges::find(parent.fields, name, &Explanation::name);
  return found == parent.fields.end() ? nullptr : &*found;
}

void collect_named(const Explanation& parent, std::string_view name, std::vector<std::string>& paths) {
  for (const auto& field : parent.fields) {
    if (lower(field.name) == lower(name)) paths.push_back(field.path);
    collect_named(field, name, paths);
  }
}

std::string advice_for(const Explanation& kind, const Explanation& parent, std::string_view name) {
  std::vector<std::string> names;
  names.reserve(parent.fields.size());
  for (const auto& field : parent.fields) names.push_back(field.name);
  if (auto hint = suggestion(name, names); !hint.empty()) return hint;
  std::vector<std::string> elsewhere;
  collect_named(kind, name, elsewhere);
  if (!elsewhere.empty()) return fmt::format("; did you mean {}?", quote(elsewhere.front()));
  return names.empty() ? "; its type is " + parent.type : fmt::format("; it has {}", fmt::join(names, ", "));
}

json::object summary_of(const Explanation& field) {
  json::object summary = {{"name", field.name},
                          {"path", field.path},
                          {"type", field.type},
                          {"required", field.required},
                          {"description", sentences_of(field.facts)}};
  auto& behaviour = summary["behaviour"].emplace_object();
  for (const auto& fact : field.facts) {
    if (!fact.name.empty()) behaviour[fact.name] = fact.value;
  }
  if (!field.api_field.empty()) summary["apiField"] = field.api_field;
  return summary;
}

}  // namespace

Explanation explain(const Crd& crd, const Kind* kind) {
  auto schema = crd.stored().schema;
  schema.properties["metadata"] = metadata_schema(crd.namespaced);
  schema.required.insert({"apiVersion", "kind", "metadata"});
  Explanation top{.name = crd.kind, .type = "object", .facts = facts_in(schema)};
  Explainer explainer(kind);
  if (kind) explainer.add_kind_facts(top);
  explainer.add_fields(top, schema, kind ? &kind->root() : nullptr);
  return top;
}

std::expected<const Explanation*, std::string> find_explanation(const Explanation& kind, std::string_view path) {
  static const RE2 kSubscript(R"(\[[^\]]*\])");
  std::string plain(path);
  RE2::GlobalReplace(&plain, kSubscript, "");
  const auto* here = &kind;
  for (const auto& name : split(plain, '.')) {
    if (name.empty()) continue;
    const auto* next = field_named(*here, name);
    if (const auto* spec = field_named(kind, "spec"); !next && here == &kind && spec) {
      const auto is_meant = [&](const Explanation& top) { return !nearest(name, {top.name}).empty(); };
      next = field_named(*spec, name);
      if (std::ranges::none_of(kind.fields, is_meant)) here = spec;
    }
    if (!next) {
      return std::unexpected(fmt::format("{} has no field {}{}",
                                         here == &kind ? kind.name : kind.name + "." + here->path, quote(name),
                                         advice_for(kind, *here, name)));
    }
    here = next;
  }
  return here;
}

std::string removal_of(const Explanation& field) {
  const auto found = std::ranges::find(field.facts, "onRemoval", &Fact::name);
  return found == field.facts.end() ? "" : text_of(&found->value);
}

json::object to_json(const Explanation& explanation) {
  auto object = summary_of(explanation);
  auto& calls = object["calls"].emplace_array();
  for (const auto& call : explanation.calls) calls.push_back({{"purpose", call.purpose}, {"call", call.line}});
  auto& fields = object["fields"].emplace_array();
  for (const auto& field : explanation.fields) fields.push_back(summary_of(field));
  return object;
}

}  // namespace kedge
