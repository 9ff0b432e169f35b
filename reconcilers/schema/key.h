#pragma once

#include <string>
#include <string_view>

namespace kedge {

inline constexpr std::string_view kDefaultNamespace = "default";

// What names an object: in the journal, "Kind/namespace/name".
struct Key {
  std::string kind;
  std::string space;  // the namespace; empty for a Namespace
  std::string name;

  static Key parse(std::string_view text);
  static Key of_namespace(std::string_view name);

  std::string text() const;

  // For people: "PubSubTopic orders", or "PubSubTopic shop/orders" outside the default namespace.
  std::string title() const;
};

inline std::string title_of(std::string_view key) { return Key::parse(key).title(); }

}  // namespace kedge
