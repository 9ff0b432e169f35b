#include "reconcilers/schema/key.h"

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/text.h"

namespace kedge {

Key Key::parse(std::string_view text) {
  const auto take_part = [&] {
    std::string part(text.substr(0, text.find('/')));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    return part;
  };
  // The name of a policy holds slashes.
  return {take_part(), take_part(), std::string(text)};
}

Key Key::of_namespace(std::string_view name) { return {std::string(kNamespaceKind), "", std::string(name)}; }

std::string Key::text() const { return joined({kind, "/", space, "/", name}); }

std::string Key::title() const {
  return kind + " " + (space.empty() || space == kDefaultNamespace ? name : space + "/" + name);
}

}  // namespace kedge
