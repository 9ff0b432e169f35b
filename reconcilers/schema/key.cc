#include "reconcilers/schema/key.h"

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/text.h"

namespace kedge {

Key Key::parse(std::string_view text) {
  auto parts = split(text, '/');
  parts.resize(3);
  return {std::move(parts[0]), std::move(parts[1]), std::move(parts[2])};
}

Key Key::of_namespace(std::string_view name) { return {std::string(kNamespaceKind), "", std::string(name)}; }

std::string Key::text() const { return kind + "/" + space + "/" + name; }

std::string Key::title() const {
  return kind + " " + (space.empty() || space == kDefaultNamespace ? name : space + "/" + name);
}

}  // namespace kedge
