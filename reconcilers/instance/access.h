#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "reconcilers/core/family.h"

// A VM's access configs. One is changed by a delete and an add, between which its address and its DNS name can be lost.
namespace kedge::instance {

// Where `look_for_addresses` puts the IPs that the VM could be given.
constexpr std::string_view kFreeAddresses = "freeAddresses";

// Lists the region's reserved addresses, if an access config is to make way for one that the manifest gives by its IP.
void look_for_addresses(const Context& context, Look& look);
// Why the access config of that interface must not be deleted for the manifest's.
std::optional<Obstacle> why_keep_address(const Context& context, const json::object& live, std::size_t nic);

// Notes the DNS names that the manifest never gave, so that they outlast the delete.
void note_dns_names(Context& context, const json::object& live);
// Before the diff: leaves out what a stopped VM does not show, and adds the DNS names that are not ours.
void follow_access(const Context& context, const json::object& live, json::object& spec, const Ownership& ownership);
void own_dns_names(const Context& context, const json::object* live, Diff& diff);

}  // namespace kedge::instance
