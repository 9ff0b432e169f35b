// Holding what a caller sent against the fields of a kind.
#pragma once

#include <string>
#include <string_view>

#include "ops/sandbox/error.h"
#include "proto/api.pb.h"

namespace kedge::sandbox {

using Fields = google::protobuf::RepeatedPtrField<pb::ApiField>;

const pb::ApiField* find_field(const Fields& fields, std::string_view name);

// Whether it is an object whose content the kind spells out.
bool is_described(const pb::ApiField& field);

std::string join_path(std::string_view parent, std::string_view name);

enum class Nulls { kInFields, kInMapsToo };

// Gives each value the spelling that an answer has, and reports the first unknown field, output-only field or bad
// value. It goes on past these and leaves them as they are, for a caller that does not mind them.
Verdict decode(const Fields& fields, json::object& body, Nulls nulls);

// The same for a field that comes as a query parameter.
Result<json::value> decode_parameter(const pb::ApiField& field, std::string_view text);

}  // namespace kedge::sandbox
