#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tests/simulation/machine/machine.h"

namespace kedge {

// A machine for tests, on which nothing goes wrong unless a test orders it. Syncs take no time, and calls 10 ms.
class Rig : public Machine {
 public:
  struct Exchange {
    std::int64_t time_ms = 0;
    HttpRequest request;
    std::optional<HttpResponse> response;
    bool is_write = false;
  };

  Rig();

  void define(const std::string& kind_file);

  // Returns once it is synced.
  Admission submit(Submission submission);
  json::object plan(Submission submission);

  // Asked after each sync and each call that reaches the cloud (null for a sync). If it says yes, kedge is restarted.
  std::function<bool(const Exchange*)> crash_if;
  std::int64_t down_ms = 0;  // after such a crash
  // It may answer a call in the cloud's place.
  std::function<std::optional<HttpResponse>(const HttpRequest&)> intercept;

  std::vector<Exchange> exchanges;  // a plan's too

 protected:
  void carry(const HttpRequest& request, Respond respond) override;
  void carry_outside(const CallRequest& request, Respond respond) override;
  std::optional<Crash> crash_at(const Moment& moment) override;
  void violate(std::string_view invariant, std::string what) override;
};

// Manifests in short: a line "== Kind [namespace/]name" begins each, and the rest of it is YAML.
std::expected<std::vector<Manifest>, std::string> short_manifests(const std::string& text, const Catalog& catalog);

}  // namespace kedge
