#include "reconcilers/data/columns.h"

#include <algorithm>
#include <map>

#include "reconcilers/schema/text.h"

namespace kedge::data {
namespace {

// BigQuery tells no two columns apart by case.
std::string column_key(const json::value& column) { return lower(text_in(&column, "name")); }

bool says_nothing(const json::value& value) {
  if (const auto* object = value.if_object())
    return std::ranges::all_of(*object, [](const auto& pair) { return says_nothing(pair.value()); });
  return value.is_null() || value == json::value("") || value == json::value(json::array());
}

std::string attribute_meaning(std::string_view attribute, const json::value* value) {
  static const std::map<std::string, std::string> kTypes = {{"int64", "integer"},   {"float64", "float"},
                                                            {"bool", "boolean"},    {"struct", "record"},
                                                            {"decimal", "numeric"}, {"bigdecimal", "bignumeric"}};
  if (!value || says_nothing(*value)) return attribute == "mode" ? "nullable" : "";
  if (attribute == "rangeElementType") return attribute_meaning("type", member(value, "type"));
  auto text = value->is_string() ? text_of(value) : canonical(*value);
  if (attribute == "scale" && text == "0") return "";
  if (attribute != "type" && attribute != "mode") return text;
  const auto alias = kTypes.find(lower(text));
  return alias == kTypes.end() ? lower(text) : alias->second;
}

// These keep people from a column's data, so only an empty value in the manifest lifts them.
bool guards_column(std::string_view attribute) { return attribute == "policyTags" || attribute == "dataPolicies"; }

void add_mentions(const json::array& columns, const std::string& prefix, Mentions& mentions) {
  for (const auto& column : columns) {
    const auto path = prefix + column_key(column);
    mentions.insert(path);
    for (const auto& pair : object_of(&column)) {
      if (pair.key() != "name" && pair.key() != "type" && pair.key() != "fields")
        mentions.insert(joined({path, ":", pair.key()}));
    }
    add_mentions(array_of(member(&column, "fields")), path + ".", mentions);
  }
}

json::array merge_level(const json::array& live, const json::array& wanted, const ColumnMerge& how,
                        const std::string& prefix);

json::value merge_column(const json::value& live, const json::value& wanted, const ColumnMerge& how,
                         const std::string& prefix) {
  const auto path = prefix + column_key(live);
  const auto is_left = [&](std::string_view attribute) {
    return attribute == "name" || attribute == "fields" || how.ignored.contains(std::string(attribute));
  };
  auto column = object_of(&live);
  for (const auto& pair : object_of(&live)) {
    const std::string_view attribute = pair.key();
    if (!is_left(attribute) && !guards_column(attribute) && !member(&wanted, attribute) &&
        how.named_before.contains(joined({path, ":", attribute})) &&
        attribute_meaning(attribute, &pair.value()) != attribute_meaning(attribute, nullptr))
      column.erase(attribute);
  }
  for (const auto& pair : object_of(&wanted)) {
    const std::string_view attribute = pair.key();
    if (!is_left(attribute) &&
        attribute_meaning(attribute, &pair.value()) != attribute_meaning(attribute, member(&live, attribute)))
      column[attribute] = pair.value();
  }
  const auto& before = array_of(member(&live, "fields"));
  auto inner = merge_level(before, array_of(member(&wanted, "fields")), how, path + ".");
  if (inner != before) column["fields"] = std::move(inner);
  return column;
}

json::array merge_level(const json::array& live, const json::array& wanted, const ColumnMerge& how,
                        const std::string& prefix) {
  std::map<std::string, const json::value*> live_by_key;
  std::map<std::string, const json::value*> wanted_by_key;
  for (const auto& column : live) live_by_key.emplace(column_key(column), &column);
  for (const auto& column : wanted) wanted_by_key.emplace(column_key(column), &column);

  json::array columns;
  std::set<std::string> placed;
  for (const auto* side : {how.reorders ? &wanted : &live, how.reorders ? &live : &wanted}) {
    for (const auto& column : *side) {
      const auto key = column_key(column);
      if (!placed.insert(key).second) continue;
      if (live_by_key.contains(key) && wanted_by_key.contains(key)) {
        columns.push_back(merge_column(*live_by_key.at(key), *wanted_by_key.at(key), how, prefix));
      } else if (wanted_by_key.contains(key) || !how.named_before.contains(prefix + key)) {
        columns.push_back(column);
      }
    }
  }
  return columns;
}

}  // namespace

Mentions mentions_in(const json::array& columns) {
  Mentions mentions;
  add_mentions(columns, "", mentions);
  return mentions;
}

std::string fault_in_columns(const json::value& columns) {
  if (!columns.is_array()) return R"(expected a list of columns, such as [{"name": "id", "type": "STRING"}])";
  std::set<std::string> seen;
  for (const auto& column : columns.get_array()) {
    const auto name = text_in(&column, "name");
    if (name.empty()) return "a column has no name";
    if (text_in(&column, "type").empty()) return "the column " + quote(name) + " has no type";
    if (!seen.insert(lower(name)).second) return "the column " + quote(name) + " is there twice";
    const auto* inner = member(&column, "fields");
    if (auto fault = inner ? fault_in_columns(*inner) : ""; !fault.empty()) return "in " + quote(name) + ": " + fault;
  }
  return {};
}

json::array merged_columns(const json::array& live, const json::array& wanted, const ColumnMerge& how) {
  return merge_level(live, wanted, how, "");
}

}  // namespace kedge::data
