// Google's Discovery documents, which KEDGE_DISCOVERY_DIR holds under names such as pubsub.v1.json.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/text.h"
#include "tests/reconcilers/catalog/evidence.h"

namespace kedge {

inline std::string discovery_folder() {
  const char* folder = std::getenv("KEDGE_DISCOVERY_DIR");
  return folder ? folder : "";
}

inline std::set<std::string> names_in(const json::value* array) {
  std::set<std::string> names;
  for (const auto& name : array_of(array)) names.insert(text_of(&name));
  return names;
}

// Without the location that it may hold.
inline std::string global_host(std::string host) {
  RE2::GlobalReplace(&host, R"(^[^.]*-|\.[^.]+\.rep\b)", "");
  return host;
}

class Service {
 public:
  // The one that has this path, which starts with a slash. Null if there is no readable document for it.
  static const Service* at(std::string host, const std::string& path) {
    static std::map<std::string, Service> services;
    host = global_host(host);
    std::string version;
    RE2::PartialMatch(path, R"(/(v\d\w*|beta|alpha)/)", &version);
    const auto [entry, is_new] = services.try_emplace(split(host, '.').front() + "." + version + ".json");
    auto& service = entry->second;
    if (is_new) {
      service.document_ = parse_object(text_of_file(discovery_folder() + "/" + entry->first)).value_or(json::object());
      service.add_newer_fields();
      service.index(service.document_);
    }
    return text_at(service.document_, "rootUrl") == "https://" + host + "/" ? &service : nullptr;
  }

  // Of those that fit a path without a query, the one with the fewest parameters. Null if none does.
  const json::object* method(const std::string& verb, const std::string& path) const {
    const auto segments = split(verb + path, '/');
    const json::object* best = nullptr;
    std::ptrdiff_t most = -1;
    for (const auto& [pattern, method] : methods_) {
      if (!std::ranges::equal(pattern, segments, fits)) continue;
      const auto literals = std::ranges::count_if(pattern, [](const auto& part) { return !part.starts_with('{'); });
      if (literals > most) best = method;
      most = std::max(most, literals);
    }
    return best;
  }

  const json::object& resolved(const json::value* schema) const {
    const auto name = text_of(member(schema, "$ref"));
    return object_of(name.empty() ? schema : member(find(document_, "schemas"), name));
  }

  // By a dotted path; "" is the schema itself. Empty if there is none.
  const json::object& property(const json::object& schema, std::string_view path) const {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): every schema lives in the document.
    if (path.empty()) return schema;
    const auto dot = path.find('.');
    const auto* own = member(find(schema, "properties"), path.substr(0, dot));
    const auto& inner = resolved(own ? own : find(schema, "additionalProperties"));
    return dot == std::string_view::npos ? inner : property(inner, path.substr(dot + 1));
  }

  // A query parameter of the method, or one that all methods take. Empty if there is none.
  const json::object& parameter(const json::object& method, std::string_view name) const {
    const auto* own = member(find(method, "parameters"), name);
    return object_of(text_of(member(own, "location")) == "query" ? own : member(find(document_, "parameters"), name));
  }

  const json::object& schemas() const { return object_of(find(document_, "schemas")); }

 private:
  // A parameter takes a segment up to its ":verb".
  static bool fits(const std::string& pattern, const std::string& segment) {
    if (!pattern.starts_with('{')) return pattern == segment;
    return !segment.empty() &&
           pattern.substr(pattern.find('}') + 1) == segment.substr(std::min(segment.find(':'), segment.size()));
  }

  // What Google's protos have (google/bigtable/admin/v2/table.proto), and its document of March 2026 does not yet.
  void add_newer_fields() {
    const std::string policy = "schemas.AutomatedBackupPolicy.properties";
    if (text_at(document_, "name") != "bigtableadmin" || find(document_, policy + ".locations")) return;
    put(document_, split(policy + ".locations", '.'), *parse_json(R"({"type": "array", "items": {"type": "string"}})"));
  }

  void index(const json::object& resource) {
    for (const auto& pair : object_of(find(resource, "methods"))) {
      const auto& method = pair.value().get_object();
      const auto path =
          text_at(document_, "servicePath") + text_at(method, method.contains("flatPath") ? "flatPath" : "path");
      const auto line = text_at(method, "httpMethod") + "/" + path;
      methods_.emplace_back(split(line, '/'), &method);
      // The last parameter of a tag binding's name takes three segments.
      if (text_at(method, "parameters.name.pattern").ends_with("/.*$"))
        methods_.emplace_back(split(line + "/{a}/{b}", '/'), &method);
    }
    for (const auto& pair : object_of(find(resource, "resources"))) index(pair.value().get_object());
  }

  json::object document_;
  std::vector<std::pair<std::vector<std::string>, const json::object*>> methods_;  // the verb, then the path
};

}  // namespace kedge
