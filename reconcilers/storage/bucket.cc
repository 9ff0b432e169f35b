#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/requests.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"
#include "reconcilers/storage/families.h"

namespace kedge {
namespace {

constexpr std::string_view kLockPath = "spec.retentionPolicy.isLocked";
constexpr std::string_view kContents = "(objects)";  // where a look leaves the first of them

template <class Visit>
void visit_conditions(json::array& rules, Visit visit) {
  for (auto& rule : rules) {
    auto* condition = rule.is_object() ? rule.get_object().if_contains("condition") : nullptr;
    if (condition && condition->is_object()) visit(condition->get_object());
  }
}

// Zero is a condition like any other number.
bool narrows_nothing(const json::key_value_pair& condition) {
  const auto& value = condition.value();
  return value == "" || (value.is_array() && value.get_array().empty()) ||
         (condition.key() == "withState" && value == "ANY");
}

std::int64_t bucket_number(const json::object& bucket, std::string_view dotted) {
  return parse_integer(text_at(bucket, dotted)).value_or(0);
}

// Takes the lock out of the diff, since no create or patch can carry it.
std::optional<Difference> take_lock(Diff& diff) {
  const auto found =
      std::ranges::find_if(diff.differences, [](const auto& it) { return it.change.path() == kLockPath; });
  if (found == diff.differences.end()) return std::nullopt;
  auto lock = std::move(*found);
  diff.differences.erase(found);
  if (lock.change.to() != "true") return std::nullopt;
  return lock;
}

// The metageneration makes sure that the period which is locked is the one that was read.
pb::Intent lock_intent(const Context& context, const Difference& lock, const json::object* live,
                       std::int64_t metageneration) {
  auto intent = intent_of(context, {.method = call_labelled(context.kind, "lock"),
                                    .query = {{"ifMetagenerationMatch", std::to_string(metageneration)}},
                                    .differences = {lock},
                                    .live = live,
                                    .witnesses = {"retentionPolicy.isLocked"}});
  intent.add_risks(fmt::format("cannot be undone: {}", kLockPath));
  return intent;
}

// The service checks some settings as a whole, so a patch repeats their parts that stay.
void complete_patch(json::object& patch, const json::object& wanted) {
  for (const auto* name : {"autoclass", "ipFilter", "logging", "website"}) {
    auto* part = patch.if_contains(name);
    if (!part || !part->is_object()) continue;
    for (const auto& pair : object_of(find(wanted, name))) part->get_object()[pair.key()] = pair.value();
  }
  if (patch.contains("autoclass") && !is_true(find(wanted, "autoclass.enabled"))) {
    patch["autoclass"] = json::object{{"enabled", false}};
  }
  if (patch.contains("lifecycle"))
    patch["lifecycle"].emplace_object()["rule"] = array_of(find(wanted, "lifecycle.rule"));
}

class Buckets : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    std::size_t index = 0;
    for (const auto& rule : array_of(find(manifest, "spec.lifecycleRule"))) {
      if (std::ranges::all_of(object_of(member(&rule, "condition")), narrows_nothing)) {
        problems.error(index_path("spec.lifecycleRule", index) + ".condition",
                       "names no condition; if the rule is meant for every object, give age: 0");
      }
      ++index;
    }
  }

  void rewrite(json::object& spec) const override {
    if (spec.contains("uniformBucketLevelAccess")) spec.erase("bucketPolicyOnly");
  }

  void look(Context& context, const Search& search, Look& look) const override {
    Family::look(context, search, look);
    if (!look.is_present()) return;
    const bool deleting = is_deleting(context.object.state);
    const auto place = look.sighting.identity;
    const auto owner = text_at(look.sighting.resource, "projectNumber");
    if (!context.numbers.same(place.project(), owner)) {
      // If ours went and someone else took the name, nothing is left to delete.
      if (deleting && !owner.empty()) return look.absent();
      return look.wait({reason::kManagementConflict,
                        fmt::format("the bucket {} belongs to the project with the number {}, not to {}; bucket names "
                                    "are global, so choose another",
                                    place.parameters.at("id"), quote(owner), place.project())});
    }
    if (!deleting || !context.directs("force-destroy") || context.numbers.wanted()) return;
    const auto url = api_url(context.kind, call_labelled(context.kind, "list objects").path(), place.parameters);
    if (const auto page = look.fetch({"objects", url}))
      look.sighting.resource[kContents] = array_of(find(*page, "items"));
  }

