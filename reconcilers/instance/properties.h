#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/core/family.h"

// What a VM and a template have in common.
namespace kedge::instance {

// The objects of the list under `key`, to be changed in place.
std::vector<json::object*> items_in(json::object& parent, std::string_view key);
json::object* object_in(json::object& parent, std::string_view key);

void check_properties(const json::object& spec, Problems& problems);

// Spells out the short forms that a manifest may use. `region` is that of a subnetwork or a policy that names none.
void spell_out(const Context& context, const std::string& region, json::object& spec, Ownership& ownership);
void spell_out_image(json::object& holder);

// Adds to network interfaces in the API's form what follows from the manifest but is no field of its own.
void complete_interfaces(const Context& context, json::object& properties);
void sort_metadata(json::object& properties);

// Whether two names of machine types mean the same family, CPUs and memory.
bool same_machine(const std::string& a, const std::string& b);

const Family& template_family();

}  // namespace kedge::instance
