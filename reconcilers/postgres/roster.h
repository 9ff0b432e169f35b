#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reconcilers/core/locate.h"
#include "reconcilers/postgres/names.h"

namespace kedge::postgres {

// Who is to have a role on one server.
struct Roster {
  Names members;
  Names superusers;     // They are among the members.
  Names virtual_teams;  // that the Teams API does not know
  std::string digest;   // of the manifests and answers that it comes from, and so the same in every version
};

// `spec` is the server's, resolved. Without a roster, the look says why.
std::optional<Roster> look_up_roster(const json::object& spec, const std::vector<Object>& teams, Look& look);

}  // namespace kedge::postgres
