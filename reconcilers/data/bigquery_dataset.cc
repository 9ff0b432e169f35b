#include <array>

#include "reconcilers/core/requests.h"
#include "reconcilers/data/families.h"
#include "reconcilers/schema/meaning.h"

namespace kedge::data {
namespace {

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

  pb::Intent finish(const Context& context, const Diff& /*diff*/, Request& patch) const override {
    // Alone among the fields, this one is cleared by 0 and not by null.
    auto* lifetime = patch.body ? patch.body->if_contains("defaultTableExpirationMs") : nullptr;
    if (lifetime && lifetime->is_null()) *lifetime = "0";
    return intent_of(context, patch);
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

const Family& bigquery_dataset_family() {
  static const Datasets kFamily;
  return kFamily;
}

}  // namespace kedge::data
