// The APIs that a project has enabled, and the accounts as which they act.
#include "reconcilers/core/fold.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/resources/families.h"

namespace kedge {
namespace {

class EnabledService : public Family {
 public:
  bool abandons(const Object& object) const override {
    return object.annotation("cnrm.cloud.google.com/disable-on-destroy") == "false";
  }

  Writes remove(Context& context, const json::object& /*live*/) const override {
    auto intent = delete_intent(context);
    if (context.directs("disable-dependent-services")) {
      intent.mutable_http()->set_body(to_text(json::object{{"disableDependentServices", true}}));
      intent.add_risks("causes downtime: the services that depend on it are disabled too");
    }
    return Intents{std::move(intent)};
  }
};

// Only the answer to the create tells of the account, so that answer is kept in the notes.
class ServiceAgent : public Family {
 public:
  void look(Context& context, const Search& search, Look& look) const override {
    if (context.last.result == Outcome::Result::kLanded && !context.notes.contains("agent"))
      context.notes["agent"] = {{"email", text_at(finished_operation(context), "response.email")}};
    // A write follows a read, and this one shows that the project is there.
    const auto& place = search.places.front();
    if (!look.fetch(
            {"project", "https://cloudresourcemanager.googleapis.com/v3/projects/" + escape_for_url(place.project())}))
      return;
    const auto* agent = find(context.notes, "agent");
    agent ? look.found(place, object_of(agent)) : look.absent();
  }

 private:
  static json::object finished_operation(const Context& context) {
    const auto& state = context.object.state;
    const auto* poll = context.last.poll ? reading_in(state, context.last.poll->slot) : nullptr;
    const auto& answer = poll ? *poll : state.write().answer();
    return parse_or_empty(context.world.state.body(answer.reply().body()));
  }
};

}  // namespace

const Family& service_family() {
  static const EnabledService kFamily;
  return kFamily;
}

const Family& service_identity_family() {
  static const ServiceAgent kFamily;
  return kFamily;
}

}  // namespace kedge
