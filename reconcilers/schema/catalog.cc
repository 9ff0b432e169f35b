#include "reconcilers/schema/catalog.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "reconcilers/catalog/builtin_kinds.h"
#include "reconcilers/schema/text.h"

namespace kedge {

std::expected<void, std::string> Catalog::add(const pb::Kind& file) {
  if (std::ranges::count(user_kinds_, file.kind(), &pb::Kind::kind) > 0) {
    return std::unexpected("another file defines " + file.kind() + " too");
  }
  auto kind = Kind::compile(file);
  if (!kind) return std::unexpected(kind.error());
  loaded_[file.kind()] = std::move(*kind);
  user_kinds_.push_back(file);
  return {};
}

const Kind* Catalog::find(std::string_view name) const {
  if (const auto found = loaded_.find(name); found != loaded_.end()) return found->second.get();
  const auto builtin = std::ranges::find(builtin_kinds(), name, &BuiltinKind::kind);
  if (builtin == builtin_kinds().end()) return nullptr;
  // All catalogs share them, since a replay makes a catalog for each start in the journal.
  static std::vector<std::pair<std::once_flag, std::unique_ptr<const Kind>>> compiled(builtin_kinds().size());
  auto& slot = compiled[builtin - builtin_kinds().begin()];
  // A test compiles every built-in file, so a failure here is a broken build.
  std::call_once(slot.first, [&] { slot.second = Kind::compile(parse_kind_file(builtin->text).value()).value(); });
  return slot.second.get();
}

std::string Catalog::resolve(std::string_view word) const {
  const auto typed = lower(word.substr(0, word.find('.')));
  if (typed == "namespace" || typed == "namespaces" || typed == "ns") return std::string(kNamespaceKind);
  if (typed == "secret" || typed == "secrets") return std::string(kSecretKind);
  if (typed == "providerconfig" || typed == "providerconfigs") return std::string(kProviderConfigKind);
  const auto means = [&](std::string_view kind, std::string_view plural) {
    return typed == lower(kind) || typed == plural;
  };
  for (const auto& file : user_kinds_) {
    if (means(file.kind(), file.plural())) return file.kind();
  }
  for (const auto& builtin : builtin_kinds()) {
    if (means(builtin.kind, builtin.plural)) return std::string(builtin.kind);
  }
  for (const auto& name : names()) {
    if (std::ranges::count(find(name)->file().short_names(), typed) > 0) return name;
  }
  return {};
}

bool Catalog::is_cluster_scoped(std::string_view kind) const {
  const auto* found = find(kind);
  return found ? found->is_crossplane() : kind == kNamespaceKind || kind == kProviderConfigKind;
}

std::vector<std::string> Catalog::names() const {
  std::set<std::string> names;
  for (const auto& builtin : builtin_kinds()) names.emplace(builtin.kind);
  for (const auto& file : user_kinds_) names.insert(file.kind());
  return {names.begin(), names.end()};
}

}  // namespace kedge
