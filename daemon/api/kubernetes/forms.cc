#include "daemon/api/kubernetes/forms.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "daemon/api/kubernetes/managers.h"
#include "daemon/api/kubernetes/statuses.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/export/kind_crd.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/text.h"

namespace kedge::kubernetes {
namespace {

struct Column : Crd::Column {
  bool is_wide = false;
};

// Those with no path are worked out in `cell`.
std::vector<Column> table_columns(const Resource& resource) {
  const Column age = {{"Age", "date", ".metadata.creationTimestamp"}};
  std::vector<Column> columns(1, {{"Name", "string", ".metadata.name"}, resource.is_event()});
  if (resource.is_event()) {
    columns.insert(columns.begin(), {{{"Last Seen", "date", ".lastTimestamp"}},
                                     {{"Type", "string", ".type"}},
                                     {{"Reason", "string", ".reason"}},
                                     {{"Object", "string"}},
                                     {{"Message", "string", ".message"}}});
  } else if (resource.definition) {
    for (auto& column : columns_of(*resource.definition)) columns.push_back({std::move(column)});
    columns.push_back({{"Resource", "string", "", "Its name in the cloud."}, true});
    columns.push_back({{"Message", "string", ".status.conditions[?(@.type=='Ready')].message"}, true});
  } else if (resource.kind == kSecretKind) {
    columns.insert(columns.end(), {{{"Type", "string", ".type"}}, {{"Data", "integer"}}, age});
  } else if (resource.kind == kNamespaceKind) {
    columns.insert(columns.end(), {{{"Status", "string", ".status.phase"}}, age});
  } else {
    columns.insert(columns.end(), {{{"Project-ID", "string", ".spec.projectID"}}, age});
  }
  return columns;
}

// A column's path is dotted, or picks a condition by its type.
std::string text_along(const json::object& view, const std::string& json_path) {
  static const RE2 kCondition(R"(\.status\.conditions\[\?\(@\.type=='(\w+)'\)\]\.(\w+))");
  std::string type;
  std::string field;
  if (!RE2::FullMatch(json_path, kCondition, &type, &field)) return text_at(view, json_path.substr(1));
  for (const auto& condition : array_of(find(view, "status.conditions"))) {
    if (text_in(&condition, "type") == type) return text_in(&condition, field);
  }
  return {};
}

json::value cell(const Column& column, const json::object& view, const std::string& resource_name,
                 std::int64_t now_ms) {
  if (column.name == "Data") return object_of(find(view, "data")).size();
  if (column.name == "Resource") return json::string(resource_name);
  if (column.name == "Object")
    return json::string(lower(text_at(view, "involvedObject.kind")) + "/" + text_at(view, "involvedObject.name"));
  const auto text = text_along(view, column.json_path);
  return json::string(column.type == "date" ? age_text(text, now_ms) : printable(text));
}

// The version of Table that is asked for, "" for plain JSON, or nothing if the client takes neither.
std::optional<std::string> negotiate(std::string_view accept) {
  static const RE2 kTableVersion(R"(;\s*v=(v1(?:beta1)?)\b)");
  for (const auto& type : split(accept, ',')) {
    if (type.contains("protobuf") || type.contains("cbor")) continue;
    if (!type.contains("as=")) return std::string();
    if (std::string version; type.contains("as=Table") && RE2::PartialMatch(type, kTableVersion, &version))
      return version;
  }
  return accept.empty() ? std::optional<std::string>("") : std::nullopt;
}

}  // namespace

std::expected<Form, HttpResponse> Form::of(const Resource& resource, const ApiRequest& request) {
  const auto table_version = negotiate(header(request.headers, "Accept"));
  if (!table_version) return std::unexpected(failure(406, "NotAcceptable", "kedge gives objects or a Table, in JSON"));
  Form form{resource, *table_version, request.parameter("includeObject"),
            header(request.headers, "User-Agent").contains("kubernetes/")};
  if (form.include_object.empty()) form.include_object = "Metadata";
  if (form.include_object != "None" && form.include_object != "Metadata" && form.include_object != "Object")
    return std::unexpected(bad_request("includeObject must be None, Metadata or Object"));
  return form;
}

json::object Form::view(const Object& object) const {
  auto view = object_view(object);
  view["apiVersion"] = resource.api_version();
  show_managers(object.state, view);
  if (encodes_secrets && resource.kind == kSecretKind) {
    for (auto& pair : view["data"].as_object()) pair.value() = json::string(to_base64(kSensitive));
  }
  return view;
}

json::object Form::item(json::object view, const std::string& resource_name, std::int64_t now_ms) const {
  if (table_version.empty()) return view;
  json::object row;
  auto& cells = row["cells"].emplace_array();
  for (const auto& column : table_columns(resource)) cells.push_back(cell(column, view, resource_name, now_ms));
  if (include_object == "Metadata") {
    row["object"] = {{"kind", "PartialObjectMetadata"},
                     {"apiVersion", fmt::format("meta.k8s.io/{}", table_version)},
                     {"metadata", std::move(view["metadata"])}};
  } else if (include_object == "Object") {
    row["object"] = std::move(view);
  }
  return row;
}

json::object Form::list(json::array items, json::object metadata) const {
  const bool is_table = !table_version.empty();
  json::object list = {{"apiVersion", is_table ? fmt::format("meta.k8s.io/{}", table_version) : resource.api_version()},
                       {"kind", is_table ? std::string("Table") : resource.kind + "List"}};
  list["metadata"] = std::move(metadata);
  list[is_table ? "rows" : "items"] = std::move(items);
  if (!is_table) return list;
  auto& definitions = list["columnDefinitions"].emplace_array();
  for (const auto& column : table_columns(resource)) {
    definitions.push_back(json::object{{"name", column.name},
                                       {"type", column.type},
                                       {"format", column.name == "Name" ? "name" : ""},
                                       {"description", column.description},
                                       {"priority", column.is_wide ? 1 : 0}});
  }
  return list;
}

json::object Form::single(json::object item, std::uint64_t version) const {
  if (table_version.empty()) return item;
  json::array rows;
  rows.push_back(std::move(item));
  return list(std::move(rows), {{"resourceVersion", std::to_string(version)}});
}

std::string Form::signature() const {
  return fmt::format("{} {} {} {} {}", resource.api_version(), resource.kind, table_version, include_object,
                     encodes_secrets && resource.kind == kSecretKind);
}

}  // namespace kedge::kubernetes
