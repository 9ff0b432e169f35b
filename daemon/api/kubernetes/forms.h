#pragma once

#include <cstdint>
#include <expected>
#include <string>

#include "daemon/api/exchange.h"
#include "daemon/api/kubernetes/resources.h"

namespace kedge::kubernetes {

// How a client wants objects shown: as they are, or as the rows of a Table.
struct Form {
  static std::expected<Form, HttpResponse> of(const Resource& resource, const ApiRequest& request);

  json::object view(const Object& object) const;
  // The view itself, or its row. `resource_name` is that in the cloud.
  json::object item(json::object view, const std::string& resource_name, std::int64_t now_ms) const;
  // A list or a Table.
  json::object list(json::array items, json::object metadata) const;
  // An item on its own.
  json::object single(json::object item, std::uint64_t version) const;

  // The same for two forms only if they show a kind's objects alike.
  std::string signature() const;

  Resource resource;
  std::string table_version;   // empty unless it is a Table
  std::string include_object;  // None, Metadata or Object
  // Kubernetes's clients decode a Secret's data, and fail unless "(sensitive)" is in base64.
  bool encodes_secrets = false;
};

}  // namespace kedge::kubernetes
