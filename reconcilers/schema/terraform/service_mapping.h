#pragma once

#include <expected>
#include <string>
#include <vector>

#include "reconcilers/schema/document.h"

namespace kedge {

// One of the `resources` of a Config Connector ServiceMapping: how a Terraform resource becomes a kind.
// Fields go by Terraform's names, with a dot between levels and no mark for a list.
struct MappingEntry {
  // One thing that a reference may name.
  struct Target {
    std::string key;  // in the manifest; "" where the reference is itself the item of a list
    std::string group;
    std::string kind;
    std::string literal_type;  // `jsonSchemaType`: the value is given in place, and there is no kind
    std::string target_field;
    std::string value_template;
    bool is_parent = false;
  };
  struct Reference {
    std::string field;
    std::string description;
    std::vector<Target> targets;  // never empty
    bool has_types = false;       // The targets are alternatives under the field's own name.
  };
  // `type` is "project", "folder" or "organization", and for a parent also "billingAccount".
  struct Container {
    std::string type;
    std::string field;
  };
  struct Parent {
    std::string type;
    std::string key;
  };

  std::string place;  // "file:line"
  std::string service;
  std::string host;
  std::string group;
  std::string version;
  std::string stored_version;  // "v1alpha1" or "v1beta1" while both are served, and otherwise ""
  std::string kind;
  std::string resource;  // Terraform's type
  bool is_direct = false;

  std::string id_template;
  std::string locationality;  // "global", "regional", "zonal" or ""
  std::string server_id_field;
  std::string resource_id_field;
  std::string resource_id_template;
  std::string name_field;
  std::string labels_field;

  std::vector<Reference> references;
  std::vector<Container> containers;
  std::vector<Parent> parents;  // `hierarchicalReferences`
  std::vector<std::string> directives;
  std::vector<std::string> unreadable_fields;
  std::vector<std::string> ignored_fields;
  std::vector<std::string> ignored_outputs;
  std::vector<std::string> observed_fields;

  // Each reads "file:line: path: what is wrong". An entry with errors is not to be used, but spoils no other.
  std::vector<std::string> errors;
  std::vector<std::string> warnings;
};

// Fails, in the same words, only for what is wrong outside the entries.
std::expected<std::vector<MappingEntry>, std::string> read_service_mapping(const Document& document);

}  // namespace kedge
