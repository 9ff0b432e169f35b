#include "reconcilers/schema/kind.h"

#include <fmt/format.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <re2/re2.h>

#include <algorithm>

#include "reconcilers/catalog/builtin_kinds.h"
#include "reconcilers/schema/kind_check.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

class FirstError : public google::protobuf::io::ErrorCollector {
 public:
  void AddError(int line, int /*column*/, const std::string& message) override {
    if (text.empty()) text = fmt::format("{}: {}", line + 1, message);
  }
  std::string text;
};

const pb::ApiField* named(const ApiFields& fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &pb::ApiField::name);
  return found == fields.end() ? nullptr : &*found;
}

bool any_sensitive(const ApiFields& fields) {
  return std::ranges::any_of(fields,
                             [](const auto& field) { return field.sensitive() || any_sensitive(field.fields()); });
}

// What every managed resource of Crossplane's has in its spec.
constexpr std::string_view kCrossplaneSpec = R"(
  spec { name: "deletionPolicy" own { values: ["Delete", "Orphan"] } }
  spec {
    name: "providerConfigRef" own { type: OBJECT }
    fields { name: "name" own {} required: true }
    fields {
      name: "policy" own { type: OBJECT }
      fields { name: "resolution" own { values: ["Required", "Optional"] } }
      fields { name: "resolve" own { values: ["Always", "IfNotPresent"] } }
    }
  }
  spec { name: "providerRef" refused: "it names a Provider, which Crossplane has dropped; use providerConfigRef" }
  spec { name: "publishConnectionDetailsTo" refused: "kedge has no secret stores; use writeConnectionSecretToRef" }
  spec {
    name: "writeConnectionSecretToRef" own { type: OBJECT }
    fields { name: "name" own {} required: true }
    fields { name: "namespace" own {} required: true }
  }
)";

// The manifest's two halves as one tree of spec fields, so that labels are compared like any other field.
pb::SpecField root_of(const pb::Kind& file) {
  const auto add_group = [](pb::SpecField& parent, const char* name) {
    auto* group = parent.add_fields();
    group->set_name(name);
    group->set_api(".");
    return group;
  };
  pb::SpecField root;
  root.set_api(".");
  if (!file.labels().empty()) {
    auto* labels = add_group(root, "metadata")->add_fields();
    labels->set_name("labels");
    labels->set_api(file.labels());
  }
  auto* spec = add_group(root, "spec");
  *spec->mutable_fields() = file.spec();
  if (file.dialect() == pb::Kind::CROSSPLANE) {
    spec->mutable_fields()->MergeFrom(parse_kind_file(kCrossplaneSpec)->spec());
  } else if (file.api().name().contains("{id}") &&
             std::ranges::count(file.spec(), "id", &pb::SpecField::parameter) == 0) {
    auto* id = spec->add_fields();
    id->set_name("resourceID");
    id->set_parameter("id");
  }
  return root;
}

std::expected<void, std::string> follow_api_path(Field& field, const ApiFields& top, const ApiFields*& scope) {
  std::string_view dotted = field.spec->api().empty() ? field.name() : field.spec->api();
  field.from_top = dotted.starts_with('/');
  if (field.from_top) scope = &top;
  field.api_path = split(dotted.substr(field.from_top ? 1 : 0), '.');
  for (const auto& name : field.api_path) {
    field.siblings = scope;
    field.api = named(*scope, name);
    if (!field.api) return std::unexpected(fmt::format("{}: the API has no field {}", field.path, quote(name)));
    field.immutable |= field.api->immutable();
    field.write_only |= field.api->write_only();
    field.output_only |= field.api->output_only();
    field.after_create |= field.api->after_create();
    if (!field.api->base_path().empty()) field.base_path = field.api->base_path();
    scope = &field.api->fields();
  }
  return {};
}

void add_spellings(Field& field) {
  const auto& reference = field.spec->reference();
  field.spellings.emplace_back(field.formats.emplace_back(reference.format()));
  for (const auto& spelling : reference.accepts()) {
    const auto arrow = spelling.find("=>");
    field.spellings.emplace_back(trim(spelling.substr(0, arrow)));
    field.formats.push_back(arrow == std::string::npos ? reference.format() : trim(spelling.substr(arrow + 2)));
  }
}

std::expected<Field, std::string> join(const pb::SpecField& spec, const ApiFields& top, const ApiFields* scope,
                                       const Field& parent) {
  Field field{.spec = &spec,
              .path = spec.name().empty() ? "" : child_path(parent.path, spec.name()),
              .immutable = parent.immutable,
              .write_only = parent.write_only,
              .output_only = parent.output_only,
              .after_create = parent.after_create,
              .create_only = parent.create_only || spec.create_only(),
              .is_own = parent.is_own || spec.has_own(),
              .base_path = parent.base_path};
  if (spec.has_own()) {
    field.api = &spec.own();
    field.api_path = {spec.name()};
    scope = &spec.own().fields();
  } else if (!field.is_group() && spec.parameter().empty() && !spec.reference().parent() && spec.refused().empty()) {
    if (auto found = follow_api_path(field, top, scope); !found) return std::unexpected(found.error());
  }
  if (field.is_reference()) add_spellings(field);
  for (const auto& inner : spec.fields()) {
    auto child = join(inner, top, scope, field);
    if (!child) return child;
    field.fields.push_back(std::move(*child));
  }
  field.holds_indirect =
      field.is_reference() || field.is_sensitive() || std::ranges::any_of(field.fields, &Field::holds_indirect);
  return field;
}

