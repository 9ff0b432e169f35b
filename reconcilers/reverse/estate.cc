#include "reconcilers/reverse/estate.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "reconcilers/core/family.h"
#include "reconcilers/core/leaves.h"
#include "reconcilers/core/status.h"
#include "reconcilers/iam/grants.h"
#include "reconcilers/schema/spec_check.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// Leaves room, within the 63 characters of a label's value, for what makes a name unique.
constexpr std::size_t kLongestName = 54;

std::string tidy_name(std::string_view text) {
  std::string name;
  for (const char c : lower(text)) {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
    if (is_plain || (!name.empty() && name.back() != '-')) name += is_plain ? c : '-';
  }
  name.resize(std::min(name.size(), kLongestName));
  return name.substr(0, name.find_last_not_of('-') + 1);
}

// The same for one thing in each export.
std::string unique_name(std::string_view text, std::string_view seed) {
  const auto name = tidy_name(text);
  return name + (name.empty() ? "" : "-") + to_hex(digest(seed)).substr(0, 8);
}

struct Entry {
  const LiveResource* live;
  json::object manifest;
  std::string name;

  const std::string& id() const { return live->identity.parameters.at("id"); }

  // From the plainest to one that no other has.
  std::vector<std::string> candidates() const {
    std::vector<std::string> parts;
    for (const auto& hole : live->kind->resource_name().parameters()) {
      if (hole != "project") parts.push_back(live->identity.parameters.at(hole == "scope" ? "location" : hole));
    }
    const auto in_full = fmt::to_string(fmt::join(parts, "-"));
    return {is_object_name(id()) ? id() : "", tidy_name(id()), tidy_name(in_full),
            unique_name(id(), live->identity.name)};
  }
};

// All that would share a name give it up, so that which comes first decides nothing.
void give_names(std::vector<Entry>& entries) {
  constexpr std::size_t kRounds = 4;
  std::map<std::pair<const Kind*, std::string>, int> claims;
  for (std::size_t round = 0; round < kRounds; ++round) {
    for (const auto& entry : entries) {
      if (entry.name.empty()) ++claims[{entry.live->kind, entry.candidates()[round]}];
    }
    for (auto& entry : entries) {
      if (!entry.name.empty()) continue;
      const auto name = entry.candidates()[round];
      if (claims[{entry.live->kind, name}] == 1 || round + 1 == kRounds) entry.name = name;
    }
  }
}

void drop_nulls(json::value& value) {
  if (auto* items = value.if_array()) std::ranges::for_each(*items, drop_nulls);
  auto* object = value.if_object();
  if (!object) return;
  json::object kept;
  for (auto& pair : *object) {
    drop_nulls(pair.value());
    if (!pair.value().is_null()) kept[pair.key()] = std::move(pair.value());
  }
  *object = std::move(kept);
}

class Writer {
 public:
  Writer(const Catalog& catalog, Estate estate, const std::string& space)
      : catalog_(catalog), estate_(std::move(estate)), space_(space) {}

  Exported run() {
    const auto order = [](const auto& live) { return std::tie(live.kind->name(), live.identity.name); };
    std::ranges::sort(estate_.resources, {}, order);
    std::ranges::sort(estate_.policies, {}, order);
    for (const auto& live : estate_.resources) take(live);
    give_names(entries_);
    for (const auto& entry : entries_) names_[{entry.live->kind, entry.live->identity.name}] = entry.name;
    if (std::ranges::any_of(kinds_, &Kind::is_crossplane)) add_provider_config();
    for (auto& entry : entries_) finish(entry);
    for (const auto& policy : estate_.policies) add_grants(policy);
    return std::move(result_);
  }

 private:
  void note(const Kind& kind, const std::string& name, const std::string& text) {
    result_.notes.push_back(fmt::format("{} {}: {}", kind.name(), name, text));
  }

  void take(const LiveResource& live) {
    auto reversed = reverse(catalog_, live);
    if (!reversed) return note(*live.kind, live.identity.name, "not exported: " + reversed.error());
    for (const auto& field : reversed->left_out) note(*live.kind, live.identity.name, "exported without " + field);
    entries_.push_back({&live, std::move(reversed->manifest)});
    std::vector<std::string> paths;
    if (kinds_.insert(live.kind).second)
      std::ranges::transform(unreadable_fields(*live.kind), std::back_inserter(paths), &Field::path);
    if (paths.empty()) return;
    result_.notes.push_back(
        fmt::format("{}: never exported, being secret or unreadable: {}", live.kind->name(), fmt::join(paths, ", ")));
  }

  void add(json::object manifest, const std::string& name) {
    json::object metadata = {{"name", name}};
    if (!space_.empty() && !catalog_.is_cluster_scoped(text_at(manifest, "kind"))) metadata["namespace"] = space_;
    for (const auto& pair : object_of(find(manifest, "metadata"))) metadata.insert(pair);
    manifest["metadata"] = std::move(metadata);
    if (object_of(find(manifest, "spec")).empty()) manifest.erase("spec");
    result_.manifests.emplace_back(std::move(manifest));
  }

  void add_provider_config() {
    json::object manifest = {{"apiVersion", local_api_version(kProviderConfigKind)}, {"kind", kProviderConfigKind}};
    manifest["metadata"].emplace_object();
    manifest["spec"] = {{"projectID", estate_.project}, {"credentials", json::object{{"source", "InjectedIdentity"}}}};
    add(std::move(manifest), tidy_name(estate_.project));
  }

