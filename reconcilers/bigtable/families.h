#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "reconcilers/core/family.h"

// What Bigtable's kinds share.
namespace kedge::bigtable {

const Family& instance_family();
const Family& table_family();
const Family& gc_policy_family();
const Family& app_profile_family();

// A span in Go's spelling ("72h", "1h30m", "0") or the API's, in microseconds, which is as fine as Bigtable gets.
std::optional<std::int64_t> parse_span(std::string_view text);
std::string span_text(std::int64_t micros);
inline constexpr std::int64_t kMicrosPerDay = 86'400'000'000;

// What lies at the path stays as it is, though the manifest has stopped naming it.
void let_go(Ownership& ownership, std::string_view path);
// What lies at the path is cleared though no manifest named it, since it rules out something that this one does.
void make_way(Ownership& ownership, std::string path);

// For a create whose body has more than the resource in its envelope.
void add_to_body(pb::Intent& intent, std::string_view key, json::value value);

}  // namespace kedge::bigtable
