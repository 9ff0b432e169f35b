#include "tests/simulation/rig.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "daemon/engine/plan.h"
#include "daemon/engine/replay.h"
#include "reconcilers/core/family.h"
#include "reconcilers/schema/document.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::int64_t kCallMs = 10;
constexpr int kMostTurnsAtOneTime = 10'000;

}  // namespace

Rig::Rig() : cloud([this] { return now_ms_; }) {
  settings.set_project("demo");
  settings.set_resync_ms(600'000);
  EXPECT_TRUE(restart());
}

void Rig::define(const std::string& kind_file) {
  const auto kind = parse_kind_file(kind_file);
  ASSERT_TRUE(kind) << kind.error();
  if (!kinds_.contains(kind->kind())) cloud.add_api(kind->api());
  kinds_[kind->kind()] = *kind;
}

std::expected<void, std::string> Rig::restart() {
  engine_.reset();
  answers_.clear();
  unsent_.clear();
  must_crash_ = false;
  catalog_ = std::make_unique<Catalog>();
  budgets_ = std::make_unique<Budgets>(budget_options);
  engine_ = std::make_unique<Engine>(&disk_, *catalog_, vault_, *budgets_, *observer);
  for (const auto& [name, kind] : kinds_) {
    if (auto added = catalog_->add(kind); !added) return added;
  }
  return engine_->start(settings, now_ms_);
}

void Rig::store(const pb::Commit& commit) {
  for (const auto& event : commit.events()) {
    EXPECT_EQ(event.seq(), events_.size() + 1);
    events_.push_back(event);
    const auto& call = event.decided().intent().http();
    if (event.decided().has_intent()) unsent_.emplace(call.method() + " " + call.url(), event.seq());
  }
  for (const auto& row : commit.rows())
    disk_.put(row.table(), row.key(), row.has_value() ? std::optional(row.value()) : std::nullopt);
}

bool Rig::is_journaled(const Call& call) {
  const auto intent = unsent_.find(call.request.method + " " + call.request.url);
  if (intent == unsent_.end()) return false;
  unsent_.erase(intent);
  return true;
}

std::int64_t Rig::turn(Engine& engine, std::multimap<std::int64_t, std::pair<std::uint64_t, HttpResult>>& answers) {
  while (!answers.empty() && answers.begin()->first <= now_ms_) {
    auto [id, result] = std::move(answers.extract(answers.begin()).mapped());
    engine.answer(id, std::move(result), now_ms_);
  }
  auto output = engine.poll(now_ms_);
  // Calls go before the commit is stored, so that one which should have waited for it is caught.
  for (auto& call : output.calls) {
    const bool is_write = call.request.method != "GET" && !call.request.url.contains(":getIamPolicy");
    EXPECT_TRUE(!is_write || is_journaled(call))
        << "no synced intent: " << call.request.method << " " << call.request.url;
    const auto reply = cloud.handle(call.request);
    const auto& exchange = exchanges.emplace_back(now_ms_, call.request, reply.response, is_write);
    must_crash_ = crash_if && crash_if(&exchange);
    if (must_crash_) return now_ms_;
    auto result = reply.response ? HttpResult(*reply.response)
                                 : std::unexpected(HttpFailure{HttpFailure::Kind::kLost, "connection reset"});
    answers.emplace(now_ms_ + kCallMs + reply.delay.count(), std::pair(call.id, std::move(result)));
  }
  if (output.commit) {
    store(*output.commit);
    engine.synced();
    must_crash_ = crash_if && crash_if(nullptr);
    return now_ms_;
  }
  return std::min(output.wake_ms, answers.empty() ? kNever : answers.begin()->first);
}

void Rig::run(std::int64_t span_ms) {
  const auto end_ms = now_ms_ + span_ms;
  for (int turns = 0;; ++turns) {
    ASSERT_LT(turns, kMostTurnsAtOneTime) << "the engine spins";
    const auto next_ms = turn(*engine_, answers_);
    if (must_crash_) {
      ASSERT_TRUE(restart());
    }
    if (next_ms > end_ms) break;
    if (next_ms > now_ms_) turns = 0;
    now_ms_ = std::max(now_ms_, next_ms);
  }
  now_ms_ = end_ms;
}

Admission Rig::submit(Submission submission) {
  submission.caller = "tester";
  auto admission = engine_->submit(std::move(submission), now_ms_);
  const auto held = std::exchange(crash_if, nullptr);
  run(0);
  crash_if = held;
  return admission;
}

json::object Rig::plan(Submission submission) {
  Plan plan(&engine_->world().state, *catalog_, settings, vault_, *budgets_);
  plan.submit(std::move(submission), now_ms_);
  decltype(answers_) answers;
  const auto made = exchanges.size();
  for (auto next_ms = turn(plan.engine(), answers); next_ms != kNever; next_ms = turn(plan.engine(), answers))
    now_ms_ = next_ms;
  EXPECT_TRUE(plan.engine().is_idle());
  exchanges.resize(made);
  return plan.result();
}

std::string Rig::verify() const {
  Replay replay(disk_, true);
  for (const auto& event : events_) {
    if (!replay.add(event)) break;
  }
  replay.finish(true);
  const auto& failure = replay.failure();
  return failure ? fmt::format("event {} of {}: {}", failure->seq, failure->key, failure->what) : "";
}

std::expected<std::vector<Manifest>, std::string> short_manifests(const std::string& text, const Catalog& catalog) {
  std::vector<std::pair<std::string, std::string>> parts;
  for (const auto& line : split(text, '\n')) {
    if (line.starts_with("== ")) {
      parts.emplace_back(line.substr(3), "");
    } else if (!parts.empty()) {
      parts.back().second += line + "\n";
    }
  }
  std::vector<Manifest> manifests;
  for (const auto& [title, yaml] : parts) {
    const auto documents = read_yaml(yaml, title);
    if (!documents) return std::unexpected(documents.error());
    auto document = object_of(documents->empty() ? nullptr : &documents->front().value);
    const auto words = split(title, ' ');
    const auto name = split(words.at(1), '/');
    const auto* kind = catalog.find(words[0]);
    document["kind"] = words[0];
    document["apiVersion"] = kind ? kind->file().group() + "/" + kind->file().versions(0) : local_api_version(words[0]);
    put(document, split("metadata.name", '.'), json::string(name.back()));
    Problems problems;
    auto manifest = check_manifest(document, name.size() == 2 ? name[0] : kDefaultNamespace, catalog, problems);
    for (const auto& problem : problems.all()) {
      if (!problem.is_warning) return std::unexpected(fmt::format("{}: {}: {}", title, problem.path, problem.message));
    }
    manifests.push_back(std::move(*manifest));
  }
  return manifests;
}

}  // namespace kedge
