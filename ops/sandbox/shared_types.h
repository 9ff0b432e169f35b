// The types that the rules of several files name.
#pragma once

#include <string_view>

namespace kedge::sandbox {

inline constexpr std::string_view kNetworkType = "compute.googleapis.com/projects/{project}/global/networks/{id}";
inline constexpr std::string_view kFirewallType = "compute.googleapis.com/projects/{project}/global/firewalls/{id}";
inline constexpr std::string_view kAddressType = "compute.googleapis.com/projects/{project}/{scope}/addresses/{id}";
inline constexpr std::string_view kDiskType = "compute.googleapis.com/projects/{project}/{scope}/disks/{id}";
inline constexpr std::string_view kVmType = "compute.googleapis.com/projects/{project}/zones/{zone}/instances/{id}";
inline constexpr std::string_view kDatasets = "bigquery.googleapis.com/projects/{project}/datasets/{id}";

}  // namespace kedge::sandbox
