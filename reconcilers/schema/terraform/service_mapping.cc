#include "reconcilers/schema/terraform/service_mapping.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "reconcilers/schema/path.h"
#include "reconcilers/schema/problems.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// Leaves room, in a name of 63, for what is added to make a plural short name.
constexpr std::size_t kMaxNameLength = 58;

bool is_name(std::string_view text) {
  return !text.empty() && text.size() <= kMaxNameLength && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0; });
}

// An object of a mapping. It remembers the keys that were asked for, to tell a slip from a key that bears on nothing.
class MappingPart {
 public:
  MappingPart(const json::value* value, std::string path, Problems& problems)
      : value_(value), path_(std::move(path)), problems_(problems) {
    if (value && !value->is_null() && !value->is_object()) problems.error(path_, "must be an object");
  }

  const std::string& path() const { return path_; }
  void error(const std::string& key, std::string message) { problems_.error(path_of(key), std::move(message)); }

  std::string text(const std::string& key) { return text_of(typed(key, json::kind::string, "a string")); }
  bool flag(const std::string& key) { return is_true(typed(key, json::kind::bool_, "true or false")); }
  MappingPart part(const std::string& key) { return {take(key), path_of(key), problems_}; }

  std::string required(const std::string& key) {
    auto found = text(key);
    if (found.empty()) error(key, "is required");
    return found;
  }
  std::string name(const std::string& key) {
    auto found = required(key);
    if (!found.empty() && !is_name(found)) {
      error(key, fmt::format("{} must be a letter and then letters or digits, {} in all at most", quote(found),
                             kMaxNameLength));
    }
    return found;
  }
  std::string choice(const std::string& key, const std::vector<std::string>& choices, bool is_required = false) {
    auto found = is_required ? required(key) : text(key);
    if (!found.empty() && std::ranges::count(choices, found) == 0) {
      error(key, fmt::format("{} must be one of {}", quote(found), fmt::join(choices, ", ")));
    }
    return found;
  }

  const json::array& list(const std::string& key) { return array_of(typed(key, json::kind::array, "a list")); }
  std::vector<MappingPart> parts(const std::string& key) {
    std::vector<MappingPart> found;
    for (const auto& item : list(key)) found.emplace_back(&item, index_path(path_of(key), found.size()), problems_);
    return found;
  }
  std::vector<std::string> fields(const std::string& key) {
    std::vector<std::string> found;
    for (const auto& item : list(key)) {
      if (text_of(&item).empty()) error(index_path(key, found.size()), "must be the name of a field");
      found.push_back(text_of(&item));
    }
    return found;
  }

  void warn_of_unknown(const std::vector<std::string>& unused = {}) {
    known_.insert(known_.end(), unused.begin(), unused.end());
    for (const auto& pair : object_of(value_)) {
      const std::string key = pair.key();
      if (std::ranges::count(known_, key) > 0) continue;
      problems_.warn(path_of(key), "is not known, and has no effect" + suggestion(key, known_));
    }
  }

 private:
  std::string path_of(const std::string& key) const { return path_.empty() ? key : path_ + "." + key; }
  const json::value* take(const std::string& key) {
    known_.push_back(key);
    return member(value_, key);
  }
  const json::value* typed(const std::string& key, json::kind kind, std::string_view wanted) {
    const auto* found = take(key);
    if (found && !found->is_null() && found->kind() != kind) error(key, fmt::format("must be {}", wanted));
    return found;
  }

  const json::value* value_;
  std::string path_;
  Problems& problems_;
  std::vector<std::string> known_;
};

MappingEntry::Target read_target(MappingPart& part, bool needs_key) {
  auto gvk = part.part("gvk");
  MappingEntry::Target target{
      .key = needs_key ? part.required("key") : part.text("key"),
      .group = gvk.text("group"),
      .kind = gvk.text("kind"),
      .literal_type = part.choice("jsonSchemaType", {"string", "boolean", "integer", "number", "object"}),
      .target_field = part.text("targetField"),
      .value_template = part.text("valueTemplate"),
      .is_parent = part.flag("parent")};
  gvk.warn_of_unknown({"version"});
  part.warn_of_unknown({"dclBasedResource"});
  return target;
}

MappingEntry::Reference read_reference(MappingPart& part) {
  MappingEntry::Reference reference{.field = part.required("tfField"), .description = part.text("description")};
  for (auto& type : part.parts("types")) {
    auto target = read_target(type, true);
    if (std::ranges::count(reference.targets, target.key, &MappingEntry::Target::key) > 0) {
      type.error("key", quote(target.key) + " is the key of an earlier type too");
    }
    reference.targets.push_back(std::move(target));
  }
  reference.has_types = !reference.targets.empty();
  auto own = read_target(part, false);
  if (!reference.has_types) reference.targets.push_back(std::move(own));
  return reference;
}

