#include "daemon/api/kubernetes/openapi.h"

#include <fmt/format.h>
#include <google/protobuf/unknown_field_set.h>

#include <map>

#include "daemon/api/kubernetes/patches.h"
#include "daemon/api/kubernetes/resources.h"
#include "daemon/engine/version.h"
#include "reconcilers/schema/export/kind_crd.h"
#include "reconcilers/schema/export/texts.h"
#include "reconcilers/schema/model/conventions.h"
#include "reconcilers/schema/text.h"

namespace kedge::kubernetes {
namespace {

using enum Schema::Type;

Schema text(std::string description) { return Schema::of(kString, std::move(description)); }

Schema text_map(std::string description) {
  auto map = Schema::map_of(Schema::of(kString));
  map.description = std::move(description);
  return map;
}

Schema local_schema(const Resource& resource) {
  auto object = object_schema({}, std::nullopt);
  auto& fields = object.properties;
  fields.erase("spec");
  if (resource.kind == kSecretKind) {
    object.description = "Values that other objects refer to. They go into the vault, and cannot be read back.";
    fields["data"] = text_map("The values, in base64.");
    fields["stringData"] = text_map("The values, as plain text.");
    fields["type"] = text("It is kept, and has no effect.");
    fields["immutable"] = Schema::of(kBoolean, "Whether a change of the values is refused.");
  } else if (resource.kind == kNamespaceKind) {
    object.description = "Its annotations hold for the objects in it. An object's namespace need not have one.";
    (fields["status"] = Schema::of(kObject)).properties["phase"] = text("Active or Terminating.");
  } else if (resource.kind == kProviderConfigKind) {
    object.description = "The project and the credentials of Crossplane's objects.";
    auto& spec = fields["spec"] = Schema::of(kObject);
    spec.required = {"credentials", "projectID"};
    spec.properties["projectID"] = text("The project.");
    auto& credentials = spec.properties["credentials"] = Schema::of(kObject, "What to call Google with.");
    credentials.properties["source"] = text("Secret, or InjectedIdentity for the daemon's own credentials.");
    (credentials.properties["secretRef"] = Schema::of(kObject)).properties = {
        {"name", text("The Secret's name.")},
        {"namespace", text("The Secret's namespace.")},
        {"key", text("The key that holds the credentials.")}};
  } else {
    object.description = "A write, drift or a change of status, as the journal has it.";
    fields["involvedObject"] = {.type = kObject, .description = "What it is about.", .keeps_unknown = true};
    fields["type"] = text("Normal or Warning.");
    fields["reason"] = text("What happened, in a word.");
    fields["message"] = text("What happened.");
    fields["lastTimestamp"] = text("When it happened.");
  }
  return object;
}

json::object identity_of(const Resource& resource) {
  return {{"group", resource.group}, {"version", resource.version}, {"kind", resource.kind}};
}

json::object schema_of(const Resource& resource, const Catalog& catalog) {
  auto schema = resource.definition ? crd_of(*resource.definition, catalog).stored().schema : local_schema(resource);
  (schema.properties["metadata"] = metadata_schema(resource.is_namespaced)).keeps_unknown = true;
  auto described = to_json(schema);
  described["x-kubernetes-group-version-kind"].emplace_array().push_back(identity_of(resource));
  return described;
}

json::object parameter(std::string_view name, bool is_in_path) {
  return {{"name", name},
          {"in", is_in_path ? "path" : "query"},
          {"required", is_in_path},
          {"schema", json::object{{"type", "string"}}}};
}

// kubectl leaves validation to a server whose PATCH takes fieldValidation, and picks its patch from the types here.
json::object operation(const Resource& resource, const std::string& action, const json::object& reference) {
  json::object result = {{"x-kubernetes-action", action}, {"x-kubernetes-group-version-kind", identity_of(resource)}};
  put(result, split("responses/200/description", '/'), json::string("OK"));
  if (action != "list") put(result, split("responses 200 content application/json schema", ' '), reference);
  auto& parameters = result["parameters"].emplace_array();
  const auto* names = action == "list"     ? "labelSelector fieldSelector limit continue watch resourceVersion"
                      : action == "get"    ? "includeObject"
                      : action == "delete" ? "dryRun propagationPolicy"
                      : action == "patch"  ? "dryRun fieldManager fieldValidation force"
                                           : "dryRun fieldManager fieldValidation";
  for (const auto& name : split(names, ' ')) parameters.push_back(parameter(name, false));
  const auto takes = [&](std::string_view type, const json::object& schema) {
    put(result, std::vector<std::string>{"requestBody", "content", std::string(type), "schema"}, schema);
  };
  if (action == "post" || action == "put") takes("application/json", reference);
  if (action != "patch") return result;
  for (const auto type : {kMergePatch, kJsonPatch, kApplyPatch}) takes(type, json::object());
  return result;
}

void add_paths(const Resource& resource, const json::object& reference, json::object& paths) {
  const auto collection = fmt::format("/{}/{}{}", resource.root(),
                                      resource.is_namespaced ? "namespaces/{namespace}/" : "", resource.plural);
  json::array parameters;
  if (resource.is_namespaced) parameters.push_back(parameter("namespace", true));
  json::object many = {{"parameters", parameters}, {"get", operation(resource, "list", reference)}};
  parameters.push_back(parameter("name", true));
  json::object one = {{"parameters", parameters}, {"get", operation(resource, "get", reference)}};
  if (!resource.is_event()) {
    many["post"] = operation(resource, "post", reference);
    for (const auto* action : {"put", "patch", "delete"}) one[action] = operation(resource, action, reference);
  }
  paths[collection] = std::move(many);
  paths[collection + "/{name}"] = std::move(one);
}

json::object info() { return {{"title", "kedge"}, {"version", this_version().version()}}; }

// Empty if there is nothing at that root.
std::string document_of(const Catalog& catalog, std::string_view root) {
  json::object paths;
  json::object schemas;
  for (const auto& resource : resources_of(catalog)) {
    if (resource.root() != root) continue;
    const auto name =
        fmt::format("{}.{}.{}", resource.group.empty() ? "core" : resource.group, resource.version, resource.kind);
    schemas[name] = schema_of(resource, catalog);
    add_paths(resource, {{"$ref", fmt::format("#/components/schemas/{}", name)}}, paths);
  }
  if (paths.empty()) return {};
  json::object document = {{"openapi", "3.0.0"}, {"info", info()}, {"paths", std::move(paths)}};
  document["components"].emplace_object()["schemas"] = std::move(schemas);
  return to_text(document);
}

// Each kubectl that writes asks for one. A document follows from the kinds, and only users' own can differ.
std::optional<HttpResponse> cached_document(const Catalog& catalog, const std::string& root) {
  static std::map<std::pair<std::string, std::string>, std::string> documents;
  std::string kinds;
  for (const auto& file : catalog.user_kinds()) kinds += file.SerializeAsString();
  const auto key = std::pair(root, digest(kinds));
  auto found = documents.find(key);
  if (found == documents.end()) {
    auto document = document_of(catalog, root);
    if (document.empty()) return std::nullopt;
    found = documents.emplace(key, std::move(document)).first;
  }
  return HttpResponse{200, {{"Content-Type", "application/json"}}, found->second};
}

// kubectl checks a `List` against this by itself. With no definitions, it leaves each item to the server.
HttpResponse swagger(const ApiRequest& request) {
  if (!header(request.headers, "Accept").contains("protobuf"))
    return json_response({{"swagger", "2.0"}, {"info", info()}, {"paths", json::object()}});
  google::protobuf::UnknownFieldSet document;
  document.AddLengthDelimited(1, "2.0");
  HttpResponse response{200, {{"Content-Type", "application/com.github.proto-openapi.spec.v2.v1.0+protobuf"}}};
  document.SerializeToString(&response.body);
  return response;
}

}  // namespace

std::optional<HttpResponse> describe_api(const Catalog& catalog, const std::string& path, const ApiRequest& request) {
  constexpr std::string_view kBelow = "openapi/v3/";
  if (path == "openapi/v2") return swagger(request);
  if (path.starts_with(kBelow)) return cached_document(catalog, path.substr(kBelow.size()));
  if (path != "openapi/v3") return std::nullopt;
  json::object paths;
  for (const auto& resource : resources_of(catalog))
    paths[resource.root()].emplace_object()["serverRelativeURL"] = fmt::format("/{}{}", kBelow, resource.root());
  return json_response(json::object{{"paths", std::move(paths)}});
}

}  // namespace kedge::kubernetes
