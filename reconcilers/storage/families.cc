// The kinds that need only a few lines: service accounts, keys and datasets.
#include "reconcilers/storage/families.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <array>

#include "reconcilers/core/fold.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

class ServiceAccounts : public Family {
 public:
  // For a while some of IAM's servers know a new account and some do not, and those answer 403 as well as 404.
  void look(Context& context, const Search& search, Look& look) const override {
    Family::look(context, search, look);
    const auto& create = context.last_intent();
    const auto trusted_ms = context.last.time_ms + (std::int64_t{1000} * context.kind.api().stale_read_seconds());
    if (context.last.result != Outcome::Result::kLanded || create.purpose() != pb::Intent::CREATE ||
        look.sighting.began_ms >= trusted_ms) {
      return;
    }
    const bool is_denied =
        look.sighting.result == Sighting::Result::kUnknown && look.sighting.fault.sort == Fault::Sort::kDenied;
    if (is_denied || (look.is_absent() && context.object.state.findings().shown_write() >= create.number())) {
      look.wait({reason::kUpdating, "The new account is not yet known everywhere", false});
    }
  }
};

class CryptoKeys : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    const auto purpose = text_at(manifest, "spec.purpose");
    if (!text_at(manifest, "spec.rotationPeriod").empty() && !purpose.empty() && purpose != "ENCRYPT_DECRYPT") {
      problems.error("spec.rotationPeriod", "only a key for ENCRYPT_DECRYPT rotates by itself; leave it out");
    }
  }

  Writes create(Context& context, const Diff& diff) const override {
    auto request = create_request(context, diff);
    schedule(context, request);
    return Intents{intent_of(context, request)};
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    auto requests = update_requests(context, live, diff);
    if (!requests) return std::unexpected(requests.error());
    auto& patch = requests->front();
    if (std::ranges::count(patch.mask, "rotationPeriod") > 0) {
      patch.mask.emplace_back("nextRotationTime");
      schedule(context, patch);
    }
    return Intents{intent_of(context, patch)};
  }

 private:
  // The API takes no period without the time of the first rotation, which a manifest cannot give.
  static void schedule(const Context& context, Request& request) {
    using google::protobuf::util::TimeUtil;
    if (!request.body) return;
    google::protobuf::Duration period;
    if (TimeUtil::FromString(text_at(*request.body, "rotationPeriod"), &period) && period.seconds() > 0) {
      const auto first = TimeUtil::SecondsToTimestamp((read_time_ms(context) / 1000) + period.seconds());
      (*request.body)["nextRotationTime"] = TimeUtil::ToString(first);
    } else {
      request.body->erase("rotationPeriod");
    }
  }
};

class Datasets : public Family {
 public:
  void rewrite(json::object& spec) const override {
    // A dataset must have an owner, so Config Connector takes an empty list for none.
    if (array_of(find(spec, "access")).empty()) spec.erase("access");
    respell_access(spec);
  }

  void to_view(const Context& /*context*/, json::object& resource) const override { respell_access(resource); }

  // A manifest says "never" with 0, which the API takes for too short a life.
  void to_api(const Context& context, json::object& resource) const override {
    for (const auto* name : {"defaultTableExpirationMs", "defaultPartitionExpirationMs"}) {
      if (is_zero(*find_api_field(context.kind.api().fields(), name), find(resource, name))) resource.erase(name);
    }
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    auto requests = update_requests(context, live, diff);
    if (!requests) return std::unexpected(requests.error());
    auto& patch = requests->front();
    // Alone among the fields, this one is cleared by 0 and not by null.
    auto* lifetime = patch.body ? patch.body->if_contains("defaultTableExpirationMs") : nullptr;
    if (lifetime && lifetime->is_null()) *lifetime = "0";
    return Intents{intent_of(context, patch)};
  }

 private:
  using Spelling = std::pair<std::string_view, std::string_view>;

  // BigQuery stores a role or a member in its older form where it has one.
  static void respell_access(json::object& dataset) {
    static constexpr std::array kRoles = {Spelling{"roles/bigquery.dataOwner", "OWNER"},
                                          Spelling{"roles/bigquery.dataEditor", "WRITER"},
                                          Spelling{"roles/bigquery.dataViewer", "READER"}};
    static constexpr std::array kMembers = {Spelling{"user:", "userByEmail"},
                                            Spelling{"serviceAccount:", "userByEmail"},
                                            Spelling{"group:", "groupByEmail"}, Spelling{"domain:", "domain"}};
    auto* access = dataset.if_contains("access");
    if (!access || !access->is_array()) return;
    for (auto& item : access->get_array()) {
      auto* entry = item.if_object();
      if (!entry) continue;
      for (const auto& [role, older] : kRoles) {
        if (text_at(*entry, "role") == role) (*entry)["role"] = older;
      }
      const auto principal = text_at(*entry, "iamMember");
      for (const auto& [prefix, field] : kMembers) {
        if (principal.starts_with(prefix) && entry->emplace(field, principal.substr(prefix.size())).second) {
          entry->erase("iamMember");
        }
      }
      if (principal == "allAuthenticatedUsers" && entry->emplace("specialGroup", principal).second) {
        entry->erase("iamMember");
      }
    }
  }
};

}  // namespace

std::int64_t read_time_ms(const Context& context) {
  const auto* reading = reading_in(context.object.state, "get");
  return reading ? reading->time_ms() : context.object.state.applied_ms();
}

const Family* storage_family(std::string_view code) {
  static const ServiceAccounts kServiceAccounts;
  static const CryptoKeys kCryptoKeys;
  static const Datasets kDatasets;
  if (code == "service-account") return &kServiceAccounts;
  if (code == "crypto-key") return &kCryptoKeys;
  if (code == "dataset") return &kDatasets;
  if (code == "bucket") return &bucket_family();
  if (code == "secret") return &secret_family();
  return code == "secret-version" ? &secret_version_family() : nullptr;
}

}  // namespace kedge