  void finish(Entry& entry) {
    const auto& kind = *entry.live->kind;
    json::value manifest = std::move(entry.manifest);
    visit_indirect(kind.root(), manifest, [&](const Field& field, json::value& value, const std::string&) {
      // Two of one kind can name each other, and neither could then be made first.
      if (field.spec->reference().kind() == kind.name() && !field.immutable) return;
      const auto& names = names_for(field);
      if (const auto named = names.find(spelling(field, text_in(&value, "external"))); named != names.end()) {
        value = {{"name", named->second}};
      } else if (!field.spec->reference().status_field().empty() && field.api->server_picks() && !field.immutable) {
        value = nullptr;  // An address that is not reserved changes by itself.
      }
    });
    drop_nulls(manifest);
    auto& spec = manifest.get_object()["spec"].get_object();
    if (entry.name == entry.id() && !kind.api().server_id() && kind.api().unique_by().empty()) spec.erase("resourceID");
    if (kind.is_crossplane()) spec["providerConfigRef"] = {{"name", tidy_name(estate_.project)}};
    add(std::move(manifest.get_object()), entry.name);
  }

  // One text for all the ways to spell one target. Empty if it does not say which one it is.
  std::string spelling(const Field& field, const std::string& text) const {
    auto parsed = field.parse_reference(text);
    if (!parsed) return {};
    for (auto& [hole, value] : parsed->parameters) {
      if (hole == "location") value = lower(value);
      if (hole == "project" && value == estate_.project_number) value = estate_.project;
    }
    const auto spelt = expand(parsed->format, parsed->parameters);
    return spelt.contains('{') ? "" : spelt;
  }

  // The exported objects that the field could name, by what it would then mean.
  const std::map<std::string, std::string>& names_for(const Field& field) {
    const auto [known, is_new] = targets_.try_emplace(&field);
    if (!is_new) return known->second;
    const auto& reference = field.spec->reference();
    std::set<std::string> unclear = {""};
    for (const auto& entry : entries_) {
      const auto& [kind, identity, resource] = *entry.live;
      if (kind->name() != reference.kind()) continue;
      auto text = reference.value().empty() ? identity.name : expand(reference.value(), identity.parameters);
      if (!reference.status_field().empty())
        text = text_at(status_fields(*kind, identity, resource), reference.status_field());
      if (!known->second.emplace(spelling(field, text), entry.name).second) unclear.insert(spelling(field, text));
    }
    for (const auto& text : unclear) known->second.erase(text);
    return known->second;
  }

  json::object member_entry(const std::string& who) const {
    constexpr std::string_view kAccount = "serviceAccount:";
    if (who.starts_with(kAccount)) {
      const auto account = fmt::format("projects/{}/serviceAccounts/{}", estate_.project, who.substr(kAccount.size()));
      if (const auto named = names_.find({catalog_.find("IAMServiceAccount"), account}); named != names_.end()) {
        json::object entry;
        put(entry, "memberFrom.serviceAccountRef.name", json::string(named->second));
        return entry;
      }
    }
    return {{"member", who}};
  }

  void add_grants(const LivePolicy& live) {
    const auto& form = *estate_.grant_kind;
    const bool is_whole = form.name() == "IAMPolicy";
    const auto named = names_.find({live.kind, live.identity.name});
    const auto& path = live.identity.name;
    const auto label = named == names_.end() ? last_segment(path) : named->second;
    auto manifest = bare_manifest(form, label, estate_.project);
    json::object target = {{"kind", live.kind->name()}};
    named == names_.end() ? target["external"] = path : target["name"] = named->second;
    manifest["spec"].get_object()["resourceRef"] = std::move(target);

    auto grants = grants_in(array_of(find(live.policy, "bindings")));
    // A whole policy must have them, or it would take them away.
    const auto is_dead = [&](const auto& grant) { return text_at(grant.second, "member").starts_with("deleted:"); };
    if (const auto dead = is_whole ? 0 : std::erase_if(grants, is_dead); dead > 0)
      note(*live.kind, path, fmt::format("{} of its grants are to deleted members, and are not exported", dead));
    if (form.name() == "IAMPolicyMember") {
      for (const auto& [id, grant] : grants) add_member(manifest, grant, label, fmt::format("{} {}", path, id));
      return;
    }
    const auto* audit_configs = is_whole ? find(live.policy, kAuditConfigs) : nullptr;
    if (grants.empty() && !audit_configs) return;
    auto bindings = bindings_of(grants);
    for (auto& binding : bindings) {
      for (auto& who : binding.get_object()["members"].get_array()) {
        if (!is_whole) who = member_entry(text_of(&who));
      }
    }
    manifest["spec"].get_object()["bindings"] = std::move(bindings);
    if (audit_configs && !catalog_.find(live.kind->name()))
      manifest["spec"].get_object()[kAuditConfigs] = *audit_configs;
    add(std::move(manifest), unique_name(label, path));
  }

  void add_member(json::object manifest, const json::object& grant, const std::string& label, const std::string& seed) {
    auto& spec = manifest["spec"].get_object();
    const auto role = text_at(grant, "role");
    spec["role"] = role;
    for (const auto& pair : member_entry(text_at(grant, "member"))) spec.insert(pair);
    if (const auto* condition = find(grant, "condition")) spec["condition"] = *condition;
    add(std::move(manifest), unique_name(label + "-" + last_segment(role), seed));
  }

  const Catalog& catalog_;
  Estate estate_;
  const std::string& space_;
  std::vector<Entry> entries_;
  std::set<const Kind*> kinds_;                                       // of the entries
  std::map<std::pair<const Kind*, std::string>, std::string> names_;  // by the resource's name
  std::map<const Field*, std::map<std::string, std::string>> targets_;
  Exported result_;
};

}  // namespace

Exported manifests_for(const Catalog& catalog, Estate estate, const std::string& space) {
  return Writer(catalog, std::move(estate), space).run();
}

}  // namespace kedge
