#include "daemon/api/kubernetes/statuses.h"

#include <fmt/format.h>

#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/text.h"

namespace kedge::kubernetes {
namespace {

std::string sentence_of(const Problem& problem) {
  return problem.path.empty() ? problem.message : problem.path + ": " + problem.message;
}

}  // namespace

HttpResponse bad_request(std::string_view message) { return failure(400, "BadRequest", message); }

HttpResponse not_found(const Key& key) { return failure(404, "NotFound", key.title() + " not found"); }

HttpResponse invalid(const Key& key, const Problems& problems) {
  json::array causes;
  std::vector<std::string> messages;
  for (const auto& problem : problems.all()) {
    if (problem.is_warning) continue;
    causes.push_back({{"reason", "FieldValueInvalid"}, {"field", problem.path}, {"message", problem.message}});
    messages.push_back(sentence_of(problem));
  }
  auto status =
      failure_status(422, "Invalid", fmt::format("{} is invalid: {}", trim(key.title()), fmt::join(messages, "; ")));
  status["details"] = {{"kind", key.kind}, {"name", key.name}, {"causes", std::move(causes)}};
  return json_response(status, 422);
}

HttpResponse invalid(const Key& key, std::string path, std::string message) {
  Problems problems;
  problems.error(std::move(path), std::move(message));
  return invalid(key, problems);
}

HttpResponse conflicting(const std::vector<Conflict>& conflicts) {
  json::array causes;
  std::vector<std::string> messages;
  for (const auto& conflict : conflicts) {
    const auto message = fmt::format("conflict with {}", quote(conflict.manager));
    causes.push_back({{"reason", "FieldManagerConflict"}, {"field", conflict.field}, {"message", message}});
    messages.push_back(fmt::format("{}: {}", message, conflict.field));
  }
  auto status = failure_status(409, "Conflict",
                               fmt::format("Apply failed with {} conflict{}: {}", conflicts.size(),
                                           conflicts.size() == 1 ? "" : "s", fmt::join(messages, "; ")));
  status["details"].emplace_object()["causes"] = std::move(causes);
  return json_response(status, 409);
}

void add_warnings(const Problems& problems, HttpResponse& response) {
  for (const auto& problem : problems.all()) {
    if (!problem.is_warning || response.headers.size() > limits::kProblemsShown) continue;
    std::string text;
    for (const char letter : printable(sentence_of(problem))) {
      const bool begins_character = (static_cast<unsigned char>(letter) & 0xC0U) != 0x80U;
      if (text.size() >= limits::kWarningBytes && begins_character) break;
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter;
    }
    response.headers.emplace_back("Warning", fmt::format("299 - \"{}\"", text));
  }
}

}  // namespace kedge::kubernetes
