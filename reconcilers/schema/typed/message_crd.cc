#include "reconcilers/schema/typed/message_crd.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "reconcilers/schema/model/conventions.h"
#include "reconcilers/schema/text.h"
#include "reconcilers/schema/typed/message_schema.h"

namespace kedge {
namespace {

bool is_version_part(const std::string& part) {
  static const RE2 kVersion(R"(v\d[a-z\d]*)");
  return RE2::FullMatch(part, kVersion);
}

// Package shop.orders.v1 gives orders.shop. A group needs a dot, so a shorter one ends in .local.
std::string group_of_package(const std::vector<std::string>& package) {
  std::vector<std::string> labels;
  for (auto part : package | std::views::reverse) {
    std::erase(part, '_');
    if (!part.empty() && !is_version_part(part)) labels.push_back(part);
  }
  if (labels.empty()) labels.emplace_back("proto");
  if (labels.size() == 1) labels.emplace_back("local");
  return fmt::to_string(fmt::join(labels, "."));
}

// With one version, and no schema yet.
Crd named_crd(const Descriptors& set, const protobuf::Descriptor& message) {
  const auto option = set.option(message.options(), kResourceOption);
  const auto& own = object_of(&option);
  const auto google = set.resource(message);
  const auto first_of = [](const std::vector<std::string>& texts) {
    const auto found = std::ranges::find_if_not(texts, &std::string::empty);
    return found == texts.end() ? std::string() : *found;
  };
  const auto package = split(lower(message.file()->package()), '.');
  const auto service = split(text_at(google, "type"), '/').front();
  const auto version = std::ranges::find_if(package, is_version_part);
  auto kind = message.name();
  std::erase(kind, '_');

  Crd crd{.group = first_of({text_at(own, "group"), service.contains('.') ? service : "", group_of_package(package)}),
          .kind = first_of({text_at(own, "kind"), kind}),
          .namespaced = !is_true(find(own, "cluster_scoped"))};
  crd.plural = first_of({text_at(own, "plural"), lower(text_at(google, "plural")), plural_of_kind(crd.kind)});
  for (const auto& name : array_of(find(own, "short_names"))) crd.short_names.push_back(text_of(&name));
  for (const auto& name : array_of(find(own, "categories"))) crd.categories.push_back(text_of(&name));
  for (const auto& label : object_of(find(own, "labels"))) crd.labels[label.key()] = text_of(&label.value());
  // Kubernetes takes a CRD in its own groups only with this.
  if (crd.group.ends_with(".k8s.io") || crd.group.ends_with(".kubernetes.io")) {
    crd.annotations["api-approved.kubernetes.io"] = "unapproved";
  }
  crd.versions.push_back(
      {.name = first_of({text_at(own, "version"), version == package.end() ? "v1" : *version}), .storage = true});
  return crd;
}

// "" if Kubernetes takes all the names.
std::string unfit_name(const Crd& crd) {
  static const RE2 kLabel("[a-z]([-a-z0-9]{0,61}[a-z0-9])?");
  static const RE2 kDomain(R"([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+)");
  if (!RE2::FullMatch(crd.group, kDomain)) return fmt::format("the group {} is not a domain", quote(crd.group));
  std::vector<std::string> labels = {lower(crd.kind), lower(crd.kind) + "list", crd.plural, crd.stored().name};
  labels.insert(labels.end(), crd.short_names.begin(), crd.short_names.end());
  labels.insert(labels.end(), crd.categories.begin(), crd.categories.end());
  for (const auto& label : labels) {
    if (RE2::FullMatch(label, kLabel)) continue;
    return fmt::format("the name {} is not up to 63 lower-case letters, digits and dashes", quote(label));
  }
  return {};
}

bool is_whole_object(const Descriptors& set, const protobuf::Descriptor& message) {
  const auto* spec = message.FindFieldByName("spec");
  return spec != nullptr && spec->message_type() != nullptr && !spec->is_repeated() && set.resource(message).empty();
}

// Kubernetes itself defines apiVersion, kind and metadata, and lets a CRD say next to nothing about them.
Schema with_object_header(Schema object) {
  auto frame = object_schema({}, std::nullopt);
  frame.properties.erase("spec");
  for (auto& [name, schema] : frame.properties) object.properties[name] = std::move(schema);
  return object;
}

Schema object_around(MessageSchemas parts) {
  auto description = parts.input.description;
  const bool has_status = !parts.output.properties.empty();
  auto object =
      object_schema(std::move(parts.input), has_status ? std::optional(std::move(parts.output)) : std::nullopt);
  object.description = std::move(description);
  return object;
}

}  // namespace

std::expected<MessageCrd, std::string> crd_of_message(const Descriptors& set, const protobuf::Descriptor& message) {
  MessageCrd made{.crd = named_crd(set, message)};
  if (const auto fault = unfit_name(made.crd); !fault.empty()) {
    return std::unexpected(fmt::format("{}: {}; set it with option ({})", place_of(message), fault, kResourceOption));
  }
  const bool is_whole = is_whole_object(set, message);
  auto parts = schemas_of(set, message, !is_whole);
  if (!parts) return std::unexpected(parts.error());
  made.warnings = std::move(parts->warnings);
  auto& version = made.crd.versions.front();
  version.schema = is_whole ? with_object_header(std::move(parts->input)) : object_around(std::move(*parts));
  // Beside a status subresource, Kubernetes allows no junctor at the root.
  version.has_status = version.schema.one_of.empty() && version.schema.all_of.empty();
  return made;
}

}  // namespace kedge