  void to_view(const Context& /*context*/, json::object& resource) const override {
    auto rules = array_of(find(resource, "lifecycle.rule"));
    visit_conditions(rules, [](json::object& condition) {
      if (!condition.contains("isLive")) return;
      const bool is_live = is_true(find(condition, "isLive"));
      condition.erase("isLive");
      condition["withState"] = is_live ? "LIVE" : "ARCHIVED";
    });
    if (!rules.empty()) resource["lifecycleRule"] = std::move(rules);
  }

  void to_api(const Context& /*context*/, json::object& resource) const override {
    auto rules = array_of(find(resource, "lifecycleRule"));
    visit_conditions(rules, [](json::object& condition) {
      json::object sent;
      for (const auto& pair : condition) {
        if (narrows_nothing(pair)) continue;
        if (pair.key() == "withState") {
          sent["isLive"] = pair.value() == "LIVE";
        } else {
          sent.insert(pair);
        }
      }
      condition = std::move(sent);
    });
    resource.erase("lifecycle");
    if (!rules.empty()) resource["lifecycle"].emplace_object()["rule"] = std::move(rules);
    erase(resource, "retentionPolicy.isLocked");
  }

  void prepare(const Context& /*context*/, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    const bool has_autoclass = live != nullptr && is_true(find(*live, "autoclass.enabled"));
    if (is_true(find(desired, "spec.autoclass.enabled"))) {
      // Autoclass reports STANDARD, whatever was sent.
      ownership.ignored.emplace_back("spec.storageClass");
    } else if (has_autoclass) {
      ownership.ignored.emplace_back("spec.storageClass");
      if (find(desired, "spec.autoclass")) ownership.ignored.emplace_back("spec.autoclass.terminalStorageClass");
    } else {
      erase(desired, "spec.autoclass");
      ownership.ignored.emplace_back("spec.autoclass");
    }
    // The filter protects the bucket, so it outlasts its field. `protects` would also keep a range that was removed.
    if (!find(desired, "spec.ipFilter")) ownership.ignored.emplace_back("spec.ipFilter");
  }

  void judge(const Context& context, const json::object* live, Diff& diff) const override {
    if (!live) return;
    const auto deletes = [](const json::value& rule) { return text_at(object_of(&rule), "action.type") == "Delete"; };
    const auto period = bucket_number(*live, "retentionPolicy.retentionPeriod");
    const bool loosens_lock = is_true(find(*live, "retentionPolicy.isLocked")) &&
                              (bucket_number(diff.resource, "retentionPolicy.retentionPeriod") < period ||
                               !is_true(find(diff.resource, "retentionPolicy.isLocked")));
    for (auto& difference : diff.differences) {
      const auto& path = difference.change.path();
      if (path == "spec.lifecycleRule" && std::ranges::any_of(array_of(find(context.desired, path)), deletes)) {
        difference.change.set_harm(pb::Risk::SHORTENS_RETENTION);
      }
      if (loosens_lock && covers("spec.retentionPolicy", path)) {
        difference.refusal = fmt::format(
            "cannot change: the policy is locked at {} seconds, and can only be made longer; say so in the manifest",
            period);
      }
    }
  }

  Writes create(Context& context, const Diff& diff) const override {
    auto rest = diff;
    const auto lock = take_lock(rest);
    Intents intents = {intent_of(context, create_request(context, rest))};
    if (lock) intents.push_back(lock_intent(context, *lock, nullptr, 1));
    return intents;
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    auto rest = diff;
    const auto lock = take_lock(rest);
    auto requests = update_requests(context, live, rest);
    if (!requests) return std::unexpected(requests.error());
    auto metageneration = bucket_number(live, "metageneration");
    Intents intents;
    for (auto& request : *requests) {
      if (request.body) complete_patch(*request.body, in_api_form(context, diff.resource));
      request.query["ifMetagenerationMatch"] = std::to_string(metageneration++);
      intents.push_back(intent_of(context, request));
    }
    if (lock) intents.push_back(lock_intent(context, *lock, &live, metageneration));
    return intents;
  }

  Writes remove(Context& context, const json::object& live) const override {
    Intents intents;
    for (const auto& item : array_of(find(live, kContents))) {
      const auto name = text_in(&item, "name");
      // Without its generation, a delete would only make the object noncurrent.
      auto& intent =
          intents.emplace_back(intent_of(context, {.method = call_labelled(context.kind, "delete object"),
                                                   .parameters = {{"object", name}},
                                                   .query = {{"generation", text_in(&item, "generation")}}}));
      intent.add_risks("destroys data: the object " + quote(name));
    }
    intents.push_back(delete_intent(context));
    return intents;
  }
};

}  // namespace

const Family& bucket_family() {
  static const Buckets kBuckets;
  return kBuckets;
}

}  // namespace kedge
