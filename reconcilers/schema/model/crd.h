#pragma once

#include <expected>
#include <map>
#include <string>
#include <vector>

#include "reconcilers/schema/document.h"
#include "reconcilers/schema/model/schema.h"

namespace kedge {

// A CustomResourceDefinition of apiextensions.k8s.io/v1.
struct Crd {
  struct Column {
    std::string name;
    std::string type;
    std::string json_path;
    std::string description;
  };
  struct Version {
    std::string name;
    bool served = true;
    bool storage = false;
    bool has_status = true;  // as a subresource
    std::vector<Column> columns;
    Schema schema;  // of the whole object
  };

  // The version that is stored. There is always one.
  const Version& stored() const;
  std::string singular_name() const;
  std::string list_kind_name() const;

  std::string group;
  std::string kind;
  std::string plural;
  std::vector<std::string> short_names;
  std::vector<std::string> categories;
  bool namespaced = true;
  std::map<std::string, std::string> labels;
  std::map<std::string, std::string> annotations;
  std::vector<Version> versions;
  // Empty where they follow from `kind`.
  std::string singular;
  std::string list_kind;
};

json::object to_json(const Crd& crd);

// The error reads "file:line: path: what is wrong".
std::expected<Crd, std::string> read_crd(const Document& document);

}  // namespace kedge