void read_identity(MappingPart& part, MappingEntry& entry) {
  entry.id_template = part.text("idTemplate");
  entry.locationality = part.choice("locationality", {"global", "regional", "zonal"});
  entry.server_id_field = part.text("serverGeneratedIDField");
  auto id = part.part("resourceID");
  entry.resource_id_field = id.text("targetField");
  entry.resource_id_template = id.text("valueTemplate");
  id.warn_of_unknown();
  auto metadata = part.part("metadataMapping");
  entry.name_field = metadata.text("name");
  entry.labels_field = metadata.text("labels");
  metadata.warn_of_unknown({"nameValueTemplate"});
  for (auto& each : part.parts("containers")) {
    entry.containers.push_back(
        {each.choice("type", {"project", "folder", "organization"}, true), each.required("tfField")});
    each.warn_of_unknown({"valueTemplate"});
  }
  for (auto& each : part.parts("hierarchicalReferences")) {
    entry.parents.push_back(
        {each.choice("type", {"project", "folder", "organization", "billingAccount"}, true), each.required("key")});
    each.warn_of_unknown();
  }
}

std::string read_version_name(MappingPart& part) {
  auto version = part.name("version");
  if (version != lower(version)) part.error("version", quote(version) + " must be in lower case, as v1beta1 is");
  return version;
}

void read_entry(MappingPart& part, MappingEntry& entry) {
  entry.kind = part.name("kind");
  entry.is_direct = part.flag("direct");
  entry.resource = entry.is_direct ? part.text("name") : part.required("name");
  if (!part.text("version").empty()) entry.version = read_version_name(part);
  const auto stored = part.choice("storageVersion", {"v1alpha1", "v1beta1"});
  if (part.flag("v1alpha1ToV1beta1")) entry.stored_version = stored.empty() ? "v1beta1" : stored;
  read_identity(part, entry);
  for (auto& each : part.parts("resourceReferences")) entry.references.push_back(read_reference(each));
  entry.directives = part.fields("directives");
  entry.unreadable_fields = part.fields("mutableButUnreadableFields");
  entry.ignored_fields = part.fields("ignoredFields");
  entry.ignored_outputs = part.fields("ignoredOutputOnlySpecFields");
  entry.observed_fields = part.fields("observedFields");
  part.warn_of_unknown({"autoGenerated", "iamConfig", "iamMemberReferenceConfig",
                        "idTemplateCanBeUsedToMatchResourceName", "reconciliationIntervalInSeconds",
                        "resourceAvailableInAssetInventory", "skipImport", "unreadable"});
}

// A mapping is named for its API group. One that has a plain name, or none, is in Config Connector's domain.
std::string read_group(MappingPart metadata, const std::string& service) {
  auto name = metadata.text("name");
  if (!name.contains('.')) return lower(service) + ".cnrm.cloud.google.com";
  const auto is_label = [](const std::string& label) {
    return !label.empty() && !label.starts_with('-') && !label.ends_with('-') &&
           label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  };
  if (name.size() > 3 * kMaxNameLength || !std::ranges::all_of(split(name, '.'), is_label)) {
    metadata.error("name", quote(name) + " must be an API group: a short domain name in lower case");
  }
  return name;
}

std::string located(const Document& document, const Problem& problem) {
  return fmt::format("{}: {}: {}", document.locate(problem.path), problem.path, problem.message);
}

}  // namespace

std::expected<std::vector<MappingEntry>, std::string> read_service_mapping(const Document& document) {
  if (text_in(&document.value, "kind") != "ServiceMapping") {
    return std::unexpected(located(document, {"kind", "must be ServiceMapping"}));
  }
  Problems problems;
  MappingPart root(&document.value, "", problems);
  auto spec = root.part("spec");
  MappingEntry common{.service = spec.name("name"), .host = spec.text("serviceHostName")};
  common.group = read_group(root.part("metadata"), common.service);
  common.version = read_version_name(spec);
  const auto& resources = spec.list("resources");
  if (!object_of(member(&document.value, "spec")).contains("resources")) spec.error("resources", "is required");
  if (problems.has_error()) return std::unexpected(located(document, problems.all().front()));

  std::vector<MappingEntry> entries;
  for (const auto& resource : resources) {
    Problems own;
    MappingPart part(&resource, index_path("spec.resources", entries.size()), own);
    auto& entry = entries.emplace_back(common);
    entry.place = document.locate(part.path());
    read_entry(part, entry);
    // A value of the wrong type is also missing, and so is all that it should hold. The first says enough.
    const Problem* last = nullptr;
    for (const auto& problem : own.all()) {
      if (last && (problem.path == last->path || problem.path.starts_with(last->path + "."))) continue;
      (problem.is_warning ? entry.warnings : entry.errors).push_back(located(document, problem));
      last = &problem;
    }
  }
  return entries;
}

}  // namespace kedge
