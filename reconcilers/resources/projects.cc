#include <algorithm>

#include "reconcilers/core/requests.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/resources/default_network.h"
#include "reconcilers/resources/families.h"

namespace kedge {
namespace {

// Its display name travels in `name`, its billing account is another service's, and Google does not say that it is
// absent.
class ProjectFamily : public Family {
 public:
  void look(Context& context, const Search& search, Look& look) const override {
    const auto& place = search.places.front();
    auto project = look.fetch({"get", api_url(context.kind, context.kind.api().get().path(), place.parameters)});
    if (!project) return search_if_denied(context, place, look);
    if (text_at(*project, "projectId").empty()) return static_cast<void>(look.unknown("the answer holds no project"));
    if (find(context.desired, "spec.billingAccountRef") && !is_tombstone(context.kind, *project)) {
      const auto billing = look.fetch({"billing", billing_url(context.kind, place)});
      if (!billing && look.is_absent()) look.unknown("Cloud Billing does not know the project");
      if (!billing) return;
      if (const auto account = text_at(*billing, "billingAccountName"); !account.empty())
        (*project)[kBillingAccount] = account;
    }
    // Compute Engine cannot be enabled without billing, and no read of it is to hold up the link.
    const bool awaits_billing = find(context.desired, "spec.billingAccountRef") && !project->contains(kBillingAccount);
    const bool is_active = !is_tombstone(context.kind, *project);
    look.found(place, std::move(*project));
    if (is_active && !awaits_billing) default_network::read(context, look);
  }

  void to_view(const Context& /*context*/, json::object& resource) const override {
    if (const auto type = text_at(resource, "parent.type"); !type.empty())
      resource["parentName"] = type + "s/" + text_at(resource, "parent.id");
  }

  void to_api(const Context& /*context*/, json::object& resource) const override {
    resource.erase(default_network::kRemains);
    const auto parent = text_at(resource, "parentName");
    if (const auto end = parent.find("s/"); end != std::string::npos)
      resource["parent"] = {{"type", parent.substr(0, end)}, {"id", parent.substr(end + 2)}};
  }

  Writes create(Context& context, const Diff& diff) const override {
    if (context.is_buried) return Family::create(context, diff);
    auto request = create_request(context, diff);
    (*request.body)["name"] = text_at(diff.resource, "name");
    auto intent = intent_of(context, request);
    default_network::oblige_create(context, intent);
    return then_billing(context, nullptr, diff, {std::move(intent)});
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    auto own = diff;
    std::erase_if(own.differences, is_billing);
    auto requests = update_requests(context, live, own);
    if (!requests) return std::unexpected(requests.error());
    const bool renames = std::ranges::count(own.differences, "name", &Difference::api_field) > 0;
    Intents intents;
    for (auto& request : *requests) {
      (*request.body)["name"] = text_at(renames ? diff.resource : live, "name");
      intents.push_back(intent_of(context, request));
    }
    return then_billing(context, &live, diff, std::move(intents));
  }

  // Updates go first, since one of them may be the link to a billing account that works.
  Intents oblige(Context& context, const json::object& live, const Diff* diff) const override {
    return diff && diff->differences.empty() ? default_network::removal(context, live) : Intents();
  }

 private:
  static constexpr std::string_view kBillingAccount = "billingAccount";

  static bool is_billing(const Difference& difference) { return difference.api_field == kBillingAccount; }

  static std::string billing_url(const Kind& kind, const Identity& identity) {
    const auto& part = kind.api().parts(0);
    return "https://" + part.host() + kind.api().base_path() + expand_url(part.name(), identity.parameters);
  }

  // Google answers 403 both for a project that does not exist and for one that the caller may not see. If a search
  // works and lacks it too, a create tells the two apart, and harms neither. One that was seen is never taken for gone.
  static void search_if_denied(const Context& context, const Identity& place, Look& look) {
    const auto denial = look.sighting;
    if (denial.result != Sighting::Result::kUnknown || denial.fault.sort != Fault::Sort::kDenied ||
        !denial.fault.message.starts_with("403 PERMISSION_DENIED") || context.object.state.findings().seen() ||
        (context.last_intent().purpose() == pb::Intent::CREATE && context.last.result == Outcome::Result::kLanded))
      return;
    const auto url = "https://" + context.kind.api().host() + "/v3/projects:search";
    const auto found = look.fetch_all("search", with_query(url, "query", "id:" + place.parameters.at("id")));
    if (look.sighting.result == Sighting::Result::kUnread) return;
    const auto is_it = [&](const json::value& item) {
      return text_in(&item, "projectId") == place.parameters.at("id");
    };
    if (found && std::ranges::none_of(array_of(find(*found, "projects")), is_it)) return look.absent();
    look.sighting.result = denial.result;
    look.sighting.fault = denial.fault;
    look.sighting.failures = denial.failures;
  }

  static Intents then_billing(const Context& context, const json::object* live, const Diff& diff, Intents intents) {
    const auto difference = std::ranges::find_if(diff.differences, is_billing);
    if (difference == diff.differences.end()) return intents;
    auto intent =
        intent_of(context, {.method = context.kind.api().parts(0).create(),
                            .body = json::object{{"billingAccountName", text_at(diff.resource, kBillingAccount)}},
                            .differences = {*difference},
                            .live = live,
                            .witnesses = {std::string(kBillingAccount)}});
    intent.mutable_http()->set_url(billing_url(context.kind, context.identity));
    intents.push_back(std::move(intent));
    return intents;
  }
};

}  // namespace

const Family& project_family() {
  static const ProjectFamily kFamily;
  return kFamily;
}

}  // namespace kedge
