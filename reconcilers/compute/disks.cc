// Disks, images, snapshots and resource policies.
#include <fmt/core.h>

#include <algorithm>

#include "reconcilers/compute/families.h"
#include "reconcilers/core/scalar_rules.h"
#include "reconcilers/schema/text.h"

namespace kedge::compute {
namespace {

// PROJECT/NAME may mean a family or an image. Google's own images end in their date, and its families do not.
void spell_out_dated_image(json::object& spec, const std::string& field) {
  static const NameTemplate kDated("{project}/{family}-v{date}");
  constexpr std::size_t kDateDigits = 8;
  const auto parts = kDated.match(text_at(spec, field + ".external"));
  if (!parts || parts->at("project") == "family") return;
  const auto& date = parts->at("date");
  if (date.size() < kDateDigits || !parse_integer(date.substr(0, kDateDigits))) return;
  put(spec, field + ".external", json::string(expand("projects/{project}/global/images/{family}-v{date}", *parts)));
}

std::ptrdiff_t count_given(const json::object& manifest, std::initializer_list<std::string_view> fields) {
  return std::ranges::count_if(fields, [&](auto field) { return member(find(manifest, "spec"), field) != nullptr; });
}

// A resource that is made from a source, and outlives it.
class Copy : public ComputeFamily {
 public:
  void prepare(const Context& context, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    if (!live) return;
    for (const auto& field : context.kind.spec().fields) {
      if (field.spec->no_repair()) trust_source(context, field, *live, desired, ownership);
    }
    // It has the licenses of its source besides those that were asked for.
    const auto is_held = [&](const json::value& license) {
      return std::ranges::any_of(array_of(find(*live, "licenses")), [&](const json::value& held) {
        return context.numbers.same_name(text_of(&license), text_of(&held));
      });
    };
    if (std::ranges::all_of(array_of(find(desired, "spec.licenses")), is_held)) spec_in(desired).erase("licenses");
  }

 private:
  // Where kedge did not make the resource, a read may be unable to contradict the source that the manifest names.
  static void trust_source(const Context& context, const Field& field, const json::object& live,
                           const json::object& desired, Ownership& ownership) {
    const auto* wanted = find(desired, field.path);
    const auto actual = text_of(find(live, field.api_path));
    if (!wanted || (!actual.empty() && !text_of(wanted).contains("/images/family/"))) return;
    const bool is_made_without = context.object.state.findings().create_sent() && !ownership.owned.contains(field.path);
    if (actual.empty() && is_made_without) return;
    ownership.values.try_emplace(field.path, to_text(*wanted));
  }
};

class Disk : public Copy {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    if (text_at(manifest, "spec.location") == "global") problems.error("spec.location", "give a zone or a region");
    if (count_given(manifest, {"imageRef", "snapshotRef", "sourceDiskRef"}) > 1) {
      problems.error("spec", "give at most one of imageRef, snapshotRef and sourceDiskRef");
    }
  }

  void rewrite(json::object& spec) const override { spell_out_dated_image(spec, "imageRef"); }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    auto rest = diff;
    std::erase_if(rest.differences, [](const Difference& difference) { return difference.api_field == kPolicies; });
    auto intents = Copy::update(context, live, rest);
    for (const auto& difference : diff.differences) {
      if (intents && difference.api_field == kPolicies) change_policies(context, live, diff, difference, *intents);
    }
    return intents;
  }

 private:
  static constexpr std::string_view kPolicies = "resourcePolicies";

  // A call takes one policy. Those that go are first, since a disk can have only so many.
  static void change_policies(const Context& context, const json::object& live, const Diff& diff,
                              const Difference& difference, Intents& intents) {
    const auto& wanted = array_of(find(diff.resource, kPolicies));
    auto attached = array_of(find(live, kPolicies));
    const auto lacks = [&](const json::array& policies, const json::value& policy) {
      return std::ranges::none_of(policies, [&](const json::value& other) {
        return same_value(*difference.field, &policy, &other, context.numbers);
      });
    };
    const auto send = [&](std::string_view label, const json::value& policy, json::array after) {
      auto step = difference;
      step.change.set_from(to_text(attached));
      step.change.set_to(to_text(after));
      attached = std::move(after);
      json::object body;
      body[kPolicies].emplace_array().push_back(policy);
      intents.push_back(intent_of(context, {.method = call_labelled(context.kind, label),
                                            .body = std::move(body),
                                            .differences = {std::move(step)},
                                            .live = &live,
                                            .witnesses = {std::string(kPolicies)}}));
    };
    for (const auto& policy : array_of(find(live, kPolicies))) {
      if (!lacks(wanted, policy)) continue;
      auto after = attached;
      after.erase(std::ranges::find(after, policy));
      send("removeResourcePolicies", policy, std::move(after));
    }
    for (const auto& policy : wanted) {
      if (!lacks(attached, policy)) continue;
      auto after = attached;
      after.push_back(policy);
      send("addResourcePolicies", policy, std::move(after));
    }
  }
};

class Image : public Copy {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    if (count_given(manifest, {"diskRef", "rawDisk", "sourceImageRef", "sourceSnapshotRef"}) > 1) {
      problems.error("spec", "give at most one of diskRef, rawDisk, sourceImageRef and sourceSnapshotRef");
    }
  }

  void rewrite(json::object& spec) const override { spell_out_dated_image(spec, "sourceImageRef"); }
};

class Snapshot : public Copy {
 public:
  void rewrite(json::object& spec) const override {
    const auto disk = text_at(spec, "sourceDiskRef.external");
    if (!is_segment(disk) || zone_in(spec).empty()) return;
    put(spec, "sourceDiskRef.external", json::string(fmt::format("zones/{}/disks/{}", zone_in(spec), disk)));
  }

  Writes create(Context& context, const Diff& diff) const override {
    const auto zone = zone_in(object_of(find(context.desired, "spec")));
    const auto disk = text_at(diff.resource, "sourceDisk");
    if (zone.empty() || !disk.contains("/zones/") || disk.contains("/zones/" + zone + "/")) {
      return Copy::create(context, diff);
    }
    return std::unexpected(Obstacle{reason::kUpdateFailed,
                                    fmt::format("the disk is {}, which is not in {}", disk, zone), true, "spec.zone"});
  }

 private:
  static std::string zone_in(const json::object& spec) {
    const auto zone = text_at(spec, "zone");
    return last_segment(zone);
  }
};

class ResourcePolicy : public Family {
 public:
  void rewrite(json::object& spec) const override {
    if (!is_true(find(spec, "diskConsistencyGroupPolicy.enabled"))) spec.erase("diskConsistencyGroupPolicy");
  }
};

}  // namespace

const Family* disk_family(std::string_view code) {
  static const Disk kDisk;
  static const Image kImage;
  static const Snapshot kSnapshot;
  static const ResourcePolicy kResourcePolicy;
  if (code == "disk") return &kDisk;
  if (code == "image") return &kImage;
  if (code == "snapshot") return &kSnapshot;
  return code == "resource-policy" ? &kResourcePolicy : nullptr;
}

}  // namespace kedge::compute
