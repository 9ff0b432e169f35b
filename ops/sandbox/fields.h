// Holding what a caller sent against the fields of a kind, and giving it the form in which the server keeps it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ops/sandbox/error.h"
#include "ops/sandbox/store.h"
#include "proto/api.pb.h"

namespace kedge::sandbox {

using Fields = google::protobuf::RepeatedPtrField<pb::ApiField>;

const pb::ApiField* find_field(const Fields& fields, std::string_view name);

// By a dotted path.
const pb::ApiField* field_at(const Fields& fields, std::string_view path);

// The objects that a field holds, whatever its shape.
std::vector<json::object*> objects_in(const pb::ApiField& field, json::object& parent);

// Whether it is an object whose content the kind spells out.
bool is_described(const pb::ApiField& field);

std::string join_path(std::string_view parent, std::string_view name);

enum class Nulls { kInFields, kInMapsToo };

// Gives each value the spelling that an answer has, and reports the first unknown field, output-only field or bad
// value. It goes on past these and leaves them as they are, for a caller that does not mind them.
Verdict decode(const Fields& fields, json::object& body, Nulls nulls);

// The same for a field that comes as a query parameter.
Result<json::value> decode_parameter(const pb::ApiField& field, std::string_view text);

// Drops nulls and zeros and adds defaults. It reports the first required field that is missing or one_of that has two
// members, but goes on to the end. A write-only field is only required of a new resource.
Verdict normalise(const Fields& fields, json::object& resource, bool is_new);

// Makes up a value for each single `server_picks` field that has none.
void pick_values(const Fields& fields, json::object& resource);

void hide_write_only(const Fields& fields, json::object& resource);

// Refuses what a create cannot carry.
Verdict check_creatable(const Fields& fields, json::object& body);

// If the moment shuffles, these pick an order that follows from the time and the number of items.
void shuffle(json::array& items, const Moment& moment);
void shuffle_sets(const Fields& fields, json::object& resource, const Moment& moment);

}  // namespace kedge::sandbox
