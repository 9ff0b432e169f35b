#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "daemon/shell/config.h"
#include "daemon/shell/needs.h"

// The checks of `kedge doctor`. They change nothing, here or in the cloud.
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

// Reach, clock, credentials and permissions, after the checks that were made before. `done` is called later.
void check_cloud(boost::asio::io_context& io, Config config, Needs needs, Checks before,
                 std::function<void(const Checks&)> done);

}  // namespace kedge
