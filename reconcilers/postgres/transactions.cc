#include "reconcilers/postgres/transactions.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "reconcilers/schema/text.h"

namespace kedge::postgres {
namespace {

// Each role holds a lock until the commit, and a small server has room for about 1,600.
constexpr std::size_t kRolesAtOnce = 1'000;

// A transaction whose answer is lost must not wait on a lock, and then land long after kedge has ceased to doubt it.
constexpr const char* kBoundLockWaits = "SELECT pg_catalog.set_config('lock_timeout', '5s', true)";

pb::Intent transaction_for(std::span<const RoleEdit* const> edits, const pb::SqlCall& connection) {
  pb::Intent intent;
  intent.set_purpose(pb::Intent::UPDATE);
  intent.set_repeatable(true);
  auto& call = *intent.mutable_sql() = connection;
  call.add_statements()->set_text(kBoundLockWaits);
  for (const auto* edit : edits) {
    call.mutable_statements()->Add(edit->statements.begin(), edit->statements.end());
    intent.mutable_changes()->Add(edit->changes.begin(), edit->changes.end());
  }
  intent.set_digest(digest(call.SerializeAsString()));
  if (edits.front()->takes_away) intent.add_risks("takes access away: " + count_of_roles(edits.size()));
  if (const auto count = std::ranges::count_if(edits, &RoleEdit::makes_superuser); count > 0)
    intent.add_risks("grants SUPERUSER: " + count_of_roles(count));
  return intent;
}

}  // namespace

std::vector<pb::Intent> transactions_for(const std::vector<RoleEdit>& edits, const pb::SqlCall& connection) {
  std::vector<pb::Intent> intents;
  for (const bool takes_away : {true, false}) {
    std::vector<const RoleEdit*> like;
    for (const auto& edit : edits) {
      if (edit.takes_away == takes_away) like.push_back(&edit);
    }
    for (std::size_t first = 0; first < like.size(); first += kRolesAtOnce) {
      const auto count = std::min(kRolesAtOnce, like.size() - first);
      intents.push_back(transaction_for(std::span(like).subspan(first, count), connection));
    }
  }
  return intents;
}

std::string count_of_roles(std::size_t count) { return fmt::format("{} role{}", count, count == 1 ? "" : "s"); }

}  // namespace kedge::postgres
