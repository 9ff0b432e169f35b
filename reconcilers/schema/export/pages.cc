#include "reconcilers/schema/export/pages.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::string_view kNotice = "<!-- `kedge schema reference` writes this page. An edit by hand is lost. -->\n";

// A kind's file may be anybody's: its words make no markup, and end no cell. Backticks stay, for code.
std::string as_markdown(std::string_view text) {
  const auto plain = printable(text);
  const bool has_spans = std::ranges::count(plain, '`') % 2 == 0 && !plain.contains("``");
  std::string result;
  bool in_code = false;
  for (const char letter : plain) {
    if (letter == '`' && has_spans) {
      in_code = !in_code;
    } else if (letter == '|' || (!in_code && std::string_view("\\`*_<[&~").contains(letter))) {
      result += '\\';
    }
    result += letter;
  }
  return result;
}

std::string as_code(std::string_view text) { return text.empty() ? "" : as_markdown(fmt::format("`{}`", text)); }

std::string versions_of(const Crd& crd) {
  std::vector<std::string> names;
  names.reserve(crd.versions.size());
  for (const auto& version : crd.versions) names.push_back(as_code(version.name));
  return fmt::to_string(fmt::join(names, ", "));
}

void add_rows(const Explanation& parent, std::size_t prefix_size, bool is_status, std::string& page) {
  for (const auto& field : parent.fields) {
    page += fmt::format("| {} | {}{} | {} |{} {} |\n", as_code(field.path.substr(prefix_size)), field.type,
                        field.required ? ", required" : "", as_markdown(sentences_of(field.facts)),
                        is_status ? "" : " " + removal_of(field) + " |", as_code(field.api_field));
    // The index describes the shapes that all kinds share.
    const bool is_shared =
        field.type.ends_with("reference") || field.type.ends_with("secret") || field.path == "status.conditions";
    if (!is_shared) add_rows(field, prefix_size, is_status, page);
  }
}

std::string section_of(const Explanation& part) {
  const bool is_status = part.name == "status";
  auto section = fmt::format("\n## {}\n\n| Field | Type | Behaviour |{} API field |\n|---|---|---|---|{}\n", part.name,
                             is_status ? "" : " If removed |", is_status ? "" : "---|");
  add_rows(part, part.path.size() + 1, is_status, section);
  return section;
}

}  // namespace

std::string reference_page(const Crd& crd, const Explanation& kind) {
  auto page = fmt::format("{}# {}\n\n{}\n\nGroup `{}`, in {}. {} [The index](README.md) explains the tables.\n",
                          kNotice, crd.kind, as_markdown(sentences_of(kind.facts)), crd.group, versions_of(crd),
                          crd.namespaced ? "Namespaced." : "In no namespace.");
  if (const auto labels = find_explanation(kind, "metadata.labels"); labels && !(*labels)->api_field.empty()) {
    page += fmt::format("`metadata.labels` go to the API's {}.\n", as_code((*labels)->api_field));
  }
  if (!kind.calls.empty()) page += "\n| To | Call |\n|---|---|\n";
  for (const auto& call : kind.calls) page += fmt::format("| {} | {} |\n", call.purpose, as_code(call.line));
  for (const auto& part : kind.fields) {
    if (part.name != "metadata" && !part.fields.empty()) page += section_of(part);
  }
  return page;
}

std::string reference_file(const Crd& crd) { return crd.kind + ".md"; }

std::string reference_index(std::span<const Crd> crds) {
  std::string page(kNotice);
  page += R"(# Reference

Each field of each kind. `kedge schema explain KIND.path` shows one field, with the calls that set it.

| In a table | Means |
|---|---|
| reference | `external` with the resource's name, or `name` and perhaps `namespace` of an object of a kind that kedge has |
| secret | `value`, or `valueFrom.secretKeyRef` with `name` and `key`. In a Crossplane kind: `name`, `namespace` and `key` |
| required | Wherever the object that holds it is given |
| If removed | What becomes of the value once the manifest drops the field: `cleared`, `reset` to its default, or `kept` |
| `conditions` | Each has `type`, `status`, `reason`, `message` and `lastTransitionTime` |
| `{name}`, `{collection}` | The resource's name, and that name without its id |

| Kind | Group | Versions |
|---|---|---|
)";
  for (const auto& crd : crds) {
    page += fmt::format("| [{}]({}) | `{}` | {} |\n", crd.kind, reference_file(crd), crd.group, versions_of(crd));
  }
  return page;
}

}  // namespace kedge
