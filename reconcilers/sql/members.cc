// What lies in an instance: its databases and its users.
#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/requests.h"
#include "reconcilers/sql/families.h"
#include "reconcilers/sql/instance.h"

namespace kedge {
namespace {

// In place of a resource that cannot be read, and that its instance is about to take with it.
constexpr std::string_view kGoesWithInstance = "goesWithInstance";
// In the notes, while the protection of its instance holds a deletion back. It outlasts the instance's object, since
// whoever abandons that, or applies it again, means to keep what is in the instance.
constexpr std::string_view kHeldByInstance = "heldByInstance";

// The objects, of either dialect, that stand for the instance.
std::vector<pb::ObjectState> instance_objects(const Context& context, const std::string& name) {
  std::vector<pb::ObjectState> objects;
  for (const auto& key : referred_to_by(context.world.state, context.object.state)) {
    const auto other = context.world.state.object(key);
    if (other && other->findings().name() == name) objects.push_back(*other);
  }
  return objects;
}

std::string instance_name(const Identity& identity) {
  return expand("projects/{project}/instances/{instance}", identity.parameters);
}

class SqlMember : public Family {
 public:
  void look(Context& context, const Search& search, Look& look) const override {
    Family::look(context, search, look);
    ask_instance_why(context, search, look);
    if (!is_deleting(context.object.state)) {
      context.notes.erase(kHeldByInstance);
    } else if (look.is_present()) {
      heed_protection(context, look);
    }
  }

  Writes remove(Context& context, const json::object& live) const override {
    if (context.notes.contains(kHeldByInstance)) {
      return std::unexpected(Obstacle{
          reason::kDeleteFailed,
          fmt::format("It was deleted along with the instance {}, which has deletion protection. Turn that off to "
                      "delete both, or keep this with `kedge delete --abandon`",
                      context.identity.parameters.at("instance"))});
    }
    return live.contains(kGoesWithInstance) ? Intents() : Family::remove(context, live);
  }

 private:
  // What is in an instance goes before it, so the instance's own refusal would come too late.
  static void heed_protection(Context& context, Look& look) {
    const auto name = instance_name(look.sighting.identity);
    if (!context.notes.contains(kHeldByInstance) &&
        std::ranges::none_of(instance_objects(context, name), is_deleting)) {
      return;
    }
    const auto instance = look.fetch({"protection", api_url(context.kind, "{name}", {{"name", name}})});
    if (!instance) return;
    if (is_true(find(*instance, "settings.deletionProtectionEnabled"))) {
      context.notes[kHeldByInstance] = true;
    } else {
      context.notes.erase(kHeldByInstance);
    }
  }

  // The API refuses to look inside an instance that is missing or does not run, in words that tell neither from a
  // wrong request or a lack of permission. The instance itself does tell.
  static void ask_instance_why(const Context& context, const Search& search, Look& look) {
    const auto refused = look.sighting;
    const auto sort = refused.fault.sort;
    if (refused.result != Sighting::Result::kUnknown ||
        (sort != Fault::Sort::kInvalid && sort != Fault::Sort::kDenied)) {
      return;
    }
    const auto& place = search.places.front();
    const auto name = instance_name(place);
    const auto instance = look.fetch({"instance", api_url(context.kind, "{name}", {{"name", name}})});
    if (!instance && look.sighting.result != Sighting::Result::kUnknown) return;
    look.sighting.result = refused.result;
    look.sighting.fault = refused.fault;
    look.sighting.failures = refused.failures;
    if (!instance) return;

    const auto state =
        is_stopped_instance(*instance) ? "stopped (activationPolicy: NEVER)" : text_at(*instance, "state");
    if (state == "RUNNABLE") return;
    if (is_deleting(context.object.state) && std::ranges::any_of(instance_objects(context, name), is_deleting)) {
      // The instance waits for us, so to wait for it would be for ever.
      return look.found(place, {{kGoesWithInstance, true}});
    }
    look.wait({reason::kDependencyNotReady,
               fmt::format("waiting for the instance {}, which is {}", place.parameters.at("instance"), state), false});
  }
};

class SqlDatabase : public SqlMember {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    // Other enums may gain values. One that is not known here would delete what it was meant to keep.
    const auto policy = text_at(manifest, "spec.deletionPolicy");
    if (!policy.empty() && policy != "DELETE" && policy != "ABANDON" && !problems.has_error()) {
      problems.error("spec.deletionPolicy", "can only be DELETE or ABANDON");
    }
  }
};

bool lacks_password(const json::object& manifest) {
  const auto type = text_at(manifest, "spec.type");
  return (type.empty() || type == "BUILT_IN") && !find(manifest, "spec.password");
}

class SqlUser : public SqlMember {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    if (find(manifest, "spec.password") && text_at(manifest, "spec.type").starts_with("CLOUD_IAM_")) {
      problems.error("spec.password", "a user that signs in through IAM has none");
    }
    if (const auto* value = find(manifest, "spec.password.value"); value && *value == "") {
      problems.error("spec.password.value", "is empty, which would let anyone sign in as this user");
    }
    // A manifest does not tell the engine, and a MySQL user need not have a host.
    if (lacks_password(manifest)) {
      problems.warn("spec.password", "is not given: on MySQL, a user that is made without one lets anyone sign in");
    }
  }

  // The user that is gone may have had a password that was set by other means.
  Writes create(Context& context, const Diff& diff) const override {
    const auto& findings = context.object.state.findings();
    const auto& consent = context.policy.recreate;
    if (findings.seen() && lacks_password(context.object.manifest) &&
        (consent.empty() || consent == findings.recreate_spent())) {
      return std::unexpected(Obstacle{reason::kNeedsConsent,
                                      "The user existed, and is gone. A new one would have no password: give "
                                      "spec.password, or give the annotation kedge/recreate a new value"});
    }
    return Family::create(context, diff);
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    // The root user that a new instance is about to remove must not be taken for the manifest's.
    for (const auto& instance : instance_objects(context, instance_name(context.identity))) {
      if (context.identity.parameters.at("id") == "root" && !instance.findings().obligations().empty()) {
        return std::unexpected(Obstacle{reason::kDependencyNotReady, "waiting for " + title_of(instance.key()), false});
      }
    }
    return Family::update(context, live, diff);
  }

  void status(const Context& /*context*/, const json::object& live, json::object& fields) const override {
    if (const auto* details = find(live, "sqlserverUserDetails")) {
      fields["sqlServerUserDetails"].emplace_array().push_back(*details);
    }
  }
};

}  // namespace

const Family& sql_database_family() {
  static const SqlDatabase kFamily;
  return kFamily;
}

const Family& sql_user_family() {
  static const SqlUser kFamily;
  return kFamily;
}

}  // namespace kedge
