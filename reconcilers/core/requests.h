#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/event.pb.h"
#include "reconcilers/core/family.h"

// Each kind of write as the call that the kind's file gives for it, with its changes and its risks.
namespace kedge {

// At Google's own host. `path` is a template from a kind's file.
std::string api_url(const Kind& kind, std::string_view path, const Parameters& parameters);
// The same in the version of the API that the object needs, for calls about its own resource.
std::string api_url(const Kind& kind, const Object& object, std::string_view path, const Parameters& parameters);
std::string with_query(const std::string& url, std::string_view name, std::string_view value);

// The one of Api.calls with that label. A kind's code may count on its own file to have it.
const pb::Method& call_labelled(const Kind& kind, std::string_view label);

// One write in the making.
struct Request {
  const pb::Method& method;
  pb::Intent::Purpose purpose = pb::Intent::UPDATE;
  Parameters parameters;  // for the method's templates, besides those of the identity or in place of them
  Parameters query;
  std::optional<json::object> body;  // The method adds its envelope, name and fills. Secrets are in the API's places.
  std::vector<std::string> mask;
  std::vector<Difference> differences;  // that it makes up

  // For a write that others follow: the live resource, and those of its fields or views that the write will change.
  // Reads are distrusted until one of them has. With none, the first read is believed.
  const json::object* live = nullptr;
  std::vector<std::string> witnesses;
};

pb::Intent intent_of(const Context& context, const Request& request);

// Copies the etags and versions that the method sends back as they were read.
void carry(const pb::Method& method, const json::object& live, json::object& body);

// What the generic reconciler sends. A kind's code may change a request before it makes an intent of it.
Request create_request(const Context& context, const Diff& diff);
// One for each of the kind's update calls that is needed, in the file's order. The error names a field that none of
// them can change.
std::expected<std::vector<Request>, Obstacle> update_requests(const Context& context, const json::object& live,
                                                              const Diff& diff);
pb::Intent move_intent(const Context& context, const Identity& from);
// Of the spec field that a move changes.
std::string parent_path(const Kind& kind);
pb::Intent delete_intent(const Context& context);

// If the intent is that call again, it takes the call's request id, so that the API carries out only one of them.
void share_request_id(pb::Intent& intent, const pb::HttpCall& earlier);

// Gives the intent its number, and the request id that follows from it.
void number_intent(pb::Intent& intent, const std::string& uid, std::uint64_t number);

}  // namespace kedge
