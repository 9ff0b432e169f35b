#include "daemon/api/exchange.h"

#include "daemon/api/selector.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/text.h"

namespace kedge {

std::string ApiRequest::parameter(std::string_view name) const {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

bool ApiRequest::is_set(std::string_view name) const {
  const auto value = lower(parameter(name));
  return !value.empty() && value != "false" && value != "0";
}

HttpResponse json_response(const json::value& body, int status) {
  return {status, {{"Content-Type", "application/json"}}, to_text(body)};
}

json::object failure_status(int code, std::string_view reason, std::string_view message) {
  return {{"kind", "Status"},    {"apiVersion", "v1"}, {"metadata", json::object()},
          {"status", "Failure"}, {"message", message}, {"reason", reason},
          {"code", code}};
}

HttpResponse failure(int code, std::string_view reason, std::string_view message) {
  return json_response(failure_status(code, reason, message), code);
}

HttpResponse list_response(const World& world, const std::string& kind, const std::string& space,
                           const ApiRequest& request, const std::string& api_version, const std::string& list_kind) {
  const auto selector = Selector::parse(request.parameter("labelSelector"));
  if (!selector) return failure(400, "BadRequest", selector.error());
  json::object list = {{"apiVersion", api_version}, {"kind", list_kind}};
  list["metadata"].emplace_object()["resourceVersion"] =
      std::to_string(resource_version_at(world.state, world.state.head()));
  auto& items = list["items"].emplace_array();
  world.state.objects(kind.empty() ? "" : kind + "/", [&](const pb::ObjectState& state) {
    const auto key = Key::parse(state.key());
    if (key.kind == kPolicyKind) return;
    if (!space.empty() && key.space != space && (!key.space.empty() || (kind.empty() && key.kind == kNamespaceKind)))
      return;
    const auto object = load_object(world, state);
    if (!selector->matches(object_of(find(object.manifest, "metadata.labels")))) return;
    items.push_back(object_view(object));
    if (list_kind != "List") items.back().get_object()["apiVersion"] = api_version;
  });
  return json_response(list);
}

}  // namespace kedge
