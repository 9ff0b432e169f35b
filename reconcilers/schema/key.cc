#include "reconcilers/schema/key.h"

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/text.h"

namespace kedge {

Key Key::parse(std::string_view text) {
  auto parts = split(text, '/');
  parts.resize(2);
  // The name of a policy holds slashes.
  const auto name = text.substr(std::min(text.size(), parts[0].size() + parts[1].size() + 2));
  return {std::move(parts[0]), std::move(parts[1]), std::string(name)};
}

Key Key::of_namespace(std::string_view name) { return {std::string(kNamespaceKind), "", std::string(name)}; }

std::string Key::text() const { return kind + "/" + space + "/" + name; }

std::string Key::title() const {
  return kind + " " + (space.empty() || space == kDefaultNamespace ? name : space + "/" + name);
}

}  // namespace kedge
