#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "reconcilers/schema/json.h"

// The findings of `kedge doctor`, and those of its checks that make no call.
namespace kedge {

struct Check {
  enum class Result { kOk, kUnchecked, kWarning, kFailed };
  std::string topic;
  Result result = Result::kOk;
  std::string message;
  std::string advice;
};
using Checks = std::vector<Check>;

json::object checks_view(const Checks& checks);

// `refusal` is why the daemon's last reload failed, if it did.
Check check_running_config(const std::string& refusal);
Check check_folder(const json::object& view);

// `outage` is why a daemon cannot write its journal, if it cannot.
Check check_disk(const std::filesystem::path& data_dir, const std::string& outage);

}  // namespace kedge
