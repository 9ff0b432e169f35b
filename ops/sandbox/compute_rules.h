// What the rules for Compute Engine's networks and disks share.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "ops/sandbox/rules.h"

namespace kedge::sandbox::compute {

// From "projects/" on.
std::string name_in(std::string_view link);

// Adds what every resource has, and makes full URLs of the links at these keys.
void add_identity(const Subject& subject, json::object& resource, std::string_view kind,
                  std::initializer_list<std::string_view> links = {});

// Null if there is none.
const json::object* linked(const Subject& subject, std::string_view type, std::string_view link);

// A link into another project is taken on trust.
Verdict check_linked(const Subject& subject, std::string_view type, std::string_view link);

// Where in the resources of a type another may be named.
struct Use {
  std::string_view type;
  std::string_view field;
};

// The links of the resources in the subject's project that hold `value`, or a link that ends in it, in that place.
json::array users_of(const Subject& subject, std::string_view value, std::initializer_list<Use> uses);
Verdict check_unused(const Subject& subject, std::string_view value, std::initializer_list<Use> uses);

RuleBook disk_rules();
RuleBook network_rules();

}  // namespace kedge::sandbox::compute
