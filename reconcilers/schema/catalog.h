#pragma once

#include <expected>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/kind.h"

namespace kedge {

// The kinds that stand for nothing in the cloud.
inline constexpr std::string_view kNamespaceKind = "Namespace";
inline constexpr std::string_view kSecretKind = "Secret";
inline constexpr std::string_view kProviderConfigKind = "ProviderConfig";

// What reads and writes one IAM policy for all the objects that grant on it. No manifest describes it.
inline constexpr std::string_view kPolicyKind = "IAMPolicyOf";

inline bool is_local_kind(std::string_view kind) {
  return kind == kNamespaceKind || kind == kSecretKind || kind == kProviderConfigKind;
}
inline std::string local_api_version(std::string_view kind) {
  return kind == kProviderConfigKind ? "gcp.crossplane.io/v1beta1" : "v1";
}

// Every kind of cloud resource that kedge knows. A built-in one is parsed on first use, so use it from one thread.
class Catalog {
 public:
  // A user's kind replaces a built-in one of its name, so that it goes on working when a release adds that kind.
  std::expected<void, std::string> add(const pb::Kind& file);

  const Kind* find(std::string_view name) const;

  // The kind that a person means by "pubsubtopic", "PubSubTopics", a short name or "pubsubtopics.GROUP", Secret and
  // Namespace included; "" if there is none.
  std::string resolve(std::string_view word) const;

  // Whether its objects are in no namespace.
  bool is_cluster_scoped(std::string_view kind) const;

  std::vector<std::string> names() const;
  const std::vector<pb::Kind>& user_kinds() const { return user_kinds_; }

 private:
  mutable std::map<std::string, std::unique_ptr<const Kind>, std::less<>> loaded_;
  std::vector<pb::Kind> user_kinds_;
};

}  // namespace kedge
