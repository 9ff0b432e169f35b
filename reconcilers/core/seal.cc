#include "reconcilers/core/seal.h"

#include <map>

#include "reconcilers/core/leaves.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

template <class Visit>
void visit_inline_secrets(const Manifest& manifest, json::object& content, Visit visit) {
  if (manifest.key.kind == kSecretKind) {
    for (auto& pair : content["data"].as_object()) visit(pair.value(), child_path("data", pair.key()));
  } else if (manifest.kind && manifest.kind->has_secrets() && content.contains("spec")) {
    const auto each = [&](const Field& field, json::value& value, const std::string& path) {
      if (auto* secret = inline_secret(field, value)) visit(*secret, path);
    };
    visit_indirect(manifest.kind->spec(), content["spec"], each, "spec");
  }
}

// Several tools keep a copy of the whole manifest in an annotation, as kubectl does.
void drop_copies(json::object& content, const std::string& secret) {
  auto* annotations = content["metadata"].as_object().if_contains("annotations");
  if (!annotations || secret.empty()) return;
  const auto in_json = to_text(json::value(secret));
  json::object kept;
  for (const auto& pair : annotations->as_object()) {
    const auto text = text_of(&pair.value());
    const bool is_ours = pair.key().starts_with("kedge/") || pair.key().starts_with("cnrm.cloud.google.com/") ||
                         pair.key().starts_with("crossplane.io/");
    if (is_ours || !(text.contains(secret) || text.contains(in_json) || text.contains(to_base64(secret))))
      kept.insert(pair);
  }
  *annotations = std::move(kept);
  if (annotations->get_object().empty()) content["metadata"].get_object().erase("annotations");
}

}  // namespace

void seal_manifest(Manifest& manifest, const std::optional<Object>& stored, const Seal& seal, Problems& problems) {
  std::map<std::string, std::string> known;
  if (stored) {
    auto content = stored->manifest;
    visit_inline_secrets(manifest, content,
                         [&](json::value& value, const std::string& path) { known[path] = text_of(&value); });
  }
  visit_inline_secrets(manifest, manifest.content, [&](json::value& value, const std::string& path) {
    const auto text = text_of(&value);
    if (text != kSensitive) {
      const auto secret = manifest.kind ? text : from_base64(text).value_or("");
      value = json::string(seal(secret));
      drop_copies(manifest.content, secret);
    } else if (known.contains(path)) {
      value = json::string(known[path]);
    } else {
      problems.error(path, "reads (sensitive), but kedge has no stored value to keep; give the value itself");
    }
  });
}

}  // namespace kedge
