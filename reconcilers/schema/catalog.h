#pragma once

#include <expected>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/kind.h"

namespace kedge {

// The two kinds that stand for nothing in the cloud.
inline constexpr std::string_view kNamespaceKind = "Namespace";
inline constexpr std::string_view kSecretKind = "Secret";

// Every kind of cloud resource that kedge knows. A built-in one is parsed on first use, so use it from one thread.
class Catalog {
 public:
  // A user's kind replaces a built-in one of its name, so that it goes on working when a release adds that kind.
  std::expected<void, std::string> add(const pb::Kind& file);

  const Kind* find(std::string_view name) const;

  // The kind that a person means by "pubsubtopic", "PubSubTopics", a short name or "pubsubtopics.GROUP", Secret and
  // Namespace included; "" if there is none.
  std::string resolve(std::string_view word) const;

  std::vector<std::string> names() const;
  const std::vector<pb::Kind>& user_kinds() const { return user_kinds_; }

 private:
  mutable std::map<std::string, std::unique_ptr<const Kind>, std::less<>> loaded_;
  std::vector<pb::Kind> user_kinds_;
};

}  // namespace kedge
