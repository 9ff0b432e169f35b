#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/sandbox/cloud.h"
#include "reconcilers/core/admit.h"
#include "tests/simulation/machine/postgres_stand_in.h"

// A simulation has two halves. The story is what people do, and knows what the cloud should then hold. The stage is
// kedge on a machine and a network that fail.
namespace kedge::simulator {

class Stage {
 public:
  virtual ~Stage() = default;

  // As a client that sends it again after a crash: it returns once kedge has acknowledged or refused it.
  virtual Admission submit(Submission submission) = 0;
  virtual void run(std::int64_t span_ms) = 0;
  virtual std::int64_t now_ms() const = 0;

  virtual const Catalog& catalog() const = 0;
  // What `kedge get` shows of the object.
  virtual std::optional<json::object> get(const Key& key) = 0;
  // Calls that are made here meet no fault of the stage's, and the story does not hear of them.
  virtual sandbox::Cloud& cloud() = 0;
  virtual PostgresStandIn& postgres() = 0;

  // A line of the transcript.
  virtual void note(std::string line) = 0;
  // That something was exercised: `group` is "act", "fault", "kind" or "invariant".
  virtual void count(std::string_view group, std::string_view name) = 0;
  // The first one fails the run.
  virtual void violate(std::string_view invariant, std::string what) = 0;
};

class Story {
 public:
  virtual ~Story() = default;

  virtual std::size_t acts() const = 0;
  // Acts are played in order, and any may be left out: each has its own randomness, and does what it then can.
  virtual void play(std::size_t act) = 0;

  // Hears of each call of kedge's that reaches the cloud.
  virtual void after_call(const HttpRequest& /*request*/, const sandbox::Reply& /*reply*/) {}

  // Once the faults have stopped: lets kedge come to rest, and holds the cloud against the manifests.
  virtual void conclude() = 0;

  virtual std::size_t objects() const = 0;
  // Every secret value that it has given to kedge.
  virtual const std::vector<std::string>& secrets() const = 0;
};

std::unique_ptr<Story> make_story(std::uint64_t seed, const std::vector<std::string>& kinds, Stage& stage);

// The group and name of all that stories count, so that a zero shows.
std::vector<std::pair<std::string, std::string>> story_counts(const Catalog& catalog);

}  // namespace kedge::simulator
