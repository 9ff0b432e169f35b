#pragma once

#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/kind.pb.h"
#include "reconcilers/schema/name_template.h"

namespace kedge {

using ApiFields = google::protobuf::RepeatedPtrField<pb::ApiField>;

const pb::ApiField* find_api_field(const ApiFields& fields, std::string_view dotted);

// A field of a manifest, joined to the API field behind it.
struct Field {
  const pb::SpecField* spec = nullptr;
  const pb::ApiField* api = nullptr;    // Null for a group, and for a part of the resource's name.
  const ApiFields* siblings = nullptr;  // of `api`
  std::vector<std::string> api_path;    // from the API object of the enclosing field
  std::string path;                     // in the manifest, with no list item or map key
  std::vector<Field> fields;
  std::vector<NameTemplate> spellings;  // of a reference, with the API's own first
  std::vector<std::string> formats;     // what each of them is sent as
  bool from_top = false;                // `api_path` starts at the top of the resource.

  // These hold if they do for the API field or for one that encloses it.
  bool immutable = false;
  bool write_only = false;
  bool output_only = false;
  bool after_create = false;
  bool create_only = false;
  bool is_own = false;         // Only the kind's code reads it.
  std::string_view base_path;  // of the only version of the API that has it; empty if the kind's own does

  bool holds_indirect = false;  // It, or a field within it, is a reference or is sensitive.

  const std::string& name() const { return spec->name(); }
  bool is_reference() const { return spec->has_reference(); }
  bool is_group() const { return spec->api() == "."; }
  bool is_sensitive() const { return api != nullptr && api->sensitive(); }
  pb::ApiField::Shape shape() const { return api != nullptr ? api->shape() : pb::ApiField::SINGLE; }
  bool is_list() const { return shape() == pb::ApiField::LIST || shape() == pb::ApiField::SET; }
  const Field* child(std::string_view child_name) const;

  // Of a keyed list: the field that tells its items apart.
  const Field* key() const;

  struct Reference {
    std::string_view format;
    Parameters parameters;  // A short spelling lacks some of the format's.
  };
  std::optional<Reference> parse_reference(std::string_view text) const;
};

// A kind file, checked and ready for use.
class Kind {
 public:
  // The error names the field of the file that is wrong.
  static std::expected<std::unique_ptr<const Kind>, std::string> compile(pb::Kind file);

  const pb::Kind& file() const { return file_; }
  const pb::Api& api() const { return file_.api(); }
  const std::string& name() const { return file_.kind(); }
  // The API's fields and the views: all that a resource has once it is read.
  const ApiFields& fields() const { return fields_; }
  bool is_crossplane() const { return file_.dialect() == pb::Kind::CROSSPLANE; }
  // It says who may do what with other resources, and has no API of its own.
  bool is_grant() const { return file_.code() == "iam"; }
  // It stands for one resource of Google's. Any other kind has no API, and its code decides alone.
  bool has_resource() const { return !is_grant() && !file_.code().starts_with("postgres-"); }
  // It leads to no call of its own. The objects that refer to it act on it.
  bool is_input() const { return file_.code() == "postgres-team"; }
  const NameTemplate& resource_name() const { return resource_name_; }

  // The manifest as a whole: `metadata`, with the labels if they go to the cloud, and `spec`.
  const Field& root() const { return root_; }
  const Field& spec() const { return root_.fields.back(); }

  // The spec field that takes the place of metadata.labels when it is given.
  const Field* spec_labels() const { return spec_labels_; }

  // The spec fields that have a `base_path`.
  const std::vector<const Field*>& versioned_fields() const { return versioned_fields_; }

  // The spec field that is an `id_prefix`, if there is one.
  const Field* id_prefix() const;
  bool accepts_id(std::string_view id) const;
  bool has_secrets() const { return has_secrets_; }

  // Whether deleting it takes a person's word.
  bool is_precious() const { return file_.nature() == pb::Kind::HOLDS_DATA || file_.nature() == pb::Kind::PURCHASE; }

 private:
  Kind() = default;

  pb::Kind file_;
  ApiFields fields_;
  pb::SpecField root_spec_;
  Field root_;
  std::vector<const Field*> versioned_fields_;
  const Field* spec_labels_ = nullptr;
  NameTemplate resource_name_;
  std::shared_ptr<const re2::RE2> id_pattern_;
  bool has_secrets_ = false;
};

// The id that a prefix gives the object with this key. It is the same in every plan and on every daemon, so the
// resource is found again whatever is lost.
std::string prefixed_id(std::string_view prefix, std::string_view key);

// What it was checked against, in lower case.
std::vector<std::string> evidence_of(const pb::Kind& file);

// Reads protobuf's text format. The error starts with the line.
std::expected<pb::Kind, std::string> parse_kind_file(std::string_view text);

}  // namespace kedge
