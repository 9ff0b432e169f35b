#include "ops/sandbox/tokens.h"

#include <fmt/core.h>

#include <algorithm>

#include "ops/sandbox/document.h"
#include "ops/sandbox/fields.h"
#include "ops/sandbox/scalars.h"

namespace kedge::sandbox {

Verdict check_token(const Subject& subject, std::string_view path, const json::value* sent) {
  const json::value* own = value_at(subject.before, path);
  if (own == nullptr || (sent != nullptr && *sent == *own)) return {};
  if (sent != nullptr && sent->is_int64() && sent->get_int64() == integer_at(subject.before, path)) return {};
  Error error{409, "ABORTED", fmt::format("{} is missing or out of date", path)};
  if (subject.kind.is_legacy()) {
    error.code = 412;
    error.status = status_of(412);
    error.reason = subject.kind.api.operations() == pb::SQL_ADMIN ? "staleData" : "conditionNotMet";
  }
  error.stale = true;
  return std::unexpected(error);
}

Verdict check_carried(const Subject& subject, const pb::Method& method, const json::object& body) {
  for (const std::string& path : method.carry()) {
    if (!subject.kind.rules.tokens.contains(path)) continue;
    std::string place = path;
    if (subject.request.action != Action::kUpdate) {
      if (path.starts_with(method.unwrap() + ".")) place.erase(0, method.unwrap().size() + 1);
      place = join_path(method.envelope(), place);
    }
    if (Verdict verdict = check_token(subject, path, value_at(body, place)); !verdict) return verdict;
  }
  return {};
}

void renew_token(const Subject& subject, json::object& after, std::string_view path) {
  const pb::ApiField* field = field_at(subject.kind.api.fields(), path);
  const auto type = field == nullptr ? pb::ApiField::STRING : field->type();
  if (type == pb::ApiField::INT32) {
    place_at(after, path) = integer_at(subject.before, path) + 1;
  } else if (type == pb::ApiField::INT64) {
    place_at(after, path) = std::to_string(integer_at(subject.before, path) + 1);
  } else {
    place_at(after, path) = token_after(fmt::format("{} {} {}", subject.name, path, text_at(subject.before, path)));
  }
}

void renew_tokens(const Subject& subject, json::object& after) {
  const auto& tokens = subject.kind.rules.tokens;
  for (const auto& [path, fields] : tokens) {
    if (value_at(after, path) == nullptr) copy_at(subject.before, after, path);
  }
  const bool anything = !tokens.empty() && after != subject.before;
  const auto differs = [&](const std::string& field) { return differ_at(subject.before, after, field); };
  for (const auto& [path, fields] : tokens) {
    const bool is_due = fields.empty() ? anything : std::ranges::any_of(fields, differs);
    if (value_at(after, path) == nullptr || (is_due && !differs(path))) renew_token(subject, after, path);
  }
}

}  // namespace kedge::sandbox
