// Reading, checking and patching JSON documents, whatever their kind.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "ops/sandbox/error.h"

namespace kedge::sandbox {

// No text at all reads as {}.
Result<json::object> parse_object(std::string_view text);

std::vector<std::string_view> split(std::string_view text, char separator);

// These take a dotted path. What is absent, or of another type, reads as null, "" or 0.
const json::value* value_at(const json::object& document, std::string_view path);
bool is_on(const json::object& document, std::string_view path);
std::string_view text_at(const json::object& document, std::string_view path);
std::int64_t integer_at(const json::object& document, std::string_view path);

bool differ_at(const json::object& one, const json::object& other, std::string_view path);

// The object under `key`, which is made if need be.
json::object& object_at(json::object& document, std::string_view key);

// The value at a dotted path, which is made if need be.
json::value& place_at(json::object& document, std::string_view path);

enum class Prune { kNo, kYes };  // whether objects that are left empty go too
void erase_at(json::object& document, std::string_view path, Prune prune = Prune::kNo);

// Makes `to` the same as `from` at a dotted path. Null counts as absent.
void copy_at(const json::object& from, json::object& to, std::string_view path);

// RFC 7386.
void merge_patch(json::object& document, const json::object& patch);

// A key that the body of a control route may have.
struct Option {
  enum class Type { kText, kFlag, kInteger };
  std::string_view key;
  Type type = Type::kText;
  std::int64_t least = 0;
  std::int64_t most = 1'000'000'000'000;  // As milliseconds it still fits a timer.
};

// Refuses any other key, and a value of the wrong type or out of range.
Verdict check_options(const json::object& body, std::initializer_list<Option> options);

}  // namespace kedge::sandbox
