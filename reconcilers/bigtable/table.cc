#include <algorithm>
#include <array>

#include "reconcilers/bigtable/families.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge::bigtable {
namespace {

constexpr std::string_view kStreamRetention = "spec.changeStreamRetention";
constexpr std::string_view kBackupRetention = "spec.automatedBackupPolicy.retentionPeriod";
constexpr std::array<std::string_view, 3> kSpans = {kStreamRetention, kBackupRetention,
                                                    "spec.automatedBackupPolicy.frequency"};

// In the API's spelling, with "" for the zero that turns a feature off.
std::string respelt_span(const json::value* span) {
  const auto micros = parse_span(text_of(span));
  return !micros ? text_of(span) : *micros == 0 ? "" : span_text(*micros);
}

std::int64_t micros_in(const std::string& json_text) {
  const auto value = parse_json(json_text).value_or(json::value());
  const auto* retention = member(&value, "retentionPeriod");
  return parse_span(text_of(retention ? retention : &value)).value_or(0);
}

// All in one call, which the API carries out whole or not at all.
json::array family_modifications(const json::object& live, const json::object& wanted) {
  const auto& before = object_of(find(live, "columnFamilies"));
  const auto& after = object_of(find(wanted, "columnFamilies"));
  json::array modifications;
  for (const auto& family : after) {
    if (!before.contains(family.key()))
      modifications.push_back(json::object{{"id", family.key()}, {"create", json::object()}});
  }
  for (const auto& family : before) {
    if (!after.contains(family.key())) modifications.push_back(json::object{{"id", family.key()}, {"drop", true}});
  }
  return modifications;
}

class TableFamily : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    for (const auto path : kSpans) {
      if (const auto span = text_at(manifest, path); !span.empty() && !parse_span(span))
        problems.error(std::string(path), quote(span) + " is not a span of time such as 72h");
    }
    if (find(manifest, "spec.automatedBackupPolicy") && text_at(manifest, kBackupRetention).empty())
      problems.error(std::string(kBackupRetention), "is required: give a span such as 72h, or \"0\" for no backups");
  }

  void to_view(const Context& context, json::object& resource) const override {
    resource.emplace("deletionProtection", false);
    Family::to_view(context, resource);
    if (const auto* retention = find(resource, "changeStreamConfig.retentionPeriod"))
      resource["changeStreamRetention"] = respelt_span(retention);
    auto backups = object_of(find(resource, "automatedBackupPolicy"));
    for (const auto* key : {"retentionPeriod", "frequency"}) {
      if (auto span = respelt_span(find(backups, key)); span.empty()) {
        backups.erase(key);
      } else {
        backups[key] = span;
      }
    }
    if (!backups.empty()) resource["backups"] = std::move(backups);
  }

  void to_api(const Context& context, json::object& resource) const override {
    Family::to_api(context, resource);
    resource.erase("changeStreamConfig");
    resource.erase("automatedBackupPolicy");
    if (const auto retention = text_at(resource, "changeStreamRetention"); !retention.empty())
      resource["changeStreamConfig"] = json::object{{"retentionPeriod", retention}};
    if (auto backups = object_of(find(resource, "backups")); !backups.empty())
      resource["automatedBackupPolicy"] = std::move(backups);
  }

  void prepare(const Context& /*context*/, const json::object* /*live*/, json::object& desired,
               Ownership& /*ownership*/) const override {
    for (const auto path : kSpans) {
      if (const auto* span = find(desired, path)) put(desired, path, json::string(respelt_span(span)));
    }
    if (text_at(desired, kSpans.back()).empty()) erase(desired, kSpans.back());
  }

  void judge(const Context& /*context*/, const json::object* /*live*/, Diff& diff) const override {
    for (auto& difference : diff.differences) {
      auto& change = difference.change;
      const bool is_retention = change.path() == kStreamRetention || covers(change.path(), kBackupRetention);
      if (is_retention && micros_in(change.to()) < micros_in(change.from()))
        change.set_harm(pb::Risk::SHORTENS_RETENTION);
    }
  }

  Writes create(Context& context, const Diff& diff) const override {
    auto intent = intent_of(context, create_request(context, diff));
    json::array splits;
    for (const auto& key : array_of(find(context.desired, "spec.splitKeys")))
      splits.push_back(json::object{{"key", to_base64(text_of(&key))}});
    if (!splits.empty()) add_to_body(intent, "initialSplits", std::move(splits));
    return Intents{std::move(intent)};
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    Request modify{.method = call_labelled(context.kind, "modify"), .live = &live, .witnesses = {"columnFamilies"}};
    auto own = diff;
    own.differences.clear();
    for (const auto& difference : diff.differences)
      (covers("spec.columnFamily", difference.change.path()) ? modify.differences : own.differences)
          .push_back(difference);
    auto intents = Family::update(context, live, own);
    if (!intents || modify.differences.empty()) return intents;
    modify.body = json::object{{"modifications", family_modifications(live, in_api_form(context, diff.resource))}};
    // A protected table loses no family, so protection is lifted before that and put on after it.
    const bool is_protected = text_at(live, "deletionProtection") == "PROTECTED";
    intents->insert(is_protected ? intents->end() : intents->begin(), intent_of(context, modify));
    return intents;
  }

  Writes remove(Context& context, const json::object& live) const override {
    if (text_at(live, "deletionProtection") != "PROTECTED") return Family::remove(context, live);
    return std::unexpected(Obstacle{reason::kDeleteFailed,
                                    "The table is protected. To delete it, delete this object with --abandon, apply it "
                                    "with deletionProtection: UNPROTECTED, and delete it again"});
  }
};

}  // namespace

const Family& table_family() {
  static const TableFamily kFamily;
  return kFamily;
}

}  // namespace kedge::bigtable
