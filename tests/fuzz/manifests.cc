// YAML and JSON, validation and admission; then the decisions up to a create and past it.
#include "daemon/engine/engine.h"
#include "reconcilers/core/family.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/document.h"
#include "tests/fuzz/target.h"

namespace kedge {
namespace {

constexpr int kPolls = 10;

// A cloud that has nothing until it is written to, and then answers with what was written.
HttpResponse echo(const HttpRequest& request, std::string& written) {
  if (request.method != "GET") written = request.body;
  if (written.empty()) return {.status = 404, .body = R"({"error": {"code": 404, "status": "NOT_FOUND"}})"};
  return {.body = written};
}

void reconcile(std::vector<Manifest> manifests, const Catalog& catalog) {
  static const auto kVault = Vault::ephemeral();
  Budgets budgets({.enabled = false});
  Observer nobody;
  State stored;
  Engine engine(&stored, catalog, kVault, budgets, nobody);
  pb::Settings settings;
  settings.set_project("demo");
  std::int64_t now_ms = 1'900'000'000'000;
  require(engine.start(settings, now_ms).has_value(), "an empty engine starts");
  if (engine.submit({.manifests = std::move(manifests)}, now_ms).is_refused()) return;
  std::map<std::string, std::string> written;
  for (int poll = 0; poll < kPolls; ++poll) {
    const auto output = engine.poll(++now_ms);
    if (output.commit) {
      stored.put_rows(*output.commit->rows);
      engine.synced();
    }
    for (const auto& call : output.calls) {
      const auto* request = std::get_if<HttpRequest>(&call.request);
      if (!request) continue;
      const auto& url = request->url;
      require(url.starts_with("https://") && url.find_first_of(" \r\n#") == std::string::npos, "a URL stays one");
      engine.answer(call.id, echo(*request, written[url.substr(0, url.find('/', 8))]), now_ms);
    }
  }
}

}  // namespace

void fuzz(std::string_view input) {
  static const Catalog kCatalog;
  auto documents = read_manifests(input, input.starts_with('{') ? "input.json" : "input.yaml");
  if (!documents) return;
  std::vector<Manifest> manifests;
  for (auto& document : *documents) {
    // What aliases have expanded may be past the limits when it is written out.
    if (const auto text = write_yaml(document.value); text.size() < 100'000 && !document.value.is_null()) {
      const auto again = read_yaml(text, "again.yaml");
      require(again && again->size() == 1 && canonical(again->front().value) == canonical(document.value),
              "what is written as YAML reads back the same");
    }
    Problems problems;
    auto manifest = check_manifest(document.value, "default", kCatalog, problems);
    require(manifest.has_value() != problems.has_error(), "a manifest is refused only with an error");
    for (const auto& problem : problems.all()) document.locate(problem.path);
    if (manifest) manifests.push_back(std::move(*manifest));
  }
  if (!manifests.empty()) reconcile(std::move(manifests), kCatalog);
}

}  // namespace kedge
