// Each file in lives/ is one life: applies, with a line "----" between them, and then the deletion of all. An apply may
// begin with a line "fault JSON" for the sandbox. kedge dies at each of the life's moments in turn.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <boost/algorithm/string/finder.hpp>
#include <boost/algorithm/string/iter_find.hpp>
#include <filesystem>
#include <fstream>

#include "reconcilers/schema/text.h"
#include "tests/simulation/rig.h"

namespace kedge {
namespace {

const std::filesystem::path kLives = KEDGE_SOURCE_DIR "/tests/simulation/lives";
constexpr std::int64_t kLongEnoughMs = 240'000;

// What came of one apply, or of the deletion.
struct Chapter {
  std::map<std::string, std::vector<std::string>> writes;  // that changed something, for each resource
  std::set<std::string> resources;
  std::map<std::string, bool> readiness;  // of each object
};

class Mortal : public Rig {
 public:
  // Its moments count from 1. The one between an append and its sync comes twice: with the commit lost, and kept.
  explicit Mortal(int last_moment) : last_moment_(last_moment) {
    control("PATCH", "settings", R"({"operationMs": 500})");
  }

  std::vector<Chapter> live(const std::string& name) {
    std::ifstream file(kLives / (name + ".txt"));
    const std::string text(std::istreambuf_iterator<char>(file), {});
    std::vector<std::string> applies;
    std::vector<Chapter> chapters;
    for (const auto& apply : boost::iter_split(applies, text, boost::first_finder("----\n"))) {
      if (apply.starts_with("fault ")) control("POST", "faults", split(apply.substr(6), '\n').front());
      const auto manifests = short_manifests(apply, catalog());
      EXPECT_TRUE(manifests) << manifests.error();
      chapters.push_back(see_through({.manifests = manifests.value()}));
    }
    Submission deletion;
    for (const auto& [key, is_ready] : chapters.back().readiness) deletion.deletions.push_back(Key::parse(key));
    chapters.push_back(see_through(deletion));
    EXPECT_EQ(verify(), "");
    return chapters;
  }

  int moments() const { return moments_; }
  const std::string& death() const { return death_; }

 private:
  std::optional<Crash> crash_at(const Moment& moment) override {
    for (const bool keeps_unsynced : {false, true}) {
      if ((keeps_unsynced && !has_unsynced()) || ++moments_ != last_moment_) continue;
      death_ = fmt::format("{} of {}{}", name_of(moment.step, moment.is_after), moment.subject,
                           keeps_unsynced ? ", which the disk keeps" : "");
      return Crash{.keeps_unsynced = keeps_unsynced};
    }
    return std::nullopt;
  }

  json::object control(const std::string& method, const std::string& route, const std::string& body = "") {
    const auto reply = cloud.handle({.method = method, .url = "https://sandbox/sandbox/" + route, .body = body});
    EXPECT_EQ(reply.response->status, 200) << reply.response->body;
    return parse_object(reply.response->body).value();
  }

  Chapter see_through(const Submission& submission) {
    const auto crashes_before = crashes();
    EXPECT_FALSE(submit(submission).is_refused());
    if (crashes() != crashes_before) submit(submission);
    run(kLongEnoughMs);

    Chapter chapter;
    std::set<std::string> spent;
    const auto log = control("GET", "log");
    control("DELETE", "log");
    for (const auto& call : array_of(find(log, "calls"))) {
      if (!is_true(member(&call, "applied"))) continue;
      const auto target = text_of(member(&call, "path"));
      // Compute's global setLabels takes no request id. Of two operations with one fingerprint, the second fails.
      const auto fingerprint = text_of(member(member(&call, "body"), "labelFingerprint"));
      if (!target.contains("requestId") && !fingerprint.empty() && !spent.emplace(target + fingerprint).second)
        continue;
      const auto path = split(target, '?').front();
      chapter.writes[text_of(member(&call, "resource"))].push_back(
          fmt::format("{} {}", text_of(member(&call, "method")), path.substr(path.rfind('/') + 1)));
    }
    const auto listing = control("GET", "resources");
    for (const auto& resource : object_of(find(listing, "resources"))) chapter.resources.emplace(resource.key());
    disk().objects("", [&](const pb::ObjectState& object) {
      if (!object.key().starts_with(kPolicyKind)) chapter.readiness[object.key()] = object.findings().status().ready();
    });
    return chapter;
  }

  int last_moment_;
  int moments_ = 0;
  std::string death_;
};

std::vector<std::string> lives() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kLives)) names.push_back(entry.path().stem());
  std::ranges::sort(names);
  return names;
}

class Crashes : public testing::TestWithParam<std::string> {};

TEST_P(Crashes, AtAnyMomentLeadToTheSameWritesAsNone) {
  Mortal spared(0);
  const auto expected = spared.live(GetParam());
  for (const auto& chapter : std::span(expected).first(expected.size() - 1)) {
    EXPECT_THAT(chapter.writes, testing::Not(testing::IsEmpty())) << "an apply of the life does nothing";
    if (GetParam().ends_with("_refused")) continue;
    EXPECT_THAT(chapter.readiness, testing::Each(testing::Pair(testing::_, true)));
  }
  EXPECT_THAT(expected.back().readiness, testing::IsEmpty());
  RecordProperty("moments", spared.moments());

  for (int moment = 1; moment <= spared.moments() && !HasFailure(); ++moment) {
    Mortal mortal(moment);
    const auto chapters = mortal.live(GetParam());
    ASSERT_NE(mortal.death(), "");
    for (std::size_t step = 0; step < expected.size(); ++step) {
      SCOPED_TRACE(fmt::format("step {}, with a crash at moment {}: {}", step + 1, moment, mortal.death()));
      EXPECT_EQ(chapters[step].writes, expected[step].writes);
      EXPECT_EQ(chapters[step].resources, expected[step].resources);
      EXPECT_EQ(chapters[step].readiness, expected[step].readiness);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Lives, Crashes, testing::ValuesIn(lives()), [](const auto& life) { return life.param; });

TEST(Lives, OfAVmLeaveItRunningAfterOneStop) {
  const auto writes_of = [](const std::string& life) { return Mortal(0).live(life).at(1).writes.begin()->second; };
  EXPECT_THAT(writes_of("vm_resize"), testing::ElementsAre("POST stop", "POST setMachineType", "POST start"));
  EXPECT_THAT(writes_of("vm_resize_refused"), testing::ElementsAre("POST stop", "POST start"));
}

}  // namespace
}  // namespace kedge
