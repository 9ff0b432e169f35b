#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "reconcilers/core/made_ids.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"
#include "reconcilers/storage/families.h"

namespace kedge {
namespace {

constexpr const char* kNextRotation = "spec.rotation.nextRotationTime";
constexpr const char* kRotationPeriod = "spec.rotation.rotationPeriod";
constexpr std::string_view kNoPeriod = "0s";

class Secrets : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    const auto has = [&](std::string_view path) { return !text_at(manifest, path).empty(); };
    if (has("spec.ttl") && has("spec.expireTime")) problems.error("spec.ttl", "give either it or expireTime, not both");
    if (has(kRotationPeriod) && !has(kNextRotation)) problems.error(kRotationPeriod, "needs a nextRotationTime too");
    const auto& replication = object_of(find(manifest, "spec.replication"));
    if (replication.contains("userManaged") &&
        (replication.contains("auto") || is_true(find(replication, "automatic")))) {
      problems.error("spec.replication", "is either automatic or userManaged, not both");
    }
  }

  void rewrite(json::object& spec) const override {
    if (is_true(find(spec, "replication.automatic"))) spec["replication"].get_object().emplace("auto", json::object());
  }

  void to_api(const Context& /*context*/, json::object& resource) const override {
    if (text_at(resource, "rotation.rotationPeriod") == kNoPeriod) erase(resource, "rotation.rotationPeriod");
  }

  void prepare(const Context& context, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    hold_back_aliases(context, live, desired, ownership);
    if (!live) return;
    // A ttl lives on as expireTime. To leave that when the ttl is removed would let the secret expire after all.
    if (!text_at(desired, "spec.ttl").empty()) {
      ownership.owned.erase("spec.expireTime");
    } else {
      erase(desired, "spec.ttl");
      if (ownership.owned.contains("spec.ttl")) ownership.owned.emplace("spec.expireTime");
    }
    if (!text_at(desired, kNextRotation).empty()) follow_rotation(context, *live, desired, ownership);
  }

  void judge(const Context& /*context*/, const json::object* /*live*/, Diff& diff) const override {
    for (auto& difference : diff.differences) {
      if (difference.change.to() == "null") difference.change.set_harm(pb::Risk::NO_HARM);
    }
  }

  pb::Intent finish(const Context& context, const Diff& /*diff*/, Request& patch) const override {
    if (std::erase(patch.mask, "rotation") > 0) {
      patch.mask.insert(patch.mask.end(), {"rotation.nextRotationTime", "rotation.rotationPeriod"});
    }
    return intent_of(context, patch);
  }

 private:
  static void follow_rotation(const Context& context, const json::object& live, json::object& desired,
                              Ownership& ownership) {
    using google::protobuf::util::TimeUtil;
    const bool repeats = find(desired, kRotationPeriod) != nullptr;
    google::protobuf::Timestamp next;
    if (TimeUtil::FromString(text_at(desired, kNextRotation), &next) &&
        TimeUtil::TimestampToMilliseconds(next) <= read_time_ms(context)) {
      // That rotation has been. The service has moved on to the next, or has none left.
      ownership.values.try_emplace(kNextRotation, to_text(json::value(TimeUtil::ToString(next))));
      if (!repeats && !find(live, "rotation.nextRotationTime")) return erase(desired, "spec.rotation");
    }
    // No read need show the period, so only a write can make sure that it is gone.
    if (!repeats && !ownership.keep_on_remove && ownership.owned.contains(kRotationPeriod)) {
      put(desired, kRotationPeriod, json::string(kNoPeriod));
    }
  }

  // An alias needs its version, and a version waits for its secret to be ready.
  static void hold_back_aliases(const Context& context, const json::object* live, json::object& desired,
                                Ownership& ownership) {
    const auto& state = context.world.state;
    const auto is_coming = [&](const std::string& key) {
      const auto version = key.starts_with("SecretManagerSecretVersion/") ? state.object(key) : nullptr;
      return version && !is_deleting(*version) && !version->findings().seen();
    };
    const auto& aliases = object_of(find(desired, "spec.versionAliases"));
    if (aliases.empty() || std::ranges::none_of(referrers_of(state, context.object.state), is_coming)) return;
    if (!live) return erase(desired, "spec.versionAliases");
    for (const auto& alias : aliases) {
      const auto* now = member(find(*live, "versionAliases"), alias.key());
      if (!now || alias.value() != *now) ownership.ignored.push_back(child_path("spec.versionAliases", alias.key()));
    }
  }
};

// The keys of a version's notes.
constexpr std::string_view kNewestBefore = "newestBefore";  // the secret's highest version before our create
constexpr std::string_view kCreateTime = "createTime";      // of the version that the object stands for

