#include "reconcilers/schema/catalog.h"

#include <google/protobuf/stubs/logging.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <unordered_map>

#include "reconcilers/catalog/builtin_kinds.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

struct CompiledKind {
  std::string_view text;
  std::once_flag once;
  std::unique_ptr<const Kind> kind;
};

// All catalogs share them, since a replay makes a catalog for each start in the journal.
std::unordered_map<std::string_view, CompiledKind>& compiled_kinds() {
  static auto kinds = [] {
    std::unordered_map<std::string_view, CompiledKind> all;
    for (const auto& builtin : builtin_kinds()) all[builtin.kind].text = builtin.text;
    return all;
  }();
  return kinds;
}

// A user's kind is journaled. Protobuf's text format takes any bytes for a string, but its binary one does not.
bool can_be_read_back(const pb::Kind& file) {
  const google::protobuf::LogSilencer silence;
  return pb::Kind().ParseFromString(file.SerializeAsString());
}

}  // namespace

std::expected<void, std::string> Catalog::add(const pb::Kind& file) {
  if (std::ranges::count(user_kinds_, file.kind(), &pb::Kind::kind) > 0) {
    return std::unexpected("another file defines " + file.kind() + " too");
  }
  if (!can_be_read_back(file)) return std::unexpected("a value in it is not UTF-8; save the file as UTF-8");
  auto kind = Kind::compile(file);
  if (!kind) return std::unexpected(kind.error());
  loaded_[file.kind()] = std::move(*kind);
  user_kinds_.push_back(file);
  return {};
}

const Kind* Catalog::find(std::string_view name) const {
  if (const auto found = loaded_.find(name); found != loaded_.end()) return found->second.get();
  const auto builtin = compiled_kinds().find(name);
  if (builtin == compiled_kinds().end()) return nullptr;
  auto& slot = builtin->second;
  // A test compiles every built-in file, so a failure here is a broken build.
  std::call_once(slot.once, [&] { slot.kind = Kind::compile(parse_kind_file(slot.text).value()).value(); });
  return slot.kind.get();
}

std::string Catalog::resolve(std::string_view word) const {
  if (find(word)) return std::string(word);
  const auto typed = lower(word.substr(0, word.find('.')));
  if (typed == "namespace" || typed == "namespaces" || typed == "ns") return std::string(kNamespaceKind);
  if (typed == "secret" || typed == "secrets") return std::string(kSecretKind);
  if (typed == "providerconfig" || typed == "providerconfigs") return std::string(kProviderConfigKind);
  const auto means = [&](std::string_view kind, std::string_view plural) {
    return typed == plural || (typed.size() == kind.size() && typed == lower(kind));
  };
  for (const auto& file : user_kinds_) {
    if (means(file.kind(), file.plural())) return file.kind();
  }
  for (const auto& builtin : builtin_kinds()) {
    if (means(builtin.kind, builtin.plural)) return std::string(builtin.kind);
  }
  for (const auto& file : user_kinds_) {
    if (std::ranges::count(file.short_names(), typed) > 0) return file.kind();
  }
  for (const auto& builtin : builtin_kinds()) {
    if (builtin.short_names.contains(typed) && std::ranges::count(find(builtin.kind)->file().short_names(), typed) > 0)
      return std::string(builtin.kind);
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
