#include "reconcilers/resources/default_network.h"

#include <fmt/core.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "reconcilers/core/fold.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/core/witness.h"

namespace kedge::default_network {
namespace {

constexpr std::string_view kRemoval = "remove the default network";
constexpr std::string_view kRemovalByHand =
    "remove the default network by hand, since it may be in use, or drop the annotation auto-create-network";

constexpr std::int64_t kClockSkewMs = 300'000;
constexpr std::int64_t kLongestUnusedMs = 3'600'000;
constexpr std::int64_t kNetworkShowsMs = 60'000;  // after Compute Engine has been enabled
constexpr std::int64_t kStepRetryMs = 120'000;
constexpr std::uint32_t kMostStepRetries = 2;

// Among the `parts` of the kind's file.
enum Part { kService = 1, kFirewall = 2, kNetwork = 3 };

constexpr std::string_view kComputeService = "compute.googleapis.com";
constexpr std::string_view kEnableLabel = "enable Compute Engine";
constexpr std::string_view kFirewallLabel = "delete a default firewall rule";
constexpr std::string_view kNetworkLabel = "delete the default network";

bool is_unwanted(const Context& context) {
  return context.object.annotation("cnrm.cloud.google.com/auto-create-network") == "false";
}

// 0 if the resource does not say.
std::int64_t made_ms(const json::object& resource, std::string_view field) {
  using google::protobuf::util::TimeUtil;
  google::protobuf::Timestamp time;
  return TimeUtil::FromString(text_at(resource, field), &time) ? TimeUtil::TimestampToMilliseconds(time) : 0;
}

// A create that got no answer did not make a project that is older than the object.
bool is_owed(const Context& context, const json::object& project) {
  return (context.obligations.contains(kRemoval) || context.obligations.contains(kRemovalByHand)) &&
         is_unwanted(context) && made_ms(project, "createTime") >= context.object.state.created_ms() - kClockSkewMs;
}

Parameters part_parameters(const Context& context, Part part, std::string_view id) {
  Parameters parameters = {{"project", context.identity.parameters.at("id")}, {"id", std::string(id)}};
  const auto name = expand(context.kind.api().parts(part).name(), parameters);
  parameters["collection"] = name.substr(0, name.rfind('/'));
  parameters["name"] = name;
  return parameters;
}

std::string part_url(const Context& context, Part part, std::string_view path, std::string_view id) {
  const auto& api = context.kind.api().parts(part);
  return "https://" + api.host() + api.base_path() + expand_url(path, part_parameters(context, part, id));
}

// The engine follows only the operations of a kind's own service. This gives the error with which that of the last
// step ended, empty if none. Without a value, the look has ended.
std::optional<json::object> error_of_step(const Context& context, Look& look) {
  const auto& label = context.last_intent().label();
  if (context.last.result != Outcome::Result::kLanded ||
      (label != kEnableLabel && label != kFirewallLabel && label != kNetworkLabel))
    return json::object();
  const auto body_of = [&](const pb::Reading& reading) {
    return parse_or_empty(context.world.state.body(reading.reply().body()));
  };
  auto operation = body_of(context.object.state.write().answer());
  const auto is_done = [&] { return is_true(find(operation, "done")) || text_at(operation, "status") == "DONE"; };
  if (const auto name = text_at(operation, "name"); !name.empty() && !is_done()) {
    const auto& service = context.kind.api().parts(kService);
    const auto url = label == kEnableLabel
                         ? "https://" + service.host() + service.base_path() + expand_url("{name}", {{"name", name}})
                         : part_url(context, kNetwork, "projects/{project}/global/operations/{id}", name);
    // A look takes no body that has an error in it, so the reading itself is used.
    if (!look.fetch({"step", url})) {
      if (look.is_absent()) return json::object();
      if (look.sighting.result == Sighting::Result::kUnread) return std::nullopt;
    }
    const auto& reading = *reading_in(context.object.state, "step");
    if (!is_success(reading.reply())) return std::nullopt;
    operation = body_of(reading);
    if (!is_done()) {
      look.wait({reason::kUpdating, "Waiting for the call to " + label, false});
      return std::nullopt;
    }
  }
  return object_of(find(operation, "error"));
}

// To the engine a failed step has landed, so more tries than these would pass for a loop, and hide the error.
bool may_try_again(const Context& context, const Look& look) {
  const auto& write = context.object.state.write();
  return context.asked_seq > write.seq() ||
         (write.intent().repeats() < kMostStepRetries && look.sighting.began_ms >= write.time_ms() + kStepRetryMs);
}

bool has_an_object(const Context& context) {
  const auto name = part_parameters(context, kNetwork, "default").at("name");
  return !context.world.state.linked(Link::kClaims, context.kind.api().parts(kNetwork).host() + "/" + name).empty();
}

// Nothing if a read is missing. An empty object if the network is yet to show.
std::optional<json::object> remains_of(const Context& context, Look& look) {
  const auto service = look.fetch({"compute", part_url(context, kService, "{name}", kComputeService)});
  if (!service && !look.is_absent()) return std::nullopt;
  if (!service || text_at(*service, "state") != "ENABLED") return json::object{{"isDisabled", true}};

  const auto network = look.fetch({"network", part_url(context, kNetwork, "{name}", "default")});
  if (!network && !look.is_absent()) return std::nullopt;
  if (!network) {
    const bool is_early = context.last_intent().label() != kNetworkLabel &&
                          look.sighting.began_ms < context.last.time_ms + kNetworkShowsMs;
    return is_early ? json::object() : json::object{{"isGone", true}};
  }

  const auto listing = look.fetch_all("firewalls", part_url(context, kFirewall, "{collection}", "-"));
  if (look.is_absent()) look.unknown("the project's firewall rules cannot be listed");
  if (!listing) return std::nullopt;
  bool may_be_used = !is_true(find(*network, "autoCreateSubnetworks")) || has_an_object(context) ||
                     made_ms(*network, "creationTimestamp") < look.sighting.began_ms - kLongestUnusedMs;
  Paths rules;
  for (const auto& rule : array_of(find(*listing, "items"))) {
    if (!text_in(&rule, "network").ends_with("/global/networks/default")) continue;
    const auto name = text_in(&rule, "name");
    may_be_used |= !name.starts_with("default-allow-");
    rules.insert(name);
  }
  if (may_be_used) return json::object{{"mayBeUsed", true}};
  return json::object{{"firewalls", json::array(rules.begin(), rules.end())}};
}

pb::Intent step_for(const Context& context, const json::object& project, Part part, std::string_view id,
                    std::string_view label) {
  const auto& api = context.kind.api().parts(part);
  auto method = part == kService ? api.create() : api.delete_();
  method.set_label(std::string(label));
  method.set_synchronous(true);
  method.set_repeatable(true);
  auto intent = intent_of(context, {.method = method,
                                    .parameters = part_parameters(context, part, id),
                                    .live = &project,
                                    .witnesses = {std::string(kRemains)}});
  auto& url = *intent.mutable_http()->mutable_url();
  url.replace(0, url.find('?'), part_url(context, part, method.path(), id));
  return intent;
}

}  // namespace

void oblige_create(const Context& context, pb::Intent& create) {
  if (is_unwanted(context)) create.add_obliges(std::string(kRemoval));
}

void read(const Context& context, Look& look) {
  auto& project = look.sighting.resource;
  if (is_deleting(context.object.state) || !is_owed(context, project)) return;
  const auto error = error_of_step(context, look);
  auto remains = error ? remains_of(context, look) : std::nullopt;
  if (!remains) return;
  look.sighting.result = Sighting::Result::kPresent;
  project[kRemains] = std::move(*remains);
  const auto& step = context.last_intent();
  if (error->empty() || witness_of(context.kind, step, project) != step.witness() || may_try_again(context, look))
    return;
  look.wait({reason::kUpdateFailed, fmt::format("Cannot {}: {}", step.label(), fault_of_operation(*error, 0).message)});
}

Intents removal(Context& context, const json::object& project) {
  const auto& remains = object_of(find(project, kRemains));
  if (!is_owed(context, project) || remains.contains("isGone")) {
    context.obligations.clear();
    return {};
  }
  // Once it has been left to a person, it stays so.
  if (remains.contains("mayBeUsed") || context.obligations.contains(kRemovalByHand)) {
    context.obligations = {std::string(kRemovalByHand)};
    return {};
  }
  if (remains.contains("isDisabled")) return {step_for(context, project, kService, kComputeService, kEnableLabel)};
  if (!remains.contains("firewalls")) return {};
  Intents intents;
  for (const auto& rule : array_of(find(remains, "firewalls")))
    intents.push_back(step_for(context, project, kFirewall, text_of(&rule), kFirewallLabel));
  intents.push_back(step_for(context, project, kNetwork, "default", kNetworkLabel));
  return intents;
}

}  // namespace kedge::default_network
