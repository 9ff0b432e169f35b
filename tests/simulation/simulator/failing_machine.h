#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/simulation/machine/machine.h"
#include "tests/simulation/simulator/logbook.h"
#include "tests/simulation/simulator/mishaps.h"
#include "tests/simulation/simulator/stage.h"

namespace kedge::simulator {

// A machine whose process, disk, clock and network fail, in a mix that follows from the seed.
class FailingMachine : public Machine {
 public:
  FailingMachine(std::uint64_t seed, Logbook& logbook);

  // Draws what befalls the act as a whole: stale reads, a jump of the clock, a pause, and a round of retention.
  void begin(std::size_t act);
  // No more faults, and the calls that are on their way arrive.
  void calm_down();

  static std::vector<std::string> fault_names();

  Story* story = nullptr;

 protected:
  void carry(const HttpRequest& request, Respond respond) override;
  void carry_outside(const CallRequest& request, Respond respond) override;
  std::optional<Crash> crash_at(const Moment& moment) override;
  std::int64_t sync_ms(const Moment& of_commit) override;
  void violate(std::string_view invariant, std::string what) override;

  // Whether a pause of everything was asked for, is on the disk, and has not been ended.
  bool is_wholly_paused();

 private:
  // Together they stay within the 10 s for which kedge doubts a read that does not show its write.
  static constexpr std::int64_t kLatestLandingMs = 4'000;
  static constexpr std::int64_t kStalestReadMs = 5'000;

  // Rates are in a thousand occasions.
  struct Mix {
    std::vector<const Mishap*> mishaps;
    std::int64_t on_writes = 0;
    std::int64_t on_reads = 0;
    std::int64_t crashes = 0;  // at the moments around a write; at others, a tenth of it
    std::int64_t stale_acts = 0;
    std::int64_t jumps = 0;
    std::int64_t pauses = 0;
    std::int64_t retentions = 0;
    std::int64_t longest_call_ms = 0;
    std::int64_t longest_sync_ms = 0;
  };

  struct Spell {
    const Mishap* mishap = nullptr;
    std::int64_t until_ms = 0;
  };

  bool strikes(Lot& occasion, std::int64_t rate) const;
  void lag_reads();
  void jump_clock();
  void pause_for_a_while();
  void resume();
  void retain_soon();
  const Mishap* mishap_for(const HttpRequest& request, Lot& occasion);
  HttpResult arrive(const HttpRequest& request, const Mishap* mishap, const Lot& occasion);
  CallResult arrive_outside(const CallRequest& request);
  static std::vector<std::string> names_of_outside_faults();
  void note_call(const HttpRequest& request, const HttpResponse& response);
  void control(const char* method, const char* route, std::string_view body = {});

  Logbook& logbook_;
  Occasions occasions_;
  Mix mix_;
  bool is_calm_ = false;
  bool do_reads_lag_ = false;
  std::map<std::string, Spell, std::less<>> spells_;  // by host
  std::optional<pb::Pause> pause_;
  std::int64_t last_arrival_ms_ = 0;
  std::map<std::string, std::string> last_noted_;  // the answer to each read
};

std::string_view service_of(std::string_view url);

}  // namespace kedge::simulator
