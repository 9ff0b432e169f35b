#include "reconcilers/schema/import/references.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/import/resource_name.h"
#include "reconcilers/schema/import/words.h"
#include "reconcilers/schema/text.h"

namespace kedge::importing {
namespace {

// Takes a name of any form, and sends it as it is.
constexpr std::string_view kAnyName = "{path*}";
constexpr std::string_view kComputeLink = "https://www.googleapis.com/compute/v1/";

const Schema& item_of(const Schema& schema) {
  return schema.type == Schema::Type::kArray && !schema.each.empty() ? schema.each.front() : schema;
}

std::vector<std::string> formats_in(std::string_view prose) {
  static const RE2 kFormat(R"(\b((?:projects|folders|organizations)/(?:\{+[\w-]+\}+|\[[\w-]+\]|\*))"
                           R"((?:/(?:\{+[\w-]+\}+|\[[\w-]+\]|\*|\w+))*))");
  std::vector<std::string> formats;
  re2::StringPiece rest(prose);
  for (std::string found; RE2::FindAndConsume(&rest, kFormat, &found);) {
    if (auto format = with_named_holes(found); format.ends_with('}') && std::ranges::count(formats, format) == 0)
      formats.push_back(std::move(format));
  }
  return formats;
}

void read_prose(const Schema& reference, Target& target) {
  static const RE2 kField(R"([`'](\w+)[`'] field of an? [`']([A-Z]\w+)[`'])");
  static const RE2 kKind(
      R"((?:externally.managed|name[`']?(?: field)? of an?|^The) [`']?([A-Z]\w*[a-z][A-Z]\w*|Project|Folder)\b)");
  static const RE2 kTemplate(R"(format `([^`]*)\{\{value\}\}([^`]*)`)");
  const auto& external = reference.property("external")->description;
  const auto* name = reference.property("name");
  target.formats = formats_in(external);
  if (std::string before, after; RE2::PartialMatch(external, kTemplate, &before, &after))
    target.value_template = before + "{{value}}" + after;
  if (RE2::PartialMatch(external, kField, &target.field, &target.kind)) return;
  if (!RE2::PartialMatch(external, kKind, &target.kind) && name)
    RE2::PartialMatch(name->description, kKind, &target.kind);
}

// Terraform has singular names for lists, and the manifest a key of its own for the last step.
void read_mapping(const MappingEntry::Reference& reference, const std::vector<std::string>& path, Target& target) {
  const auto steps = split(reference.field, '.');
  for (const auto& each : reference.targets) {
    auto expected = steps;
    if (!each.key.empty() && !reference.has_types) expected.pop_back();
    if (!each.key.empty()) expected.push_back(each.key);
    if (!std::ranges::equal(expected, path, {}, stem_of, stem_of)) continue;
    if (!each.kind.empty()) target.kind = each.kind;
    if (target.formats.empty() || !each.value_template.empty())
      target.field = each.target_field.empty() ? "name" : camel(each.target_field);
    target.value_template = each.value_template;
    target.api_name = camel(steps.back());
  }
}

const Kind* built_in(const std::string& kind) {
  // A CRD may refer to one kind many times, and the catalog parses each only once.
  thread_local const Catalog kCatalog;
  return kCatalog.find(kind);
}

std::string status_field_of(const Target& target) {
  if (const auto* kind = built_in(target.kind)) {
    for (const auto& status : kind->file().status()) {
      if (status.name().ends_with("." + target.field)) return status.name();
    }
  }
  return target.field;
}

void as_email(std::string_view prose, pb::Reference& reference) {
  reference.set_value("{id}@{project}.iam.gserviceaccount.com");
  reference.set_format("{email}");
  const bool wants_name = prose.contains("/serviceAccounts/") && !lower(prose).contains("email address");
  if (wants_name) {
    reference.set_format("projects/{project}/serviceAccounts/{email}");
    reference.add_accepts("{email}");
  } else {
    reference.add_accepts(fmt::format("{0} => {0}", kAnyName));
  }
}

void as_container(const Target& target, std::string_view prose, pb::Reference& reference) {
  const auto bare = "{" + lower(target.kind) + "}";
  const auto full = lower(target.kind) + "s/" + bare;
  const bool wants_full = prose.contains(lower(target.kind) + "s/") || target.value_template.contains('/');
  reference.set_format(wants_full ? full : bare);
  reference.add_accepts(wants_full ? bare : full);
}

// Only the format of a built-in kind is sure enough to turn down other names, or to complete a short one.
void as_name(const Target& target, const pb::ApiField& field, std::string_view prose, pb::Reference& reference) {
  const auto* kind = built_in(target.kind);
  const auto own = kind ? kind->api().name() : "";
  if (own.starts_with("projects/") && !own.contains("{scope}") && own.ends_with("/{id}")) {
    const auto format = with_named_holes(own);
    const bool wants_link = kind->api().operations() == pb::COMPUTE && words_of(field.name()).back() == "url" &&
                            prose.contains(kComputeLink);
    reference.set_format((wants_link ? std::string(kComputeLink) : "") + format);
    if (wants_link) reference.add_accepts(format);
    if (parameters_in(format).size() == 2) reference.add_accepts(last_segment(format));
  } else if (kind && !own.starts_with("projects/")) {
    reference.set_value(prose.contains("gs://") && !words_of(field.name()).back().contains("bucket") ? "gs://{id}"
                                                                                                     : "{id}");
  } else if (!target.formats.empty()) {
    reference.set_format(target.formats.front());
  }
  if (reference.format().empty()) {
    reference.set_format(std::string(kAnyName));
  } else {
    reference.add_accepts(fmt::format("{0} => {0}", kAnyName));
  }
}

}  // namespace

std::string Target::collection() const {
  const auto* known = built_in(kind);
  const auto segments = split(known ? known->api().name() : !formats.empty() ? formats.front() : "", '/');
  return segments.size() < 2 ? "" : segments[segments.size() - 2];
}

bool is_reference(const Schema& schema) {
  const auto* external = item_of(schema).property("external");
  return external && external->type == Schema::Type::kString;
}

bool is_secret(const Schema& schema) {
  const auto* from = item_of(schema).property("valueFrom");
  return from && from->property("secretKeyRef") && item_of(schema).properties.size() <= 2;
}

Target target_of(const Schema& schema, const std::vector<std::string>& path, std::string_view service,
                 const std::vector<MappingEntry>& mapping) {
  const auto& item = item_of(schema);
  Target target{.takes_kind = item.property("kind") != nullptr};
  read_prose(item, target);
  for (const auto& entry : mapping) {
    for (const auto& reference : entry.references) read_mapping(reference, path, target);
  }
  const auto own = capitalized(singular(without_ref(path.back())));
  if (own == "Project" || own == "Folder") target.kind = own;
  // Where the CRD says nothing at all, the target is of the same service. Some drop the start of a service's name.
  const auto sibling = std::string(service) + own;
  const bool is_unsaid = target.kind.empty() && !target.takes_kind && item.property("external")->description.empty();
  if (is_unsaid || (target.kind.size() > own.size() && sibling.ends_with(target.kind))) target.kind = sibling;
  if (!item.property("name")) target.kind.clear();
  return target;
}

pb::Reference reference_to(const Target& target, const pb::ApiField& field, std::string_view prose) {
  static const RE2 kWholeName("|selfLink|id|externalRef|selfLinkWithId");
  pb::Reference reference;
  reference.set_kind(target.kind);
  reference.set_takes_kind(target.takes_kind);
  const auto& around = target.value_template;
  const bool is_whole = RE2::FullMatch(target.field, kWholeName);
  const bool shows_path = !target.collection().empty() && prose.contains("/" + target.collection() + "/");
  if (target.kind == "IAMServiceAccount" && around.empty()) {
    as_email(prose, reference);
  } else if ((target.kind == "Project" || target.kind == "Folder") && !around.starts_with("//")) {
    as_container(target, prose, reference);
  } else if (const auto start = std::min(around.find("projects/"), around.find("{{"));
             !around.empty() && start > 0 && (is_whole || around.contains("projects/{{project}}"))) {
    // "pubsub.googleapis.com/", before the target's name.
    reference.set_format(fmt::format("{}{}", around.substr(0, start), kAnyName));
    reference.add_accepts(fmt::format("projects/{1} => {0}projects/{1}", around.substr(0, start), kAnyName));
  } else if (is_whole || around.starts_with("projects/") ||
             (target.field == "name" && around.empty() && (shows_path || prose.contains("projects/")))) {
    as_name(target, field, prose, reference);
  } else if (target.field == "name") {
    auto value = around.empty() ? "{{value}}" : around;
    RE2::Replace(&value, R"(\{\{value\}\})", "{id}");
    RE2::GlobalReplace(&value, R"(\{\{(\w+)\}\})", R"({\1})");
    reference.set_format(std::string(kAnyName));
    reference.set_value(value);
  } else {
    reference.set_format(std::string(kAnyName));
    // No key can put a text around a status field, so then only `external` is sure to be right.
    around.empty() ? reference.set_status_field(status_field_of(target)) : reference.clear_kind();
  }
  return reference;
}

}  // namespace kedge::importing
