#pragma once

#include <map>
#include <set>
#include <string>

#include "tests/simulation/simulator/stage.h"

namespace kedge::simulator {

inline constexpr std::string_view kRolesSurvive = "others' roles survive";
inline constexpr std::string_view kAccessAsAsked = "access as asked";

using People = std::set<std::string>;

// What the manifests of a teams story ask for now.
struct TeamsWish {
  std::map<std::string, json::object> teams;  // the spec of each PostgresTeam
  json::object server;                        // its spec
};

// Holds the roles of the stand-in against the wish, by code of its own.
class TeamsWatch {
 public:
  TeamsWatch(Stage& stage, const TeamsWish& wish);

  // Call it before a new wish reaches kedge, and when the Teams API changes. Whatever one wish allowed stays allowed,
  // since a write may follow one that has been replaced.
  void note_wish();
  // Reads of several teams are not of one moment, so one who moves may be seen in none.
  void note_leaving(const std::string& person) { may_lose_.insert(person); }
  void note_foreign_group(const std::string& group) { foreign_groups_.insert(group); }

  void note_comment(const PostgresStandIn::Role& role) { commented_ms_[role.oid] = stage_.now_ms(); }

  // The person whose role it is; empty unless kedge has made or adopted it.
  std::string owner_of(const PostgresStandIn::Role& role) const;
  // The first way in which the roles fall short, or "". `is_hindered` tells whether kedge has cause not to be ready.
  std::string shortfall(bool& is_hindered) const;

  bool is_resting = false;

 private:
  People people_of(std::string_view links, bool with_owner) const;
  People superusers() const;
  People members() const;
  void committed(const PostgresStandIn::Roles& before);
  void changed(const std::string& name, const PostgresStandIn::Role& was, const PostgresStandIn::Role& is);
  void check(std::string_view invariant, bool holds, const std::string& what);

  Stage& stage_;
  PostgresStandIn& postgres_;
  const TeamsWish& wish_;
  People may_log_in_;
  People may_be_super_;
  People may_lose_;
  People may_adopt_;
  People foreign_groups_;
  std::map<std::uint32_t, std::string> owners_;  // by oid
  std::map<std::uint32_t, std::int64_t> commented_ms_;
};

}  // namespace kedge::simulator
