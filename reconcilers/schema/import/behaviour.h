#pragma once

#include <string_view>

#include "proto/api.pb.h"
#include "reconcilers/schema/typed/descriptors.h"

// How an API field behaves. Each function expects the field's name, type and shape to be set.
namespace kedge::importing {

// Whether it holds text, and has a name such as secrets have.
bool is_named_like_secret(const pb::ApiField& field);

// Required, output-only, immutable, input-only and unordered, from the tags and stock phrases of a description.
void take_stated_behaviour(std::string_view prose, pb::ApiField& field);
// The same from `field_behavior`. Returns whether the definition has any.
bool take_declared_behaviour(const Descriptors& descriptors, const protobuf::FieldDescriptor& definition,
                             pb::ApiField& field);
// What no definition declares: that it is a secret, or that the server fills it in.
void take_implied_behaviour(std::string_view prose, bool is_in_list, pb::ApiField& field);

// Whether the description of a resource's name says that the client has no say in it.
bool is_made_by_server(std::string_view prose);
// Whether it shows that the client has. In the newer APIs a bare "Identifier" does not: the server ignores it, and the
// resource would be lost.
bool is_named_by_client(std::string_view prose, bool is_newer_api);

}  // namespace kedge::importing
