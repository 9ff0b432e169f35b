#include "daemon/shell/checks.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace kedge {
namespace {

namespace fs = std::filesystem;
using enum Check::Result;

constexpr std::uintmax_t kRoomToWarnOfBytes = std::uintmax_t{1} << 30;
constexpr std::uintmax_t kRoomToFailBytes = std::uintmax_t{128} << 20;

}  // namespace

json::object checks_view(const Checks& checks) {
  constexpr std::array kResults = {"ok", "unchecked", "warning", "failed"};
  json::object view = {{"ok", std::ranges::count(checks, kFailed, &Check::result) == 0}};
  auto& views = view["checks"].emplace_array();
  for (const auto& check : checks) {
    views.push_back({{"topic", check.topic},
                     {"result", kResults.at(static_cast<std::size_t>(check.result))},
                     {"message", check.message},
                     {"advice", check.advice}});
  }
  return view;
}

Check check_running_config(const std::string& refusal) {
  if (refusal.empty()) return {"config", Check::Result::kOk, "the daemon is running on it"};
  return {"config", Check::Result::kFailed, "the last reload was refused: " + refusal.substr(0, refusal.find('\n')),
          "Mend the file, and reload again. Until then the daemon keeps the old settings"};
}

Check check_folder(const json::object& view) {
  const auto state = text_at(view, "state");
  if (state == "good") return {"folder", Check::Result::kOk, "its manifests are applied"};
  if (state == "reading") return {"folder", Check::Result::kUnchecked, "it has not been read yet"};
  return {"folder", Check::Result::kFailed, "it is refused: " + text_of(&array_of(find(view, "faults")).front()),
          "Mend what `kedge folder` lists. Until then the daemon keeps the last good set"};
}

Check check_disk(const fs::path& data_dir, const std::string& outage) {
  constexpr const char* kMakeRoom = "Make room on that disk, or keep less history.";
  if (!outage.empty()) return {"disk", kFailed, outage, kMakeRoom};
  std::error_code error;
  auto place = fs::absolute(data_dir, error);
  while (!fs::exists(place, error) && place.has_relative_path()) place = place.parent_path();
  if (!fs::is_directory(place, error))
    return {"disk", kFailed, fmt::format("{} is not a directory", place.string()), "Name another with --data-dir."};
  if (access(place.c_str(), W_OK | X_OK) != 0) {
    return {"disk", kFailed, fmt::format("{} cannot be written: {}", place.string(), std::strerror(errno)),
            "Run this as the daemon's user, and give that user the directory."};
  }
  const auto free_bytes = fs::space(place, error).available;
  if (error) return {"disk", kUnchecked, fmt::format("{}: {}", place.string(), error.message())};
  const auto result = free_bytes < kRoomToFailBytes ? kFailed : free_bytes < kRoomToWarnOfBytes ? kWarning : kOk;
  return {"disk", result, fmt::format("{} has {} MiB free", place.string(), free_bytes >> 20),
          result == kOk ? "" : kMakeRoom};
}

}  // namespace kedge
