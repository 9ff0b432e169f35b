#include "tests/simulation/simulator/accounts.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "tests/simulation/simulator/failing_machine.h"

namespace kedge::simulator {
namespace {

std::string wanted_manifest(const State& state, const std::string& key) {
  const auto object = state.object(key);
  return object && !is_deleting(*object) ? state.body(object->manifest()) : "";
}

std::string first_loss(const Engine& engine, const std::map<std::string, std::string>& manifests) {
  static const RE2 kReference("(vault:[0-9a-f]+)");
  for (const auto& [key, manifest] : manifests) {
    if (wanted_manifest(engine.world().state, key) != manifest)
      return fmt::format("the last {} of {} is lost", manifest.empty() ? "deletion" : "apply", key);
    re2::StringPiece rest(manifest);
    for (std::string reference; RE2::FindAndConsume(&rest, kReference, &reference);) {
      if (!engine.secret(reference)) return "a secret of " + key + " is lost";
    }
  }
  return {};
}

}  // namespace

void Receipts::await(const State& state, const Admission& admission) {
  for (const auto& verdict : admission.verdicts) {
    const auto key = verdict.key.text();
    acknowledged_.try_emplace(key);
    awaited_[key] = wanted_manifest(state, key);
  }
}

void Receipts::acknowledge() {
  for (auto& [key, manifest] : std::exchange(awaited_, {})) acknowledged_[key] = std::move(manifest);
}

std::string Receipts::check(const Engine& engine) {
  if (first_loss(engine, awaited_).empty()) acknowledge();
  awaited_.clear();
  return first_loss(engine, acknowledged_);
}

Meter::Meter(const Catalog& catalog, Lot lot) {
  const bool is_tight = lot.in_thousand(250);
  const auto add = [&](const std::string& host) {
    auto own = lot.of(host);
    pb::Quota quota;
    quota.set_calls_per_minute(is_tight ? own.between(20, 60) : 600);
    if (is_tight && own.in_thousand(500)) quota.set_writes_per_minute(own.between(5, 20));
    options_.quotas[host] = quota;
  };
  add("cloudresourcemanager.googleapis.com");
  for (const auto& name : catalog.names()) add(catalog.find(name)->api().host());
}

std::string Meter::check(const HttpRequest& request, std::int64_t true_ms, std::int64_t clock_ms) {
  jumped_ms_ += std::max<std::int64_t>(0, clock_ms - true_ms - std::exchange(lead_ms_, clock_ms - true_ms));
  const auto time_ms = true_ms + jumped_ms_;
  // A bucket's URL names no project, so each bucket is counted by itself.
  static const RE2 kOwner("(?:/projects/|[?&]project=|/b/)([^/:?&]+)");
  std::string owner;
  const auto service = service_of(request.url);
  if (!RE2::PartialMatch(request.url, kOwner, &owner) || !options_.quotas.contains(std::string(service))) return {};
  const auto& quota = options_.quotas.at(std::string(service));
  const bool counts_apart = is_write(request) && quota.writes_per_minute() != 0;
  const auto budget = counts_apart ? quota.writes_per_minute() : quota.calls_per_minute();
  const auto calls = fmt::format("{} to {} for {}", counts_apart ? "writes" : "calls", service, owner);
  auto& times = last_minute_[calls];
  times.push_back(time_ms);
  std::erase_if(times, [&](std::int64_t sent_ms) { return sent_ms <= time_ms - 60'000; });
  return times.size() <= budget ? "" : fmt::format("{} {} in a minute, on a budget of {}", times.size(), calls, budget);
}

}  // namespace kedge::simulator