constexpr std::size_t kMostSuspects = 16;

std::int64_t number_of_version(const json::value& version) {
  const auto name = text_in(&version, "name");
  return parse_integer(last_segment(name)).value_or(0);
}

bool is_spent(const json::object& version) {
  return text_at(version, "state") == "DESTROYED" || version.contains("scheduledDestroyTime");
}

// Each :addVersion makes another version, so one that may have landed is looked for and never simply sent again.
class SecretVersions : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    if (!find(manifest, "spec.secretData") && !is_named(manifest)) {
      problems.error("spec.secretData", "is required, unless resourceID names a version that exists");
    }
  }

  void look(Context& context, const Search& search, Look& look) const override {
    const auto& place = search.places.front();
    const bool has_id = place.parameters.at("id") != kUnknownId;
    if (is_create_in_doubt(context) && !(has_id && is_named(context.object.manifest)))
      return find_lost(context, place, look);
    if (has_id) {
      Family::look(context, search, look);
      if (look.is_present()) recognise(context, look);
      if (!look.is_absent() || is_deleting(context.object.state) || is_named(context.object.manifest)) return;
    }
    const auto versions = list(context, place, look);
    if (!versions && !look.is_absent()) return;
    std::int64_t newest = 0;
    for (const auto& version : versions.value_or(json::array())) newest = std::max(newest, number_of_version(version));
    context.notes[kNewestBefore] = newest;
    look.absent();
  }

  void prepare(const Context& context, const json::object* live, json::object& /*desired*/,
               Ownership& ownership) const override {
    if (!live) return;
    if (text_at(*live, "state") == "DESTROYED") ownership.ignored.emplace_back("spec.enabled");
    // The version that was found holds what was sent, even if the manifest has moved on since.
    if (is_create_in_doubt(context) && !is_named(context.object.manifest)) {
      for (const auto& value : context.last_intent().values()) ownership.values[value.path()] = value.json();
    }
  }

  void judge(const Context& /*context*/, const json::object* /*live*/, Diff& diff) const override {
    for (auto& difference : diff.differences) {
      if (difference.refusal.empty() || difference.change.path() != "spec.secretData") continue;
      difference.refusal = "cannot change: a version keeps its data; for new data, add an object with another name";
    }
  }

  Writes create(Context& context, const Diff& diff) const override {
    auto rest = diff;
    // A new version is enabled as it is.
    if (is_true(find(rest.resource, "enabled"))) {
      rest.resource.erase("enabled");
      std::erase_if(rest.differences, [](const auto& difference) { return difference.api_field == "enabled"; });
    }
    auto intents = Family::create(context, rest);
    if (intents && is_true(find(context.object.manifest, "spec.isSecretDataBase64"))) {
      intents->front().mutable_http()->clear_encoded();
    }
    return intents;
  }

  Writes remove(Context& context, const json::object& live) const override {
    if (text_at(context.object.manifest, "spec.deletionPolicy") == "DISABLE") {
      if (text_at(live, "state") != "ENABLED") return Intents();
      auto disable = *std::ranges::find(context.kind.api().update(), R"("DISABLED")", &pb::Method::when);
      disable.set_label("disable");
      return Intents{intent_of(context, {.method = disable, .live = &live, .witnesses = {"state"}})};
    }
    auto destroy =
        intent_of(context, {.method = call_labelled(context.kind, "destroy"), .purpose = pb::Intent::DELETE});
    destroy.add_risks("destroys data: " + context.kind.file().delete_loses());
    return Intents{std::move(destroy)};
  }

 private:
  static bool is_named(const json::object& manifest) { return find(manifest, "spec.resourceID") != nullptr; }

  static std::optional<json::array> list(const Context& context, const Identity& place, Look& look) {
    const auto& listing = context.kind.api().list();
    const auto body = look.fetch_all("list", api_url(context.kind, listing.path(), place.parameters));
    if (!body) return std::nullopt;
    return array_of(find(*body, listing.items()));
  }

  // Takes for absent a version that is not ours, or of which nothing is left to delete.
  static void recognise(Context& context, Look& look) {
    const auto& state = context.object.state;
    const auto& version = look.sighting.resource;
    const auto& write = context.last_intent();
    const auto created = text_at(version, "createTime");
    const bool is_chosen = is_named(context.object.manifest) && !is_deleting(state);
    // The create's answer tells which version is ours, even if that went before any read showed it.
    if (write.purpose() == pb::Intent::CREATE && context.last.result == Outcome::Result::kLanded &&
        !is_named(context.object.manifest)) {
      const auto made = parse_object(context.world.state.body(state.write().answer().reply().body()));
      const auto answered = made ? text_at(*made, "createTime") : "";
      if (!answered.empty()) context.notes[kCreateTime] = answered;
      if (answered.empty() && state.findings().shown_write() < write.number()) context.notes.erase(kCreateTime);
    }
    if (is_chosen || !context.notes.contains(kCreateTime)) context.notes[kCreateTime] = created;
    // A secret that is deleted and made again numbers its versions from 1 again.
    const bool is_anothers = normal_timestamp(text_at(context.notes, kCreateTime)) != normal_timestamp(created);
    if (is_anothers || (is_spent(version) && is_deleting(state))) look.absent();
  }

  // The versions that have come since our create was decided on, and that no other object stands for.
  static std::vector<Identity> suspects(const Context& context, Identity place, const json::array& versions) {
    const auto* newest = context.notes.if_contains(kNewestBefore);
    std::vector<std::int64_t> numbers(versions.size());
    std::ranges::transform(versions, numbers.begin(), number_of_version);
    std::ranges::sort(numbers);
    std::vector<Identity> found;
    for (const auto number : numbers) {
      if (newest && newest->is_int64() && number <= newest->get_int64()) continue;
      const auto& version = object_of(std::ranges::find(versions, number, number_of_version));
      // Whose it is makes no difference to a deletion.
      if (is_spent(version) && is_deleting(context.object.state)) continue;
      place.parameters["id"] = std::to_string(number);
      auto suspect = Identity::of(context.kind, place.parameters);
      const auto holders = context.world.state.linked(Link::kClaims, claim_on(context.kind, suspect));
      const auto made = text_at(version, "createTime");
      // Another object may still claim the version of that number that the secret had before it was made again.
      const auto holds_it = [&](const std::string& key) {
        const auto notes = parse_or_empty(context.world.state.object(key)->findings().notes());
        return key != context.object.state.key() &&
               (!notes.contains(kCreateTime) || text_at(notes, kCreateTime) == made);
      };
      if (std::ranges::none_of(holders, holds_it)) found.push_back(std::move(suspect));
    }
    return found;
  }

  static void find_lost(Context& context, const Identity& place, Look& look) {
    const auto versions = list(context, place, look);
    if (!versions) return;
    const auto candidates = suspects(context, place, *versions);
    if (candidates.empty()) return look.absent();
    const auto& call = context.last_intent().http();
    // The vault tells equal secrets only in one encoding, and :access gives the decoded one.
    if (call.encoded().empty() || candidates.size() > kMostSuspects) return ask_a_person(context, candidates, look);
    const auto sent = text_at(parse_or_empty(call.body()), "payload.data");
    const auto& access = call_labelled(context.kind, "access");
    std::vector<Identity> matches;
    for (const auto& candidate : candidates) {
      const auto answer = look.fetch(
          {"access " + candidate.parameters.at("id"), api_url(context.kind, access.path(), candidate.parameters)});
      if (!answer) {
        const bool is_refused = look.sighting.result == Sighting::Result::kUnknown && look.sighting.fault.is_lasting(0);
        if (is_refused || look.is_absent()) ask_a_person(context, candidates, look);
        return;
      }
      if (text_at(*answer, "payload.data") == sent) matches.push_back(candidate);
    }
    if (matches.empty()) return look.absent();
    if (matches.size() > 1) return ask_a_person(context, matches, look);
    const auto& version = *std::ranges::find(*versions, parse_integer(matches.front().parameters.at("id")).value_or(0),
                                             number_of_version);
    context.notes[kCreateTime] = text_in(&version, "createTime");
    look.found(matches.front(), object_of(&version));
  }

  static void ask_a_person(const Context& context, const std::vector<Identity>& candidates, Look& look) {
    std::vector<std::string> ids;
    ids.reserve(candidates.size());
    for (const auto& candidate : candidates) ids.push_back(candidate.parameters.at("id"));
    const auto* advice = is_deleting(context.object.state)
                             ? "Destroy the version by hand if it is there, and delete the object with --abandon"
                             : "Set spec.resourceID to its number; if it is not there, delete the object with "
                               "--abandon and apply it again";
    look.wait(
        {reason::kNeedsConsent,
         fmt::format("The answer to adding the version was lost, and kedge cannot tell whether it is version {}. {}",
                     fmt::join(ids, " or "), advice)});
  }
};

}  // namespace

const Family& secret_family() {
  static const Secrets kSecrets;
  return kSecrets;
}

const Family& secret_version_family() {
  static const SecretVersions kVersions;
  return kVersions;
}

}  // namespace kedge
