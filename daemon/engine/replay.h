#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reconcilers/core/object.h"

namespace kedge {

// A place where the journal holds something other than what this program works out.
struct Disagreement {
  std::uint64_t seq = 0;
  std::string key;
  std::string version;  // that wrote the journal there
  std::string what;
};

// Folds a journal's events from the first, and can make each of its decisions again.
class Replay {
 public:
  static constexpr std::size_t kMostListed = 20;

  // Of `stored`, only the bodies are used until `finish`.
  Replay(const Tables& stored, bool verify);

  // Returns whether all is well so far.
  bool add(const pb::Event& event);
  // Call it after the last event that is added. With `is_whole`, the stored state must be what the events led to.
  void finish(bool is_whole);

  World world() const { return {state_, *catalog_, started_.settings()}; }
  std::uint64_t decisions() const { return decisions_; }
  // The first one in what this version wrote, or in the journal's own consistency.
  const std::optional<Disagreement>& failure() const { return failure_; }
  // Where this version would have decided otherwise than another did.
  const std::vector<Disagreement>& others() const { return others_; }
  std::uint64_t other_count() const { return other_count_; }

 private:
  class Bodies : public Tables {
   public:
    explicit Bodies(const Tables& stored) : stored_(stored) {}
    std::optional<std::string> get(pb::Table table, std::string_view key) const override {
      return table == pb::BODIES ? stored_.get(table, key) : std::nullopt;
    }
    void scan(pb::Table /*table*/, std::string_view /*prefix*/, const Visit& /*visit*/) const override {}

   private:
    const Tables& stored_;
  };

  void start(const pb::Started& started);
  void check(const pb::Event& event, const pb::Decided& journaled);
  void check_stored(pb::Table table);

  const Tables& stored_;
  bool verify_;
  Bodies bodies_;
  State state_;
  std::unique_ptr<Catalog> catalog_ = std::make_unique<Catalog>();
  pb::Started started_;
  bool is_own_ = false;
  std::optional<pb::Event> last_answer_;  // whose decision has yet to be seen

  std::uint64_t decisions_ = 0;
  std::optional<Disagreement> failure_;
  std::vector<Disagreement> others_;
  std::uint64_t other_count_ = 0;
};

}  // namespace kedge