bool takes_secret(const Field& field) {
  return field.is_sensitive() || std::ranges::any_of(field.fields, takes_secret);
}

void find_versioned(const Field& field, std::vector<const Field*>& found) {
  if (!field.base_path.empty()) found.push_back(&field);
  for (const auto& child : field.fields) find_versioned(child, found);
}

const Field* field_mapped_to(const Field& parent, std::string_view dotted) {
  const auto found = std::ranges::find(parent.fields, split(dotted, '.'), &Field::api_path);
  return dotted.empty() || found == parent.fields.end() ? nullptr : &*found;
}

pb::ApiField* mutable_field(ApiFields& fields, std::string_view dotted) {
  const auto dot = dotted.find('.');
  const auto found = std::ranges::find(fields, dotted.substr(0, dot), &pb::ApiField::name);
  if (found == fields.end()) return nullptr;
  return dot == std::string_view::npos ? &*found : mutable_field(*found->mutable_fields(), dotted.substr(dot + 1));
}

ApiFields fields_with_views(const pb::Kind& file) {
  ApiFields fields;
  for (const auto& view : file.views()) {
    if (!view.in_place()) *fields.Add() = view.field();
  }
  for (const auto& field : file.api().fields()) {
    if (!named(fields, field.name())) *fields.Add() = field;
  }
  for (const auto& view : file.views()) {
    if (auto* place = view.in_place() ? mutable_field(fields, view.of()) : nullptr) *place = view.field();
  }
  return fields;
}

std::expected<void, std::string> borrow_api(pb::Kind& file) {
  if (file.api_of().empty()) return {};
  const auto lender = std::ranges::find(builtin_kinds(), file.api_of(), &BuiltinKind::kind);
  if (lender == builtin_kinds().end())
    return std::unexpected("api_of: there is no built-in kind " + quote(file.api_of()));
  *file.mutable_api() = parse_kind_file(lender->text).value().api();
  return {};
}

}  // namespace

const pb::ApiField* find_api_field(const ApiFields& fields, std::string_view dotted) {
  const auto dot = dotted.find('.');
  const auto* field = named(fields, dotted.substr(0, dot));
  return !field || dot == std::string_view::npos ? field : find_api_field(field->fields(), dotted.substr(dot + 1));
}

const Field* Field::child(std::string_view child_name) const {
  const auto found = std::ranges::find(fields, child_name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

const Field* Field::key() const {
  if (api == nullptr || api->key().empty()) return nullptr;
  const auto found = std::ranges::find(fields, std::vector{api->key()}, &Field::api_path);
  return found == fields.end() ? nullptr : &*found;
}

std::optional<Field::Reference> Field::parse_reference(std::string_view text) const {
  for (std::size_t i = 0; i < spellings.size(); ++i) {
    const bool as_it_is = spellings[i].text().contains(kAnyPath);
    if (auto values = spellings[i].match(as_it_is ? text : relative_name(text)))
      return Reference{formats[i], std::move(*values)};
  }
  return std::nullopt;
}

std::expected<std::unique_ptr<const Kind>, std::string> Kind::compile(pb::Kind file) {
  if (auto borrowed = borrow_api(file); !borrowed) return std::unexpected(borrowed.error());
  std::unique_ptr<Kind> kind(new Kind);
  kind->file_ = std::move(file);
  const auto& api = kind->api();
  kind->root_spec_ = root_of(kind->file_);
  kind->fields_ = fields_with_views(kind->file_);
  auto root = join(kind->root_spec_, kind->fields_, &kind->fields_, Field{});
  if (!root) return std::unexpected(root.error());
  kind->root_ = std::move(*root);
  find_versioned(kind->spec(), kind->versioned_fields_);
  kind->spec_labels_ = field_mapped_to(kind->spec(), kind->file_.labels());
  kind->resource_name_ = NameTemplate(api.name());
  kind->has_secrets_ = any_sensitive(api.fields()) || takes_secret(kind->root_);
  kind->id_pattern_ = std::make_shared<const RE2>(api.id_pattern().empty() ? ".+" : api.id_pattern(), RE2::Quiet);
  if (!kind->id_pattern_->ok()) return std::unexpected("api.id_pattern: " + kind->id_pattern_->error());
  if (auto fault = find_fault(*kind); !fault.empty()) return std::unexpected(fault);
  return kind;
}

const Field* Kind::id_prefix() const {
  const auto found = std::ranges::find_if(spec().fields, [](const Field& field) { return field.spec->id_prefix(); });
  return found == spec().fields.end() ? nullptr : &*found;
}

bool Kind::accepts_id(std::string_view id) const { return is_segment(id) && RE2::FullMatch(id, *id_pattern_); }

std::string prefixed_id(std::string_view prefix, std::string_view key) {
  constexpr std::size_t kSuffixDigits = 8;
  return std::string(prefix) + to_hex(digest(key)).substr(0, kSuffixDigits);
}

std::vector<std::string> evidence_of(const pb::Kind& file) {
  std::vector<std::string> words;
  for (const auto one : file.checked_against()) words.push_back(lower(pb::Kind::Evidence_Name(one)));
  return words;
}

std::expected<pb::Kind, std::string> parse_kind_file(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetRecursionLimit(limits::kNesting);
  pb::Kind file;
  if (!parser.ParseFromString(std::string(text), &file)) return std::unexpected(error.text);
  return file;
}

}  // namespace kedge
