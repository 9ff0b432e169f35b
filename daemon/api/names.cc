#include "daemon/api/names.h"

#include "reconcilers/schema/text.h"

namespace kedge {

std::expected<Key, std::string> key_from(const Catalog& catalog, std::string_view kind_word, std::string space,
                                         std::string name) {
  auto kind = kind_named(catalog, kind_word);
  if (!kind) return std::unexpected(kind.error());
  if (space.empty()) space = kDefaultNamespace;
  if (name.contains('/') || space.contains('/'))
    return std::unexpected("a name holds no slash; give the namespace with -n");
  return Key{*kind, catalog.is_cluster_scoped(*kind) ? "" : std::move(space), std::move(name)};
}

std::expected<std::vector<Key>, std::string> keys_in(const Catalog& catalog, const json::object& body) {
  std::vector<Key> keys;
  for (const auto& item : array_of(find(body, "objects"))) {
    auto key = key_from(catalog, text_in(&item, "kind"), text_in(&item, "namespace"), text_in(&item, "name"));
    if (!key) return std::unexpected(key.error());
    keys.push_back(std::move(*key));
  }
  return keys;
}

std::expected<std::string, std::string> kind_named(const Catalog& catalog, std::string_view word) {
  if (auto kind = catalog.resolve(word); !kind.empty()) return kind;
  const auto hint = suggestion(word, catalog.names());
  return std::unexpected("unknown kind " + quote(word) + (hint.empty() ? "; `kedge kinds` lists them" : hint));
}

}  // namespace kedge
