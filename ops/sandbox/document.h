// Reading and patching JSON documents, whatever their kind.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ops/sandbox/error.h"

namespace kedge::sandbox {

// No text at all reads as {}.
Result<json::object> parse_object(std::string_view text);

std::vector<std::string_view> split(std::string_view text, char separator);

// These take a dotted path. What is absent, or of another type, reads as null, "" or 0.
const json::value* value_at(const json::object& document, std::string_view path);
std::string_view text_at(const json::object& document, std::string_view path);
std::int64_t integer_at(const json::object& document, std::string_view path);

bool differ_at(const json::object& one, const json::object& other, std::string_view path);

// The object under `key`, which is made if need be.
json::object& object_at(json::object& document, std::string_view key);

// RFC 7386.
void merge_patch(json::object& document, const json::object& patch);

}  // namespace kedge::sandbox
