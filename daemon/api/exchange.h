#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/api/api.h"

namespace kedge {

// A request, taken apart.
struct ApiRequest {
  std::string method;
  std::vector<std::string> path;
  std::map<std::string, std::string, std::less<>> query;
  std::string_view body;
  std::string caller;
  Headers headers;

  std::string parameter(std::string_view name) const;
  // Whether a parameter that is a flag is on.
  bool is_set(std::string_view name) const;
};

HttpResponse json_response(const json::value& body, int status = 200);

// A Kubernetes Status.
json::object failure_status(int code, std::string_view reason, std::string_view message);
HttpResponse failure(int code, std::string_view reason, std::string_view message);

// The objects of that kind (or all) in that namespace (or all) that the request's labelSelector picks.
HttpResponse list_response(const World& world, const std::string& kind, const std::string& space,
                           const ApiRequest& request, const std::string& api_version, const std::string& list_kind);

}  // namespace kedge
