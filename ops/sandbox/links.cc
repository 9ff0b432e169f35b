#include "ops/sandbox/links.h"

#include <fmt/core.h>

#include <span>

#include "ops/sandbox/kind.h"

namespace kedge::sandbox {
namespace {

// Compute answers with full URLs, whichever form it was sent. The last segment alone will do only where
// the file spells the link as no more than that.
Verdict spell_links(const Subject& subject, const Fields& fields, json::object& body) {
  for (const pb::ApiField& field : fields) {
    json::value* value = !field.link().contains('/') ? nullptr : body.if_contains(field.name());
    const auto items = value == nullptr    ? std::span<json::value>()
                       : value->is_array() ? std::span(value->get_array().data(), value->get_array().size())
                                           : std::span(value, 1);
    for (json::value& item : items) {
      if (!item.is_string() || item.get_string().empty()) continue;
      const std::string link(item.get_string());
      if (!link.contains('/')) return invalid(fmt::format("{} must be a link, not \"{}\"", field.name(), link));
      if (subject.kind.api.operations() == pb::COMPUTE) item = full_link(subject, link);
    }
    for (json::object* inner : objects_in(field, body)) {
      if (Verdict verdict = spell_links(subject, field.fields(), *inner); !verdict) return verdict;
    }
  }
  return {};
}

}  // namespace

Verdict decode_body(const Subject& subject, const Fields& fields, json::object& body, Nulls nulls) {
  const Verdict verdict = decode(fields, body, nulls);
  const Verdict links = spell_links(subject, fields, body);
  return verdict ? links : verdict;
}

Verdict decode_at(const Subject& subject, std::string_view path, json::object& piece) {
  const Fields& top = subject.kind.api.fields();
  const pb::ApiField* field = field_at(top, path);
  if (!path.empty() && (field == nullptr || !is_described(*field))) return {};
  return decode_body(subject, path.empty() ? top : field->fields(), piece, Nulls::kInFields);
}

std::string full_link(const Subject& subject, std::string_view link) {
  constexpr std::string_view kRoot = "https://www.googleapis.com/compute/v1/";
  if (const auto at = link.find("projects/"); at != std::string_view::npos) {
    return fmt::format("{}{}", kRoot, link.substr(at));
  }
  return fmt::format("{}projects/{}/{}", kRoot, parameter(subject.parameters, "project"), link);
}

}  // namespace kedge::sandbox
