#pragma once

#include <cstdint>
#include <expected>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "daemon/engine/engine.h"
#include "reconcilers/core/locate.h"
#include "reconcilers/reverse/estate.h"
#include "reconcilers/reverse/listing.h"

namespace kedge {

// Reads all that a project has, for `kedge export`. It can only read. Like the engine it does no I/O: poll it, send its
// calls and hand back their answers, until it is done.
class Inventory {
 public:
  struct Scope {
    std::string project;
    std::string space;                   // whose credentials it uses
    std::vector<const Kind*> kinds;      // Empty for all. A kind of grant asks for the policies of the others.
    std::vector<std::string> locations;  // for the kinds whose API does not list its own
  };

  Inventory(const Catalog& catalog, Scope scope, Budgets& budgets);

  Output poll(std::int64_t now_ms);
  void answer(std::uint64_t call_id, CallResult result, std::int64_t now_ms);
  bool is_done() const { return errands_.empty(); }

  Estate estate;
  std::set<std::string> notes;
  std::set<std::string> failures;  // Each is something that may exist, and is not in the estate.

 private:
  // One thing to find out. It is run again after each answer, and gives the sighting that stopped it, if any did.
  struct Errand {
    std::string title;
    std::shared_ptr<pb::ObjectState> answers;
    Object object;  // Its state is those answers.
    std::function<std::optional<Sighting>(Errand&)> run;
    bool asks_project = false;  // It may be refused because the API is off in the project.
    Read read;
    Lane lane;
    std::uint32_t failures = 0;
  };

  Errand& start(const Kind& kind, std::string title, decltype(Errand::run) run);
  void advance(std::uint64_t id, std::int64_t now_ms);
  void give_up(const Errand& errand, const Sighting& sighting);
  void note_gap(const std::string& title, const std::vector<std::string>& places);
  bool says_api_is_off(const Errand& errand) const;

  void learn_project();
  void begin(const Kind& kind);
  Errand& read_pages(const Kind& kind, std::string title, const std::string& url,
                     std::function<std::expected<void, std::string>(const json::object&)> take);
  void list_locations(const Kind& kind, const Listing& listing);
  void list(const Kind& kind, const Listing& listing, const Parameters& parameters);
  void take_in(const Kind& kind, const Identity& identity);
  void read_resource(const Kind& kind, const Identity& identity);
  void read_policy(const Kind& kind, const Identity& identity);
  void seek_children(const Kind& kind, const Identity& identity, const json::object* resource);

  const Catalog& catalog_;
  Scope scope_;
  std::set<const Kind*> written_;          // get manifests
  std::set<const Kind*> granting_;         // have their policies read
  std::map<std::string, Listing> listed_;  // those two, and their parents
  std::set<std::string> seen_;

  Budgets& budgets_;
  Queue queue_;
  State state_;
  Vault vault_;
  std::optional<pb::Reading> project_reading_;
  std::map<std::uint64_t, Errand> errands_;
  std::set<std::pair<std::int64_t, std::uint64_t>> due_;
  std::uint64_t last_id_ = 0;
  std::uint64_t last_seq_ = 0;
  std::vector<std::uint64_t> leaving_;
};

}  // namespace kedge
