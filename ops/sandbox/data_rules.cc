// BigQuery's tables, Spanner's databases and Firestore's indexes.
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "ops/sandbox/document.h"
#include "ops/sandbox/rules.h"
#include "ops/sandbox/shared_types.h"

namespace kedge::sandbox {
namespace {

constexpr std::string_view kBigQueryTables =
    "bigquery.googleapis.com/projects/{project}/datasets/{dataset}/tables/{id}";
constexpr std::string_view kSpannerInstances = "spanner.googleapis.com/projects/{project}/instances/{id}";
constexpr std::string_view kSpannerDatabases =
    "spanner.googleapis.com/projects/{project}/instances/{instance}/databases/{id}";
constexpr std::string_view kFirestoreIndexes =
    "firestore.googleapis.com/projects/{project}/databases/{database}/collectionGroups/{collectionGroup}/indexes/{id}";

// The statements that a database has run, which no read shows.
constexpr std::string_view kStatementsRun = "statementsRun";

json::array objects_at(const json::object& holder, std::string_view path) {
  json::array objects;
  if (const json::value* value = value_at(holder, path); value != nullptr && value->is_array())
    std::ranges::copy_if(value->get_array(), std::back_inserter(objects), &json::value::is_object);
  return objects;
}

// BigQuery answers with the older names of types, and gives each column a mode.
void respell_columns(json::object& holder) {
  static const std::map<std::string_view, std::string_view> kOlder = {
      {"INT64", "INTEGER"}, {"FLOAT64", "FLOAT"}, {"BOOL", "BOOLEAN"}, {"STRUCT", "RECORD"}};
  json::array columns = objects_at(holder, "fields");
  for (json::value& each : columns) {
    json::object& column = each.get_object();
    if (const auto older = kOlder.find(text_at(column, "type")); older != kOlder.end()) column["type"] = older->second;
    column.emplace("mode", "NULLABLE");
    respell_columns(column);
  }
  if (!columns.empty()) holder["fields"] = std::move(columns);
}

void complete_bigquery_table(const Subject& /*subject*/, json::object& after) {
  after["type"] = after.contains("view")                        ? "VIEW"
                  : after.contains("materializedView")          ? "MATERIALIZED_VIEW"
                  : after.contains("externalDataConfiguration") ? "EXTERNAL"
                                                                : "TABLE";
  if (after.contains("schema")) respell_columns(object_at(after, "schema"));
}

Verdict check_columns_kept(const json::array& before, const json::array& after) {
  const auto name_of = [](const json::value& column) { return text_at(column.get_object(), "name"); };
  for (const json::value& column : before) {
    const auto* kept = std::ranges::find(after, name_of(column), name_of);
    if (kept == after.end() || differ_at(column.get_object(), kept->get_object(), "type"))
      return invalid(fmt::format("the column {} is missing from the new schema, or has another type", name_of(column)));
    auto inner =
        check_columns_kept(objects_at(column.get_object(), "fields"), objects_at(kept->get_object(), "fields"));
    if (!inner) return inner;
  }
  return {};
}

Verdict check_bigquery_table(const Subject& subject, const json::object& after) {
  if (text_at(subject.before, "type") != "TABLE") return {};
  return check_columns_kept(objects_at(subject.before, "schema.fields"), objects_at(after, "schema.fields"));
}

// Of SQL it knows only the retention period, and that nothing can be created twice.
Verdict run_statements(const json::value* statements, json::object& database) {
  static const RE2 kRetention("version_retention_period = '([0-9]+[smhd])'");
  if (statements == nullptr) return {};
  if (!statements->is_array()) return invalid("the statements must be a list");
  for (const json::value& statement : statements->get_array()) {
    if (!statement.is_string()) return invalid("a statement must be text");
    const std::string text(statement.get_string());
    if (std::string period; RE2::PartialMatch(text, kRetention, &period)) database["versionRetentionPeriod"] = period;
    json::object& run = object_at(database, kStatementsRun);
    if (text.starts_with("CREATE ") && !text.contains("IF NOT EXISTS") && !run.emplace(text, true).second)
      return failed_precondition("duplicate name in schema: " + text);
  }
  return {};
}

void complete_spanner_database(const Subject& subject, json::object& after) {
  const json::object& given = subject.request.siblings;
  for (const auto* key : {"databaseDialect", "encryptionConfig"}) {
    if (given.contains(key)) copy_at(given, after, key);
  }
  std::ignore = run_statements(value_at(given, "extraStatements"), after);
}

Verdict check_spanner_database(const Subject& subject, const json::object& after) {
  const json::value* statements = value_at(subject.request.siblings, "extraStatements");
  if (statements != nullptr && text_at(after, "databaseDialect") == "POSTGRESQL")
    return invalid("a PostgreSQL database takes no extraStatements");
  json::object blank;
  return run_statements(statements, blank);
}

Verdict check_drop_protection(const Subject& subject) {
  return is_on(subject.before, "enableDropProtection") ? failed_precondition("the database is protected") : Verdict();
}

Answer update_ddl(const Subject& subject) {
  json::object after = subject.before;
  const Verdict verdict = run_statements(value_at(subject.request.body, "statements"), after);
  return verdict ? save(subject, std::move(after)) : std::unexpected(verdict.error());
}

void hide_statements(const Subject& /*subject*/, json::object& shown) { shown.erase(kStatementsRun); }

void complete_firestore_index(const Subject& /*subject*/, json::object& after) {
  json::array fields = objects_at(after, "fields");
  if (fields.empty() || text_at(fields.back().get_object(), "fieldPath") == "__name__") return;
  const bool descends = text_at(fields.back().get_object(), "order") == "DESCENDING";
  fields.push_back(json::object{{"fieldPath", "__name__"}, {"order", descends ? "DESCENDING" : "ASCENDING"}});
  after["fields"] = std::move(fields);
}

Verdict check_firestore_index(const Subject& subject, const json::object& after) {
  auto& indexes = subject.store.table(kFirestoreIndexes);
  for (const std::string& name : indexes.names(subject.name.substr(0, subject.name.rfind('/') + 1))) {
    const json::object& index = *indexes.find(name);
    if (!differ_at(index, after, "fields") && !differ_at(index, after, "queryScope"))
      return already_exists(fmt::format("{} is the same index", name));
  }
  return {};
}

}  // namespace

RuleBook data_rules() {
  RuleBook book;
  book[kBigQueryTables] = {
      .parent = std::string(kDatasets), .complete = complete_bigquery_table, .check_write = check_bigquery_table};
  book[kSpannerDatabases] = {.parent = std::string(kSpannerInstances),
                             .siblings = {"databaseDialect", "encryptionConfig", "extraStatements"},
                             .complete = complete_spanner_database,
                             .check_write = check_spanner_database,
                             .check_delete = check_drop_protection,
                             .show = hide_statements,
                             .methods = {{"ddl", update_ddl}}};
  book[kFirestoreIndexes] = {.complete = complete_firestore_index, .check_write = check_firestore_index};
  return book;
}

}  // namespace kedge::sandbox
