#include "reconcilers/core/left_out.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "reconcilers/core/family.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/iam/grants.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

std::string group_in(const std::string& api_version) {
  return api_version.contains('/') ? api_version.substr(0, api_version.find('/')) : "";
}

std::string group_of(const Catalog& catalog, const std::string& kind) {
  return is_local_kind(kind) ? group_in(local_api_version(kind)) : catalog.find(kind)->file().group();
}

// A cluster has accepted it, so what kedge has against it is no slip of the hand.
bool is_from_cluster(const json::object& document) { return !text_at(document, "metadata.uid").empty(); }

// Some real kinds are as near to one of ours as a slip is: BigLakeTable, which is of another group, and
// IAMServiceAccountKey, which adds a word.
bool is_misspelt(const Catalog& catalog, const std::string& kind, const std::string& api_version) {
  auto names = catalog.names();
  names.insert(names.end(), {std::string(kNamespaceKind), std::string(kSecretKind), std::string(kProviderConfigKind)});
  const auto meant = nearest(kind, names);
  if (meant.empty() || (!api_version.empty() && group_in(api_version) != group_of(catalog, meant))) return false;
  return !kind.starts_with(meant) || std::isupper(static_cast<unsigned char>(kind[meant.size()])) == 0;
}

// Each of these gives "" if it has nothing against the document.
std::string why_kind_is_lacking(const Catalog& catalog, const json::object& document) {
  const auto kind = text_at(document, "kind");
  const auto api_version = text_at(document, "apiVersion");
  if (kind.empty() || api_version.empty()) return {};
  if (is_local_kind(kind) || catalog.find(kind)) {
    // Other providers of Crossplane's have kinds of these names, and so do its users' claims.
    const auto group = group_in(api_version);
    const auto ours = group_of(catalog, kind);
    const bool may_be_slip =
        !is_local_kind(kind) || (ours.starts_with(group.substr(0, group.find('.'))) && !nearest(group, {ours}).empty());
    const bool is_another = !group.empty() && group != ours && (is_from_cluster(document) || !may_be_slip);
    return is_another ? fmt::format("kedge has no {} of {}", kind, group) : "";
  }
  if (is_misspelt(catalog, kind, api_version)) return {};
  return text_at(document, "spec.actuationMode") == "Paused"
             ? "kedge does not have this kind, and does not take over its pause: see `kedge pause`"
             : "kedge does not have this kind";
}

std::string why_content_is_lacking(const Catalog& catalog, const json::object& document, const Problems& problems) {
  std::string why;
  for (const auto& problem : problems.all()) {
    const bool lacks_kind = problem.message.contains("a kind that kedge does not have");
    if (problem.is_warning && !lacks_kind) continue;
    // No cluster checks kedge's own annotations. And what needs an object of unknown kind could not follow it out.
    const bool must_be_right =
        problem.path.contains("kedge/") || problem.path == "kind" || problem.path == "apiVersion";
    if (!lacks_kind && (must_be_right || !is_from_cluster(document))) return {};
    if (why.empty()) why = problem.path.empty() ? problem.message : problem.path + ": " + problem.message;
  }
  if (!why.empty()) return why;
  const auto* kind = catalog.find(text_at(document, "kind"));
  if (!kind || !kind->is_grant()) return {};
  const auto target = text_at(document, "spec.resourceRef.kind");
  const bool is_known = catalog.find(target) != nullptr;
  if (kind_with_policy(catalog, target)) {
    return is_known || !find(document, "spec.resourceRef.name")
               ? ""
               : fmt::format("it names a {}, a kind that kedge does not have; use external", target);
  }
  if (!is_known && !is_from_cluster(document) &&
      is_misspelt(catalog, target, text_at(document, "spec.resourceRef.apiVersion")))
    return {};
  return "kedge knows of no IAM policy on a " + target;
}

class Sifter {
 public:
  Sifter(std::string_view space, const Catalog& catalog) : space_(space), catalog_(catalog) {}

  void note_deletion(std::size_t index, const json::value& document) {
    if (find(object_of(&document), "metadata.deletionTimestamp")) leave(index, document, "it was being deleted");
  }

  // Without their Namespace they would lose its project and its deletion policy.
  void note_namespace(std::size_t index, const json::value& document) {
    const auto key = Key::of_namespace(text_at(object_of(&document), "metadata.namespace")).text();
    if (gone_.contains(key)) leave(index, document, "its Namespace was being deleted");
  }

  void note_support(std::size_t index, const json::value& document) {
    if (reasons.contains(index)) return;
    if (auto why = why_kind_is_lacking(catalog_, object_of(&document)); !why.empty())
      return leave(index, document, why);
    Problems problems;
    auto manifest = check_manifest(document, space_, catalog_, problems);
    if (auto why = why_content_is_lacking(catalog_, object_of(&document), problems); !why.empty())
      return leave(index, document, why);
    if (!manifest) return;
    const State nothing;
    const Object object{.key = manifest->key,
                        .kind = manifest->kind,
                        .body = std::make_shared<const json::object>(std::move(manifest->content))};
    for (auto& target : references_of({nothing, catalog_, pb::Settings::default_instance()}, object, {}))
      referrers_.emplace(std::move(target), std::pair(index, &document));
  }

  // They could never become ready.
  void leave_referrers() {
    while (!gone_.empty()) {
      const auto key = gone_.extract(gone_.begin()).value();
      for (auto [at, end] = referrers_.equal_range(key); at != end; ++at)
        leave(at->second.first, *at->second.second, "it refers to " + title_of(key) + ", which is left out");
    }
  }

  std::map<std::size_t, std::string> reasons;

 private:
  void leave(std::size_t index, const json::value& document, const std::string& why) {
    if (!reasons.emplace(index, why).second) return;
    Problems problems;
    const auto key = identify_document(document, space_, catalog_, problems);
    if (key && !problems.has_error()) gone_.insert(key->text());
  }

  std::string_view space_;
  const Catalog& catalog_;
  std::set<std::string> gone_;  // the keys of those that are left out
  std::multimap<std::string, std::pair<std::size_t, const json::value*>> referrers_;
};

}  // namespace

json::array left_out_of(const std::vector<const json::value*>& documents, std::string_view default_namespace,
                        const Catalog& catalog, bool unsupported) {
  Sifter sifter(default_namespace, catalog);
  const auto each = [&](auto note) {
    for (std::size_t i = 0; i < documents.size(); ++i) (sifter.*note)(i, *documents[i]);
  };
  each(&Sifter::note_deletion);
  each(&Sifter::note_namespace);
  if (unsupported) each(&Sifter::note_support);
  sifter.leave_referrers();
  json::array left_out;
  for (const auto& [index, reason] : sifter.reasons) {
    const auto& object = object_of(documents[index]);
    left_out.push_back({{"index", static_cast<std::int64_t>(index)},
                        {"kind", text_at(object, "kind")},
                        {"namespace", text_at(object, "metadata.namespace")},
                        {"name", text_at(object, "metadata.name")},
                        {"reason", reason}});
  }
  return left_out;
}

std::set<std::size_t> indices_in(const json::array& left_out) {
  std::set<std::size_t> indices;
  for (const auto& entry : left_out) indices.insert(entry.at("index").to_number<std::size_t>());
  return indices;
}

}  // namespace kedge
