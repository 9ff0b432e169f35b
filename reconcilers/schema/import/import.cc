#include "reconcilers/schema/import/import.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "reconcilers/schema/import/calls.h"
#include "reconcilers/schema/import/merge.h"
#include "reconcilers/schema/import/shape.h"
#include "reconcilers/schema/import/words.h"
#include "reconcilers/schema/model/conventions.h"
#include "reconcilers/schema/text.h"

namespace kedge::importing {
namespace {

Placement placement_of(const std::optional<Crd>& crd) {
  const auto* spec = crd ? crd->stored().schema.property("spec") : nullptr;
  if (!spec) return {};
  Placement placement;
  if (!spec->property("projectRef") && spec->property("folderRef")) placement.root = "folders";
  if (!spec->property("projectRef") && spec->property("organizationRef")) placement.root = "organizations";
  placement.in_any_scope = spec->property("location") || (spec->property("region") && spec->property("zone"));
  return placement;
}

void name_like_crd(const Crd& crd, Draft& draft) {
  auto& kind = draft.kind;
  kind.set_kind(crd.kind);
  kind.set_group(crd.group);
  kind.set_plural(crd.plural);
  kind.mutable_short_names()->Assign(crd.short_names.begin(), crd.short_names.end());
  kind.add_versions(crd.stored().name);
  for (const auto& version : crd.versions) {
    if (version.served && &version != &crd.stored()) kind.add_versions(version.name);
  }
}

// The group is not Config Connector's, whose kind of that name may well have another shape.
void name_like_api(const Discovery& discovery, const Order& order, pb::Kind& kind) {
  const auto word = [](std::string text) {
    std::ranges::replace(text, '-', '_');
    return capitalized(camel(text));
  };
  const auto service = text_at(discovery.root(), "name");
  const auto own = word(singular(order.resource.substr(order.resource.rfind('.') + 1)));
  kind.set_kind(order.kind.empty() ? word(service) + own : order.kind);
  kind.set_group(lower(word(service)) + ".kedge.local");
  kind.set_plural(plural_of_kind(kind.kind()));
  kind.add_versions("v1alpha1");
}

Entry annotated(const Discovery& discovery, const Order& order, const pb::Kind& kind) {
  auto file = entry_of(kind);
  file.entries.front().comments = {
      printable(fmt::format("# Imported from {} of {}. A later import keeps what you change here.", order.resource,
                            text_at(discovery.root(), "name")))};
  const auto after_names =
      std::ranges::find_if(file.entries, [](const Entry& entry) { return entry.is_message || entry.key == "code"; });
  file.entries.insert(after_names,
                      {.key = "nature",
                       .values = {"HOLDS_DATA"},
                       .comments = {"# Undecided: no API says what a loss costs, or which changes do harm."}});
  return file;
}

}  // namespace

std::string Imported::text() const { return with_record(file); }

std::expected<std::string, std::string> Imported::text_over(std::string_view existing) {
  if (const auto parsed = parse_kind_file(existing); !parsed) return std::unexpected(parsed.error());
  // What a person decided about one resource, such as that it is replaceable, must not pass to another.
  static const RE2 kSource(R"(# Imported from (\S+ of \S+)\. )");
  std::string theirs;
  std::string ours;
  if (RE2::PartialMatch(existing, kSource, &theirs) && RE2::PartialMatch(this->text(), kSource, &ours) &&
      theirs != ours)
    return std::unexpected(fmt::format("1: it was imported from {}, not from {}; name another file", theirs, ours));
  auto text = merged(existing, file, notes);
  if (!text) return text;
  auto parsed = parse_kind_file(*text);
  const auto compiled = parsed ? Kind::compile(std::move(*parsed)) : std::unexpected(parsed.error());
  if (!compiled) return std::unexpected("1: with your changes it would not load: " + compiled.error());
  return text;
}

std::expected<Imported, std::string> import_kind(const Discovery& discovery, const Order& order) {
  const auto resource = discovery.resource(order.resource);
  if (!resource) return std::unexpected(resource.error());
  auto draft =
      import_api(discovery, *resource, placement_of(order.crd), order.descriptors ? &*order.descriptors : nullptr);
  if (!draft) return std::unexpected(draft.error());
  if (draft->kind.api().update().empty())
    draft->notes.emplace_back("api.update: no call was recognised, so every field is immutable");
  if (order.crd) {
    name_like_crd(*order.crd, *draft);
    shape_like_crd(*order.crd, order.mapping, *draft);
  } else {
    name_like_api(discovery, order, draft->kind);
    shape_like_api(*draft);
  }
  if (const auto compiled = Kind::compile(draft->kind); !compiled)
    return std::unexpected(discovery.fault_at(resource->place, "its kind would not load: " + compiled.error()));
  return Imported{draft->kind.kind(), annotated(discovery, order, draft->kind), std::move(draft->notes)};
}

}  // namespace kedge::importing
