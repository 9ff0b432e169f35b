#include "daemon/api/apply_routes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "daemon/api/names.h"
#include "daemon/engine/plan.h"
#include "daemon/engine/views.h"
#include "reconcilers/core/deletion.h"
#include "reconcilers/core/family.h"
#include "reconcilers/core/left_out.h"
#include "reconcilers/schema/limits.h"

namespace kedge {
namespace {

// In the order of Verdict::Result.
constexpr std::array kResults = {"created", "configured", "unchanged", "deleting", "handedOver", "notFound"};

HttpResponse verdicts_response(const std::vector<Verdict>& verdicts, bool refused, const json::array& left_out = {}) {
  auto body = refused ? failure_status(422, "Invalid", "it was refused, and nothing of it was stored") : json::object();
  if (!left_out.empty()) body["leftOut"] = left_out;
  body["results"].emplace_array();
  // The results go in as text, one by one: as values, those of a large apply would take four times the room.
  auto response = json_response(std::move(body), refused ? 422 : 200);
  auto& text = response.body;
  text.resize(text.size() - std::string_view("]}").size());
  for (const auto& verdict : verdicts) {
    auto result = key_view(verdict.key);
    if (!refused) result["result"] = kResults.at(static_cast<std::size_t>(verdict.result));
    if (!verdict.problems.all().empty()) result["problems"] = problems_view(verdict.problems);
    text.append(&verdict == &verdicts.front() ? "" : ",").append(to_text(result));
  }
  text.append("]}");
  return response;
}

std::string default_namespace_of(const json::object& body) {
  auto space = text_at(body, "namespace");
  return space.empty() ? std::string(kDefaultNamespace) : space;
}

// Takes out of the documents those that the request asks to have skipped, and lists them.
json::array leave_out(json::object& body, const Catalog& catalog) {
  const bool unsupported = is_true(find(body, "skipUnsupported"));
  const auto& given = array_of(find(body, "documents"));
  if (given.empty() || given.size() > limits::kApplyObjects || !(unsupported || is_true(find(body, "skipDeleted"))))
    return {};
  auto& documents = body["documents"].get_array();
  std::vector<const json::value*> all;
  for (const auto& document : documents) all.push_back(&document);
  auto left_out = left_out_of(all, default_namespace_of(body), catalog, unsupported);
  const auto indices = indices_in(left_out);
  json::array kept;
  for (std::size_t i = 0; i < documents.size(); ++i) {
    if (!indices.contains(i)) kept.push_back(std::move(documents[i]));
  }
  documents = std::move(kept);
  return left_out;
}

// Hands each document to `take`, which returns its key. The error is the response to give.
template <class Take>
std::expected<std::vector<Verdict>, HttpResponse> read_documents(json::object& body, const json::array& left_out,
                                                                 Take take) {
  auto& documents = body["documents"];
  if (documents.is_null()) documents.emplace_array();
  if (!documents.is_array() || documents.get_array().size() > limits::kApplyObjects) {
    return std::unexpected(
        failure(400, "BadRequest", fmt::format("documents must be a list of at most {}", limits::kApplyObjects)));
  }
  const auto space = default_namespace_of(body);
  std::vector<Verdict> verdicts;
  std::size_t found = 0;
  for (auto& document : documents.get_array()) {
    auto& verdict = verdicts.emplace_back();
    verdict.key = take(std::move(document), space, verdict.problems);
    if (verdict.problems.has_error()) found += verdict.problems.all().size();
    if (found > limits::kProblemsSought) break;
  }
  if (std::ranges::any_of(verdicts, [](const Verdict& verdict) { return verdict.problems.has_error(); })) {
    return std::unexpected(verdicts_response(verdicts, true, left_out));
  }
  return verdicts;
}

// Those whose resources would be deleted, and could not be had again.
json::array precious_among(const World& world, const std::vector<Key>& keys) {
  json::array precious;
  for (const auto& key : keys) {
    const auto object = load_object(world, key.text());
    const auto why = object && !is_deleting(object->state) ? why_precious(world, *object) : std::nullopt;
    if (!why) continue;
    auto entry = key_view(key);
    entry["why"] = *why;
    precious.push_back(std::move(entry));
  }
  return precious;
}

}  // namespace

void apply_or_plan(Backend& backend, const ApiRequest& request, json::object body, bool is_plan, const Reply& reply) {
  const auto& catalog = backend.engine().world().catalog;
  Submission submission{.caller = request.caller,
                        .rebase = is_true(find(body, "rebase")),
                        .recheck = is_true(find(body, "recheck")),
                        .only_hand_over = true};
  auto replaced = keys_in(catalog, body);
  if (!replaced) return reply(failure(400, "BadRequest", replaced.error()));
  submission.deletions = std::move(*replaced);
  if (is_plan && !body.contains("documents") && submission.deletions.empty())
    submission.stored = stored_keys(backend.engine().world(), text_at(body, "namespace"));
  const auto left_out = leave_out(body, catalog);
  submission.manifests.reserve(std::min(array_of(find(body, "documents")).size(), limits::kApplyObjects));
  auto read = read_documents(body, left_out, [&](json::value document, const std::string& space, Problems& problems) {
    auto manifest = check_manifest(std::move(document), space, catalog, problems);
    return manifest ? submission.manifests.emplace_back(std::move(*manifest)).key : Key();
  });
  if (!read) return reply(std::move(read.error()));
  // A large apply needs the room.
  body.clear();
  std::map<std::size_t, Problems> warnings;
  for (std::size_t i = 0; auto& verdict : std::exchange(*read, {})) {
    if (!verdict.problems.all().empty()) warnings[i] = std::move(verdict.problems);
    ++i;
  }
  if (is_plan) {
    return backend.plan(std::move(submission), [reply, left_out](json::object plan) {
      if (!left_out.empty()) plan["leftOut"] = left_out;
      reply(json_response(plan));
    });
  }

  auto admission = backend.engine().submit(std::move(submission), backend.now_ms());
  for (const auto& [i, problems] : warnings) {
    for (const auto& warning : problems.all()) admission.verdicts[i].problems.warn(warning.path, warning.message);
  }
  reply(verdicts_response(admission.verdicts, admission.is_refused(), left_out));
}

HttpResponse delete_objects(Backend& backend, const ApiRequest& request, json::object body) {
  const auto world = backend.engine().world();
  auto keys = keys_in(world.catalog, body);
  if (!keys) return failure(400, "BadRequest", keys.error());
  const auto read =
      read_documents(body, {}, [&](const json::value& document, const std::string& space, Problems& problems) {
        return identify_document(document, space, world.catalog, problems).value_or(Key());
      });
  if (!read) return read.error();
  for (const auto& verdict : *read) keys->push_back(verdict.key);

  const bool abandon = is_true(find(body, "abandon"));
  if (auto precious = precious_among(world, *keys);
      !precious.empty() && !abandon && !is_true(find(body, "confirmed"))) {
    auto status = failure_status(409, "NeedsConsent", "some of these hold data or are purchases; confirm the delete");
    status["precious"] = std::move(precious);
    return json_response(status, 409);
  }
  const auto admission = backend.engine().submit(
      {.caller = request.caller, .deletions = std::move(*keys), .abandon = abandon}, backend.now_ms());
  return verdicts_response(admission.verdicts, admission.is_refused());
}

json::array problems_view(const Problems& problems) {
  json::array views;
  for (const auto& problem : problems.all()) {
    views.push_back({{"path", problem.path}, {"message", problem.message}, {"warning", problem.is_warning}});
  }
  return views;
}

}  // namespace kedge
