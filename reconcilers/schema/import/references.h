#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/kind.pb.h"
#include "reconcilers/schema/model/schema.h"
#include "reconcilers/schema/terraform/service_mapping.h"

namespace kedge::importing {

// What a reference in a CRD names, as far as the CRD and the mapping tell.
struct Target {
  std::string kind;                  // "" if only `external` can be given
  std::vector<std::string> formats;  // of `external`
  std::string field;                 // what is taken from the target: "email", "selfLink"
  std::string value_template;        // the mapping's, around {value}
  std::string api_name;              // what the mapping calls the field behind the reference
  bool takes_kind = false;

  // That holds such targets: "topics".
  std::string collection() const;
};

// These look at the items of a list.
bool is_reference(const Schema& schema);
bool is_secret(const Schema& schema);

// `path` holds the names from below `spec` down to the reference. `service` starts the names of the API's own kinds.
Target target_of(const Schema& schema, const std::vector<std::string>& path, std::string_view service,
                 const std::vector<MappingEntry>& mapping);

// The reference that gives an API field, of which the source says `prose`, its value.
pb::Reference reference_to(const Target& target, const pb::ApiField& field, std::string_view prose);

}  // namespace kedge::importing
