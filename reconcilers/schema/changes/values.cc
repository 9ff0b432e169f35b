#include "reconcilers/schema/changes/values.h"

#include <algorithm>

#include "reconcilers/schema/meaning.h"

namespace kedge {
namespace {

json::value with_whole_numbers(json::value value) {
  if (const auto whole = whole_number(value)) return *whole;
  if (auto* items = value.if_array()) {
    for (auto& item : *items) item = with_whole_numbers(std::move(item));
  } else if (auto* object = value.if_object()) {
    for (auto& pair : *object) pair.value() = with_whole_numbers(std::move(pair.value()));
  }
  return value;
}

}  // namespace

std::optional<std::int64_t> whole_number(const json::value& value) {
  if (value.is_int64()) return value.get_int64();
  if (!value.is_number()) return std::nullopt;
  const auto number = exact_number(value);
  if (number < -0x1p63L || number >= 0x1p63L) return std::nullopt;
  const auto whole = static_cast<std::int64_t>(number);
  return static_cast<long double>(whole) == number ? std::optional(whole) : std::nullopt;
}

long double exact_number(const json::value& number) {
  if (number.is_int64()) return static_cast<long double>(number.get_int64());
  return number.is_uint64() ? static_cast<long double>(number.get_uint64()) : number.get_double();
}

std::string identity_of(const json::value& value) { return canonical(with_whole_numbers(value)); }

std::int64_t character_count(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

bool is_hidden_secret(const json::value& value) { return value.is_string() && value.get_string() == kSensitive; }

}  // namespace kedge
