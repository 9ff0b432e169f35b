#include "reconcilers/postgres/names.h"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "reconcilers/schema/limits.h"

namespace kedge::postgres {

Names names_in(const json::value* list) {
  Names names;
  for (const auto& name : array_of(list)) names.insert(text_of(&name));
  return names;
}

std::string why_no_name(std::string_view name) {
  if (name.empty()) return "is empty";
  if (name.contains('\0')) return "holds a null character";
  if (name.size() <= limits::kRoleNameBytes) return {};
  return fmt::format("has {} bytes, and PostgreSQL would cut it to {}", name.size(), limits::kRoleNameBytes);
}

bool is_reserved(std::string_view name) {
  return name == "postgres" || name == "public" || name == "none" || name.starts_with("pg_");
}

std::string identifier(std::string_view name) {
  return fmt::format("\"{}\"", boost::replace_all_copy(std::string(name), "\"", "\"\""));
}

std::string literal(std::string_view text) {
  const auto quoted = boost::replace_all_copy(std::string(text), "'", "''");
  return fmt::format("{}'{}'", text.contains('\\') ? "E" : "", boost::replace_all_copy(quoted, "\\", "\\\\"));
}

}  // namespace kedge::postgres
