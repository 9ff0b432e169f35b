#include "daemon/api/access_review.h"

#include <google/protobuf/unknown_field_set.h>

#include "daemon/api/access.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::string_view kProtobufMagic{"k8s\0", 4};

std::string field_in(const std::string& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromString(message)) return {};
  for (int i = 0; i < fields.field_count(); ++i) {
    const auto& field = fields.field(i);
    if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      return field.length_delimited();
  }
  return {};
}

// kubectl sends Kubernetes's protobuf: an envelope whose second field is the review, whose second is the spec.
json::object review_spec_in(std::string_view body) {
  if (!body.starts_with(kProtobufMagic)) {
    const auto review = parse_or_empty(body);
    return object_of(find(review, "spec"));
  }
  const auto spec = field_in(field_in(std::string(body.substr(kProtobufMagic.size())), 2), 2);
  json::object read;
  if (const auto resource = field_in(spec, 1); !resource.empty()) {
    read["resourceAttributes"] = {{"namespace", field_in(resource, 1)},
                                  {"verb", field_in(resource, 2)},
                                  {"resource", field_in(resource, 5)},
                                  {"name", field_in(resource, 7)}};
  } else if (const auto other = field_in(spec, 2); !other.empty()) {
    read["nonResourceAttributes"] = {{"path", field_in(other, 1)}, {"verb", field_in(other, 2)}};
  }
  return read;
}

}  // namespace

bool is_access_review(const ApiRequest& request) {
  return request.method == "POST" &&
         request.path == std::vector<std::string>{"apis", "authorization.k8s.io", "v1", "selfsubjectaccessreviews"};
}

HttpResponse access_review(const Catalog& catalog, const Rights& rights, const ApiRequest& request) {
  const auto spec = review_spec_in(request.body);
  bool is_allowed = false;
  if (const auto& resource = object_of(find(spec, "resourceAttributes")); !resource.empty()) {
    is_allowed = may(catalog, rights, text_at(resource, "verb"), text_at(resource, "resource"),
                     text_at(resource, "namespace"), text_at(resource, "name"));
  } else if (const auto path = text_at(spec, "nonResourceAttributes.path"); path.starts_with('/')) {
    is_allowed = rights.is_full() ||
                 (text_at(spec, "nonResourceAttributes.verb") == "get" && is_discovery(split(path.substr(1), '/')));
  } else {
    return failure(400, "BadRequest", "the review needs spec.resourceAttributes or spec.nonResourceAttributes");
  }
  json::object review = {{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SelfSubjectAccessReview"}};
  review["status"].emplace_object()["allowed"] = is_allowed;
  return json_response(review, 201);
}

}  // namespace kedge
