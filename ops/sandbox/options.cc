#include "ops/sandbox/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/value.hpp>

namespace kedge::sandbox {
namespace {

Verdict check_value(const Option& option, const json::value& value) {
  if (option.type == Option::Type::kText && !value.is_string()) {
    return invalid(fmt::format("{} must be a string", option.key));
  }
  if (option.type == Option::Type::kFlag && !value.is_bool()) {
    return invalid(fmt::format("{} must be true or false", option.key));
  }
  if (option.type == Option::Type::kInteger &&
      (!value.is_int64() || value.get_int64() < option.least || value.get_int64() > option.most)) {
    return invalid(fmt::format("{} must be a whole number from {} to {}", option.key, option.least, option.most));
  }
  return {};
}

}  // namespace

Verdict check_options(const json::object& body, std::initializer_list<Option> options) {
  for (const auto& member : body) {
    const std::string_view key = member.key();
    const Option* option = std::ranges::find(options, key, &Option::key);
    if (option == options.end()) {
      std::string known;
      for (const Option& other : options) known.append(known.empty() ? "" : ", ").append(other.key);
      return invalid(fmt::format("unknown key \"{}\": the keys are {}", key, known));
    }
    if (Verdict verdict = check_value(*option, member.value()); !verdict) return verdict;
  }
  return {};
}

}  // namespace kedge::sandbox
