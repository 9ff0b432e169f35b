#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ops/sandbox/compute_rules.h"
#include "ops/sandbox/document.h"
#include "ops/sandbox/scalars.h"
#include "ops/sandbox/shared_types.h"

namespace kedge::sandbox::compute {
namespace {

constexpr std::string_view kImageType = "compute.googleapis.com/projects/{project}/global/images/{id}";
constexpr std::string_view kSnapshotType = "compute.googleapis.com/projects/{project}/global/snapshots/{id}";
constexpr std::string_view kResourcePolicyType =
    "compute.googleapis.com/projects/{project}/regions/{region}/resourcePolicies/{id}";

constexpr std::int64_t kPublicImageGb = 10;
constexpr std::int64_t kBlankDiskGb = 500;

struct Source {
  std::string_view field;
  std::string_view type;
  std::string_view size;  // the source's field for it
  std::string_view key;   // the same
};

constexpr std::array kSources = {Source{"sourceDisk", kDiskType, "sizeGb", "diskEncryptionKey"},
                                 Source{"sourceImage", kImageType, "diskSizeGb", "imageEncryptionKey"},
                                 Source{"sourceSnapshot", kSnapshotType, "diskSizeGb", "snapshotEncryptionKey"}};

// Projects such as debian-cloud have every image and every family that is asked of them.
bool is_public_image(const std::string& name) {
  return name.contains("/global/images/") && leading_segments(name, 2).ends_with("-cloud");
}

// The newest image of a family. Any other link, and a family with no image, stays as it is.
std::string resolve_family(const Subject& subject, std::string_view link) {
  constexpr std::string_view kFamily = "family/";
  std::string name = name_in(link);
  const auto at = name.rfind(kFamily);
  if (at == std::string::npos || !name.contains("/images/family/")) return name;
  const std::string collection = name.substr(0, at);
  const std::string family = name.substr(at + kFamily.size());
  if (is_public_image(name)) return fmt::format("{}{}-v20260101", collection, family);
  Seconds newest;
  const auto visit = [&](const std::string& image_name, const json::object& image) {
    const Seconds made = parse_time(text_at(image, "creationTimestamp")).value_or(Seconds());
    if (text_at(image, "family") == family && made >= newest) {
      newest = made;
      name = image_name;
    }
    return true;
  };
  subject.store.table(kImageType).scan(collection, "", Table::View::kCurrent, visit);
  return name;
}

// 0 if the sandbox knows nothing of its source.
std::int64_t source_gb(const Subject& subject, const json::object& copy) {
  for (const Source& source : kSources) {
    const std::string name = name_in(text_at(copy, source.field));
    if (const json::object* found = linked(subject, source.type, name)) return integer_at(*found, source.size);
    if (is_public_image(name)) return kPublicImageGb;
  }
  return 0;
}

void complete_key(json::object& key) {
  const std::string raw = fmt::format("{}{}", text_at(key, "rawKey"), text_at(key, "rsaEncryptedKey"));
  if (!raw.empty()) key["sha256"] = token_after(raw);
  const std::string name(text_at(key, "kmsKeyName"));
  if (!name.empty() && !name.contains("/cryptoKeyVersions/")) key["kmsKeyName"] = name + "/cryptoKeyVersions/1";
}

void inherit_license(const Subject& subject, json::object& copy) {
  const std::string image = name_in(text_at(copy, "sourceImage"));
  if (!is_public_image(image)) return;
  json::value& licenses = copy.emplace("licenses", json::array()).first->value();
  if (!licenses.is_array()) return;
  licenses.get_array().emplace_back(
      full_link(subject, fmt::format("{}/global/licenses/public", leading_segments(image, 2))));
}

// For a disk, an image or a snapshot. `size` is its field for that.
void complete_copy(const Subject& subject, json::object& copy, std::string_view kind, std::string_view size) {
  add_identity(subject, copy, kind, {"sourceDisk", "sourceImage", "sourceSnapshot", "licenses", "resourcePolicies"});
  if (exists(subject)) return;
  copy.emplace("status", "READY");
  for (const Source& source : kSources) {
    if (!copy.contains(source.field)) continue;
    const std::string name = resolve_family(subject, text_at(copy, source.field));
    const json::object* found = linked(subject, source.type, name);
    copy[source.field] = full_link(subject, name);
    copy[fmt::format("{}Id", source.field)] =
        found != nullptr ? std::string(text_at(*found, "id")) : std::to_string(stable_hash(name) >> 1U);
  }
  for (auto& pair : copy) {
    if (pair.key().ends_with("EncryptionKey") && pair.value().is_object()) complete_key(pair.value().get_object());
  }
  inherit_license(subject, copy);
  const std::int64_t gb = source_gb(subject, copy);
  copy.emplace(size, std::to_string(gb > 0 ? gb : kBlankDiskGb));
}

Verdict check_sources(const Subject& subject, const json::object& copy) {
  if (exists(subject)) return {};
  for (const Source& source : kSources) {
    const std::string_view link = text_at(copy, source.field);
    if (Verdict verdict = check_linked(subject, source.type, link); !verdict) return verdict;
    const json::object* found = linked(subject, source.type, link);
    const std::string_view needed = found == nullptr ? "" : text_at(*found, fmt::format("{}.sha256", source.key));
    if (!needed.empty() && needed != text_at(copy, fmt::format("{}EncryptionKey.sha256", source.field))) {
      return invalid(fmt::format("{} is encrypted, and its key is missing or wrong", name_in(link)));
    }
  }
  return {};
}

json::array policies_of(const json::object& holder) {
  const json::value* policies = holder.if_contains("resourcePolicies");
  return policies != nullptr && policies->is_array() ? policies->get_array() : json::array();
}

void complete_disk(const Subject& subject, json::object& disk) {
  complete_copy(subject, disk, "disk", "sizeGb");
  disk.emplace("physicalBlockSizeBytes", "4096");
  disk.emplace("type", full_link(subject, fmt::format("{}/diskTypes/pd-standard", leading_segments(subject.name, 4))));
}

Verdict check_disk(const Subject& subject, const json::object& disk) {
  if (subject.name.contains("/global/")) return invalid("a disk lies in a zone or a region");
  if (subject.name.contains("/regions/") != disk.contains("replicaZones")) {
    return invalid("a regional disk needs replicaZones, and a zonal one has none");
  }
  if (!exists(subject) && integer_at(disk, "sizeGb") < source_gb(subject, disk)) {
    return invalid(fmt::format("sizeGb must be at least the {} of its source", source_gb(subject, disk)));
  }
  for (const json::value& policy : policies_of(disk)) {
    if (!policy.is_string()) return invalid("resourcePolicies must hold links");
    if (Verdict verdict = check_linked(subject, kResourcePolicyType, policy.get_string()); !verdict) return verdict;
  }
  return check_sources(subject, disk);
}

void show_disk(const Subject& subject, json::object& disk) {
  json::array users = users_of(subject, subject.name, {{kVmType, "disks"}});
  if (!users.empty()) disk["users"] = std::move(users);
}

Verdict check_disk_unused(const Subject& subject) { return check_unused(subject, subject.name, {{kVmType, "disks"}}); }

template <bool kAdds>
Answer change_disk_policies(const Subject& subject) {
  const json::array given = policies_of(subject.request.body);
  if (given.size() != 1 || !given.front().is_string()) return invalid("resourcePolicies must hold one link");
  const json::value link(full_link(subject, given.front().get_string()));
  json::array policies = policies_of(subject.before);
  const auto* found = std::ranges::find(policies, link);
  if ((found == policies.end()) != kAdds) {
    return invalid(fmt::format("the disk {} {}", kAdds ? "already has" : "does not have", name_in(link.get_string())));
  }
  if (kAdds) {
    policies.push_back(link);
  } else {
    policies.erase(found);
  }
  json::object disk = subject.before;
  disk["resourcePolicies"] = std::move(policies);
  return save(subject, std::move(disk));
}

void complete_image(const Subject& subject, json::object& image) {
  complete_copy(subject, image, "image", "diskSizeGb");
  image.emplace("archiveSizeBytes", "1048576");
  image.emplace("storageLocations", json::array{"us"});
}

Verdict check_image(const Subject& subject, const json::object& image) {
  const auto sources = std::ranges::count_if(kSources, [&](const Source& one) { return image.contains(one.field); });
  if (!exists(subject) && sources + (image.contains("rawDisk") ? 1 : 0) != 1) {
    return invalid("an image needs one of rawDisk, sourceDisk, sourceImage and sourceSnapshot");
  }
  return check_sources(subject, image);
}

void forget_image(const Subject& subject) {
  for (const json::value& link : users_of(subject, subject.name, {{kDiskType, "sourceImage"}})) {
    amend(other(subject, kDiskType, name_in(link.get_string())), {{"sourceImage", nullptr}});
  }
}

void complete_snapshot(const Subject& subject, json::object& snapshot) {
  complete_copy(subject, snapshot, "snapshot", "diskSizeGb");
  snapshot.emplace("storageBytes", "1048576");
  snapshot.emplace("storageLocations", json::array{"us"});
}

Verdict check_snapshot(const Subject& subject, const json::object& snapshot) {
  return snapshot.contains("sourceDisk") ? check_sources(subject, snapshot) : invalid("sourceDisk is required");
}

void complete_resource_policy(const Subject& subject, json::object& policy) {
  add_identity(subject, policy, "resourcePolicy");
  policy.emplace("status", "READY");
  for (const std::string_view cycle : {"dailySchedule", "hourlySchedule"}) {
    const std::string path = fmt::format("snapshotSchedulePolicy.schedule.{}", cycle);
    if (value_at(policy, path) != nullptr) place_at(policy, path + ".duration") = "PT14400S";
  }
}

Verdict check_resource_policy_unused(const Subject& subject) {
  return check_unused(subject, subject.name, {{kDiskType, "resourcePolicies"}, {kVmType, "resourcePolicies"}});
}

}  // namespace

RuleBook disk_rules() {
  RuleBook book;
  book[kDiskType] = {
      .complete = complete_disk, .check_write = check_disk, .check_delete = check_disk_unused, .show = show_disk};
  book[kDiskType].methods["addResourcePolicies"] = change_disk_policies<true>;
  book[kDiskType].methods["removeResourcePolicies"] = change_disk_policies<false>;
  book[kImageType] = {.complete = complete_image, .check_write = check_image, .on_delete = forget_image};
  book[kSnapshotType] = {.complete = complete_snapshot, .check_write = check_snapshot};
  book[kResourcePolicyType] = {.complete = complete_resource_policy, .check_delete = check_resource_policy_unused};
  return book;
}

}  // namespace kedge::sandbox::compute
