#include "reconcilers/schema/shape_check.h"

#include <fmt/format.h>

#include <cmath>

#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

std::string_view type_of(const json::value& value) {
  if (value.is_null()) return "nothing";
  if (value.is_bool()) return "true or false";
  if (value.is_number()) return "a number";
  if (value.is_string()) return "text";
  return value.is_array() ? "a list" : "a mapping";
}

bool expect(bool holds, std::string_view wanted, const json::value& value, std::string_view advice,
            const std::string& path, Problems& problems) {
  if (!holds) problems.error(path, fmt::format("expected {}, found {}{}", wanted, type_of(value), advice));
  return holds;
}

}  // namespace

bool expect_text(const json::value& value, const std::string& path, Problems& problems) {
  const auto* advice = value.is_null() ? "; write \"\" for empty text" : "; put it in quotes";
  return expect(value.is_string(), "text", value, value.is_structured() ? "" : advice, path, problems);
}

bool expect_bool(const json::value& value, const std::string& path, Problems& problems) {
  return expect(value.is_bool(), "true or false", value, value.is_string() ? "; use no quotes" : "", path, problems);
}

bool expect_number(const json::value& value, const std::string& path, Problems& problems) {
  const auto* advice = value.is_string() ? "; write digits only, with no quotes, unit or leading zero" : "";
  return expect(value.is_number(), "a number", value, advice, path, problems);
}

bool expect_list(const json::value& value, const std::string& path, Problems& problems) {
  return expect(value.is_array(), "a list", value, "", path, problems);
}

bool expect_mapping(const json::value& value, const std::string& path, Problems& problems) {
  return expect(value.is_object(), "a mapping", value, "", path, problems);
}

bool expect_text_map(const json::value& value, const std::string& path, Problems& problems) {
  bool fine = expect_mapping(value, path, problems);
  for (const auto& pair : object_of(&value)) fine &= expect_text(pair.value(), child_path(path, pair.key()), problems);
  return fine;
}

bool expect_whole(json::value& value, const std::string& path, Problems& problems) {
  constexpr double kLargestExact = 9007199254740992.0;
  if (!expect_number(value, path, problems)) return false;
  if (const auto* real = value.if_double(); real && *real == std::trunc(*real) && std::abs(*real) < kLargestExact) {
    value = static_cast<std::int64_t>(*real);
  }
  if (!value.is_int64()) problems.error(path, "expected a whole number that fits in 64 bits");
  return value.is_int64();
}

bool expect_fields(json::value& value, const std::vector<std::string>& known, const std::string& path,
                   Problems& problems) {
  if (!expect_mapping(value, path, problems)) return false;
  json::object kept;
  for (auto& pair : value.get_object()) {
    if (std::ranges::count(known, std::string_view(pair.key())) == 0) {
      problems.error(child_path(path, pair.key()), "unknown field" + suggestion(pair.key(), known));
    } else if (!pair.value().is_null()) {
      kept.emplace(pair.key(), std::move(pair.value()));
    }
  }
  value = std::move(kept);
  return true;
}

}  // namespace kedge
