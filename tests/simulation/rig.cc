#include "tests/simulation/rig.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "daemon/engine/plan.h"
#include "reconcilers/core/family.h"
#include "reconcilers/schema/document.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::int64_t kCallMs = 10;

HttpResult result_of(const sandbox::Reply& reply) {
  if (reply.response) return *reply.response;
  return std::unexpected(CallFailure{CallFailure::Kind::kLost, "connection reset"});
}

}  // namespace

Rig::Rig() { EXPECT_TRUE(restart()); }

void Rig::define(const std::string& kind_file) {
  const auto kind = parse_kind_file(kind_file);
  ASSERT_TRUE(kind) << kind.error();
  Machine::define(*kind);
}

void Rig::carry(const HttpRequest& request, Respond respond) {
  auto own = intercept ? intercept(request) : std::nullopt;
  const auto reply = own ? sandbox::Reply{std::move(own)} : cloud.handle(request);
  exchanges.emplace_back(now_ms(), request, reply.response, is_write(request));
  respond(kCallMs + reply.delay.count(), result_of(reply));
}

void Rig::carry_outside(const CallRequest& request, Respond respond) {
  respond(kCallMs,
          std::unexpected(CallFailure{CallFailure::Kind::kRefused, "a rig cannot reach " + subject_of(request)}));
}

std::optional<Machine::Crash> Rig::crash_at(const Moment& moment) {
  const bool has_sent = moment.step == Moment::Step::kSend;
  const bool is_asked = crash_if && moment.is_after && (has_sent || moment.step == Moment::Step::kSync);
  return is_asked && crash_if(has_sent ? &exchanges.back() : nullptr) ? std::optional(Crash{down_ms}) : std::nullopt;
}

void Rig::violate(std::string_view invariant, std::string what) { ADD_FAILURE() << invariant << ": " << what; }

Admission Rig::submit(Submission submission) {
  submission.caller = "tester";
  auto admission = engine().submit(std::move(submission), clock_ms());
  const auto held = std::exchange(crash_if, nullptr);
  run(0);
  crash_if = held;
  return admission;
}

json::object Rig::plan(Submission submission) {
  Plan plan(&engine().world().state, catalog(), settings, vault(), budgets());
  plan.submit(std::move(submission), now_ms());
  std::multimap<std::int64_t, std::pair<std::uint64_t, CallResult>> answers;
  for (auto next_ms = now_ms(); next_ms != kNever;) {
    pass(next_ms - now_ms());
    while (!answers.empty() && answers.begin()->first <= now_ms()) {
      auto [id, result] = std::move(answers.extract(answers.begin()).mapped());
      plan.engine().answer(id, std::move(result), now_ms());
    }
    const auto output = plan.engine().poll(now_ms());
    for (const auto& call : output.calls) {
      EXPECT_FALSE(is_write(call.request)) << "a plan wrote to " << subject_of(call.request);
      carry(std::get<HttpRequest>(call.request), [&](std::int64_t delay_ms, CallResult result) {
        answers.emplace(now_ms() + delay_ms, std::pair(call.id, std::move(result)));
      });
    }
    next_ms = std::min(output.wake_ms, answers.empty() ? kNever : answers.begin()->first);
  }
  EXPECT_TRUE(plan.engine().is_idle());
  return plan.result();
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
