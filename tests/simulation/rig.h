#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/engine/engine.h"
#include "ops/sandbox/cloud.h"

namespace kedge {

// The real engine, joined to the sandbox, a fake clock and a fake disk.
class Rig {
 public:
  static constexpr std::int64_t kEpochMs = 1'900'000'000'000;

  struct Exchange {
    std::int64_t time_ms = 0;
    HttpRequest request;
    std::optional<HttpResponse> response;
    bool is_write = false;
  };

  Rig();

  // Adds or replaces a kind, in kedge and in the sandbox. It counts from the next start.
  void define(const std::string& kind_file);
  // Drops all that is not synced, as kill -9 would. The error is why the new start was refused.
  std::expected<void, std::string> restart();

  // Returns once it is synced.
  Admission submit(Submission submission);
  json::object plan(Submission submission);
  void run(std::int64_t span_ms);

  // Asked after each sync and each call that reaches the cloud (null for a sync). If it says yes, kedge is restarted.
  std::function<bool(const Exchange*)> crash_if;

  // What `replay --verify` finds wrong with the journal, or "".
  std::string verify() const;

  Engine& engine() { return *engine_; }
  const Catalog& catalog() const { return *catalog_; }
  std::int64_t now_ms() const { return now_ms_; }
  const State& disk() const { return disk_; }
  const std::vector<pb::Event>& events() const { return events_; }

  pb::Settings settings;
  Budgets::Options budget_options{.enabled = false};
  sandbox::Cloud cloud;
  std::vector<Exchange> exchanges;
  Observer* observer = &nobody_;

 private:
  void store(const pb::Commit& commit);
  bool is_journaled(const Call& call);
  // Polls once, and returns when to poll again.
  std::int64_t turn(Engine& engine, std::multimap<std::int64_t, std::pair<std::uint64_t, HttpResult>>& answers);

  std::int64_t now_ms_ = kEpochMs;
  Observer nobody_;
  Vault vault_ = Vault::ephemeral();
  std::map<std::string, pb::Kind> kinds_;
  State disk_;
  std::vector<pb::Event> events_;
  std::multimap<std::string, std::uint64_t> unsent_;  // the method and URL of each synced intent

  std::unique_ptr<Catalog> catalog_;
  std::unique_ptr<Budgets> budgets_;
  std::unique_ptr<Engine> engine_;
  std::multimap<std::int64_t, std::pair<std::uint64_t, HttpResult>> answers_;
  bool must_crash_ = false;
};

// Manifests in short: a line "== Kind [namespace/]name" begins each, and the rest of it is YAML.
std::expected<std::vector<Manifest>, std::string> short_manifests(const std::string& text, const Catalog& catalog);

}  // namespace kedge
