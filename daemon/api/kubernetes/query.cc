#include "daemon/api/kubernetes/query.h"

#include <fmt/format.h>

#include "daemon/api/kubernetes/statuses.h"

namespace kedge::kubernetes {
namespace {

std::vector<std::string> selectable_fields(const Resource& resource) {
  std::vector<std::string> fields = {"metadata.name", "metadata.namespace"};
  if (resource.kind == kSecretKind) fields.emplace_back("type");
  if (!resource.is_event()) return fields;
  fields.insert(fields.end(), {"type", "reason", "reportingComponent"});
  for (const auto* name : {"apiVersion", "kind", "namespace", "name", "uid"})
    fields.push_back(fmt::format("involvedObject.{}", name));
  return fields;
}

}  // namespace

std::expected<Query, HttpResponse> Query::of(const Address& address, const ApiRequest& request) {
  auto form = Form::of(address.resource, request);
  if (!form) return std::unexpected(form.error());
  const auto label_text = request.parameter("labelSelector");
  auto field_text = request.parameter("fieldSelector");
  if (!address.key.name.empty()) field_text = fmt::format("metadata.name={}", address.key.name);
  auto labels = Selector::parse(label_text);
  if (!labels) return std::unexpected(bad_request(labels.error()));
  auto fields = FieldSelector::parse(field_text, selectable_fields(address.resource));
  if (!fields) return std::unexpected(bad_request(fields.error()));

  Key scope = {address.key.kind, address.key.space, fields->required("metadata.name")};
  if (address.resource.is_event()) {
    scope.kind = fields->required("involvedObject.kind");
    scope.name = fields->required("involvedObject.name");
    if (scope.space.empty()) scope.space = fields->required("involvedObject.namespace");
  }
  auto signature = to_text(json::array{form->signature(), address.key.space, label_text, field_text});
  return Query{std::move(*form),
               std::move(scope),
               std::move(*labels),
               std::move(*fields),
               !label_text.empty() || !field_text.empty(),
               std::move(signature)};
}

bool Query::may_match(const Key& key) const {
  const auto fits = [](const std::string& wanted, const std::string& part) { return wanted.empty() || wanted == part; };
  return fits(scope.kind, key.kind) && fits(scope.space, key.space) && fits(scope.name, key.name);
}

bool Query::matches(const json::object& object) const {
  return labels.matches(object_of(find(object, "metadata.labels"))) && fields.matches(object);
}

}  // namespace kedge::kubernetes
