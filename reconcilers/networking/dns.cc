// Cloud DNS: the spellings of records, and what stands in the way of a delete.
#include <arpa/inet.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "reconcilers/core/requests.h"
#include "reconcilers/networking/families.h"
#include "reconcilers/schema/text.h"

namespace kedge::networking {
namespace {

// The strings of a TXT record, each in quotes. Outside quotes, a space ends one.
std::string quoted_strings(const std::string& data) {
  static const RE2 kString(R"re(\s*(?:"((?:[^"\\]|\\.)*)"|((?:[^\s"\\]|\\.)+))\s*)re");
  re2::StringPiece rest(data);
  std::string strings;
  std::string within;
  std::string bare;
  while (RE2::Consume(&rest, kString, &within, &bare)) strings += joined({"\"", within, bare, "\""});
  return rest.empty() ? strings : data;
}

// One spelling for all that mean the same.
std::string record_meaning(const std::string& type, const std::string& data) {
  static constexpr std::array kCaseless = {"CNAME", "DS", "MX", "NS", "PTR", "SRV", "SSHFP", "TLSA"};
  if (type == "TXT" || type == "SPF") return quoted_strings(data);
  if (std::array<char, sizeof(in6_addr)> bytes{};
      type == "AAAA" && inet_pton(AF_INET6, data.c_str(), bytes.data()) == 1)
    return to_hex({bytes.data(), bytes.size()});
  return std::ranges::count(kCaseless, type) > 0 ? lower(data) : data;
}

// Those of the record set itself, and those within its routing policy.
template <class Visit>
void visit_record_data(json::value& value, const Visit& visit, bool is_data = false) {
  if (is_data && value.is_string()) visit(value);
  if (auto* items = value.if_array()) {
    for (auto& item : *items) visit_record_data(item, visit, is_data);
  } else if (auto* object = value.if_object()) {
    for (auto& pair : *object) visit_record_data(pair.value(), visit, pair.key().starts_with("rrdatas"));
  }
}

class RecordSets : public Family {
 public:
  void look(Context& context, const Search& search, Look& look) const override {
    Family::look(context, search, look);
    const auto& place = search.places.front().parameters;
    if (!look.is_present() || !is_deleting(context.object.state) || place.at("id") != "NS") return;
    const auto zone = look.fetch({"zone", api_url(context.kind, call_labelled(context.kind, "zone").path(), place)});
    if (zone) look.sighting.resource["isAtApex"] = lower(text_at(*zone, "dnsName")) == lower(place.at("record"));
  }

  void prepare(const Context& context, const json::object* live, json::object& desired,
               Ownership& /*ownership*/) const override {
    if (!live) return;
    const auto& type = context.identity.parameters.at("id");
    std::map<std::string, std::string> spellings;
    json::value held = *live;
    visit_record_data(held,
                      [&](json::value& data) { spellings[record_meaning(type, text_of(&data))] = text_of(&data); });
    visit_record_data(desired["spec"], [&](json::value& data) {
      const auto known = spellings.find(record_meaning(type, text_of(&data)));
      if (known != spellings.end()) data = json::string(known->second);
    });
  }

  // An emptied policy would still count as the one that is chosen.
  void to_api(const Context& context, json::object& resource) const override {
    Family::to_api(context, resource);
    for (const auto* path : {"routingPolicy.geo", "routingPolicy.wrr", "routingPolicy.primaryBackup.backupGeoTargets",
                             "routingPolicy.primaryBackup", "routingPolicy"}) {
      if (object_of(find(resource, path)).empty()) erase(resource, path);
    }
  }

  // A zone cannot be without its own NS and SOA records. They go when it does.
  Writes remove(Context& context, const json::object& live) const override {
    if (context.identity.parameters.at("id") == "SOA" || is_true(find(live, "isAtApex"))) return Intents();
    return Family::remove(context, live);
  }
};

// A policy cannot be deleted while it applies to anything.
class DnsPolicies : public Family {
 public:
  Writes remove(Context& context, const json::object& live) const override {
    auto intents = Family::remove(context, live);
    Request detach{.method = context.kind.api().update(0), .body = json::object(), .live = &live};
    for (const auto* list : {"networks", "gkeClusters"}) {
      if (array_of(find(live, list)).empty()) continue;
      (*detach.body)[list] = json::array();
      detach.witnesses.emplace_back(list);
    }
    if (detach.witnesses.empty()) return intents;
    intents->insert(intents->begin(), intent_of(context, detach))->set_label("detach");
    return intents;
  }
};

}  // namespace

const Family& record_set_family() {
  static const RecordSets kFamily;
  return kFamily;
}

const Family& dns_policy_family() {
  static const DnsPolicies kFamily;
  return kFamily;
}

}  // namespace kedge::networking
