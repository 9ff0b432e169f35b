#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reconcilers/core/requests.h"
#include "reconcilers/data/columns.h"
#include "reconcilers/data/families.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge::data {
namespace {

constexpr std::string_view kTableSchema = "spec.schema";
constexpr std::string_view kExternalSchema = "spec.externalDataConfiguration.schema";
constexpr std::string_view kExternalConnection = "externalDataConfiguration.connectionId";
// Among the remembered values: the Mentions that manifests have made.
constexpr std::string_view kSchemaMentions = "spec.schema as named";
// A table has each of these from its create, or never.
constexpr std::array<std::string_view, 5> kTableForms = {"externalDataConfiguration", "materializedView",
                                                         "rangePartitioning", "timePartitioning", "view"};

json::array columns_in(const std::string& text) {
  const auto columns = parse_json(text).value_or(json::value());
  return array_of(&columns);
}

bool stores_rows(const json::object& table) {
  return !table.contains("view") && !table.contains("materializedView") && !table.contains("externalDataConfiguration");
}

template <class Visit>
void visit_foreign_keys(json::object& table, Visit visit) {
  if (array_of(find(table, "tableConstraints.foreignKeys")).empty()) return;
  for (auto& key : table["tableConstraints"].get_object()["foreignKeys"].get_array()) {
    if (key.is_object()) visit(key.get_object());
  }
}

// Each is "PROJECT.LOCATION.ID" or the connection's name, and BigQuery answers in a spelling of its own.
bool is_same_connection(const std::string& ours, const std::string& theirs, ProjectNumbers& numbers) {
  const auto as_name = [](const std::string& text) {
    const auto parts = split(text, '.');
    if (text.contains('/') || parts.size() != 3) return lower(text);
    return lower(fmt::format("projects/{}/locations/{}/connections/{}", parts[0], parts[1], parts[2]));
  };
  return numbers.same_name(as_name(ours), as_name(theirs));
}

ColumnMerge merge_for(const json::object& live, const Ownership& ownership) {
  // The columns of a file are told by their places.
  ColumnMerge how{.reorders = live.contains("externalDataConfiguration")};
  const auto named = ownership.values.find(kSchemaMentions);
  if (named != ownership.values.end() && !ownership.keep_on_remove && ownership.owned.contains(kTableSchema)) {
    for (const auto& mention : columns_in(named->second)) how.named_before.insert(text_of(&mention));
  }
  for (const auto& path : ownership.ignored) {
    if (path.starts_with("spec.schema.fields.")) how.ignored.insert(path.substr(path.rfind('.') + 1));
  }
  return how;
}

// What a write takes away stays among the mentions until a read shows it gone.
void judge_schema(const Context& context, const json::object* live, Diff& diff) {
  auto named = mentions_in(columns_in(text_at(context.desired, kTableSchema)));
  for (auto& difference : diff.differences) {
    if (!live || difference.change.path() != kTableSchema) continue;
    const auto kept = mentions_in(columns_in(text_at(diff.resource, "schema")));
    std::vector<std::string> dropped;
    for (const auto& mention : mentions_in(columns_in(text_at(*live, "schema")))) {
      if (kept.contains(mention)) continue;
      named.insert(mention);
      if (!mention.contains(':')) dropped.push_back(mention);
    }
    if (dropped.empty() || !stores_rows(*live)) continue;
    difference.change.set_harm(pb::Risk::DESTROYS_DATA);
    difference.refusal = fmt::format(
        "no longer has {}, and kedge never drops a column with its data; put it back, or "
        "drop it yourself with ALTER TABLE",
        fmt::join(dropped, ", "));
  }
  if (!named.empty()) diff.values[std::string(kSchemaMentions)] = to_text(json::array(named.begin(), named.end()));
}

// No expiry at all is the latest.
bool expires_sooner(const pb::Change& change) {
  const auto from = parse_integer(change.from()).value_or(0);
  const auto to = parse_integer(change.to()).value_or(0);
  return to > 0 && (from == 0 || to < from);
}

class BigQueryTableFamily : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    for (const auto path : {kTableSchema, kExternalSchema}) {
      const auto columns = parse_json(text_at(manifest, path));
      if (auto fault = columns ? fault_in_columns(*columns) : ""; !fault.empty())
        problems.error(std::string(path), std::move(fault));
    }
    if (!text_at(manifest, kTableSchema).empty() && !text_at(manifest, kExternalSchema).empty())
      problems.error(std::string(kExternalSchema), "cannot go with spec.schema: give the columns once");
  }

  // BigQuery keeps an external table's columns where it keeps any other's.
  void rewrite(json::object& spec) const override {
    if (const auto columns = text_at(spec, "externalDataConfiguration.schema"); !columns.empty())
      spec["schema"] = columns;
    if (text_at(spec, "schema").empty()) spec.erase("schema");
  }

  void to_view(const Context& /*context*/, json::object& resource) const override {
    resource["schema"] = canonical(array_of(find(resource, "schema.fields")));
    if (const auto key = text_at(resource, "encryptionConfiguration.kmsKeyName"); !key.empty())
      resource["encryptionConfiguration"].get_object()["kmsKeyName"] = key.substr(0, key.find("/cryptoKeyVersions/"));
    visit_foreign_keys(resource, [](json::object& key) {
      auto pairs = array_of(find(key, "columnReferences"));
      if (pairs.empty()) return;
      key["columnReferences"] = pairs.front();
      pairs.erase(pairs.begin());
      if (!pairs.empty()) key["furtherColumnReferences"] = std::move(pairs);
    });
  }

  void to_api(const Context& /*context*/, json::object& resource) const override {
    auto columns = columns_in(text_at(resource, "schema"));
    resource.erase("schema");
    if (!columns.empty()) resource["schema"] = json::object{{"fields", std::move(columns)}};
    if (array_of(find(resource, "clustering.fields")).empty()) resource.erase("clustering");
    visit_foreign_keys(resource, [](json::object& key) {
      auto pairs = array_of(find(key, "furtherColumnReferences"));
      if (const auto* first = find(key, "columnReferences")) pairs.insert(pairs.begin(), *first);
      key.erase("furtherColumnReferences");
      key["columnReferences"] = std::move(pairs);
    });
  }

  void prepare(const Context& context, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    if (!live) return;
    if (const auto wanted = text_at(desired, kTableSchema); !wanted.empty()) {
      const auto columns =
          merged_columns(columns_in(text_at(*live, "schema")), columns_in(wanted), merge_for(*live, ownership));
      put(desired, kTableSchema, json::string(canonical(columns)));
    }
    const auto path = joined({"spec.", kExternalConnection});
    const auto connection = text_at(*live, kExternalConnection);
    if (const auto wanted = text_at(desired, path);
        !wanted.empty() && !connection.empty() && is_same_connection(wanted, connection, context.numbers))
      put(desired, path, json::string(connection));
  }

  void judge(const Context& context, const json::object* live, Diff& diff) const override {
    judge_schema(context, live, diff);
    if (!live) return;
    for (auto& difference : diff.differences) {
      auto& change = difference.change;
      const bool is_expiry =
          change.path() == "spec.expirationTime" || change.path() == "spec.timePartitioning.expirationMs";
      if (is_expiry && !expires_sooner(change)) change.set_harm(pb::Risk::NO_HARM);
      for (const auto form : kTableForms) {
        if (covers(form, difference.api_field) && live->contains(form) != diff.resource.contains(form)) {
          difference.refusal = fmt::format("cannot change: the table was made {} {}; kedge never deletes and recreates",
                                           live->contains(form) ? "with" : "without", form);
        }
      }
    }
  }

  // A view gets its columns from its query, and only an update can describe them.
  Writes create(Context& context, const Diff& diff) const override {
    auto request = create_request(context, diff);
    if (request.body->contains("view")) request.body->erase("schema");
    return Intents{intent_of(context, request)};
  }

  // BigQuery checks a view or a source as it is sent, so one that changes is sent whole.
  pb::Intent finish(const Context& context, const Diff& diff, Request& request) const override {
    auto wanted = in_api_form(context, diff.resource);
    // It mirrors the table's own field of that name, whose change it would contradict.
    erase(wanted, "timePartitioning.requirePartitionFilter");
    for (auto& pair : *request.body) {
      if (pair.key() != "labels") add_missing(pair.value(), find(wanted, pair.key()));
    }
    return intent_of(context, request);
  }
};

}  // namespace

const Family& bigquery_table_family() {
  static const BigQueryTableFamily kFamily;
  return kFamily;
}

}  // namespace kedge::data
