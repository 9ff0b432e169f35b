#include <gtest/gtest.h>

#include <random>

#include "reconcilers/core/fault.h"
#include "reconcilers/core/state.h"

namespace kedge {
namespace {

using Sort = Fault::Sort;
using Rows = std::map<std::string, std::string>;

Rows rows_of(const Tables& tables, const std::string& prefix, std::size_t most) {
  Rows rows;
  tables.scan(pb::LINKS, prefix, [&](std::string_view key, std::string_view value) {
    EXPECT_TRUE(rows.empty() || rows.rbegin()->first < key);
    rows.emplace(key, value);
    return rows.size() < most;
  });
  return rows;
}

// Begins a commit, or stores the one in flight.
void advance_commit(State& state, State& stored, std::shared_ptr<const ChangedTables>& in_flight) {
  if (!in_flight) {
    in_flight = state.take_rows();
    return;
  }
  stored.put_rows(*in_flight);
  state.release();
  in_flight.reset();
}

TEST(State, FindsTheLinksThatWereStoredBeforeItsStartAndThoseMadeSince) {
  const auto refer = [](State& state, const std::string& key, const std::string& target) {
    state.change_object(key, [&](pb::ObjectState& object) { object.add_references(target); });
  };
  State stored;
  refer(stored, "one", "old");
  State state(&stored);
  state.keep_recent_rows();
  refer(state, "two", "new");
  state.shed();
  const State fork(&state);
  EXPECT_EQ(fork.linked(Link::kRefers, "old"), std::vector<std::string>{"one"});
  EXPECT_EQ(fork.linked(Link::kRefers, "new"), std::vector<std::string>{"two"});
  EXPECT_TRUE(fork.linked(Link::kClaims, "old").empty());
}

TEST(State, ReadsLikeOneMapWhateverIsStoredYet) {
  std::mt19937 random(7);
  State stored;
  State state(&stored);
  Rows model;
  std::shared_ptr<const ChangedTables> in_flight;
  for (int step = 0; step < 2000; ++step) {
    const std::string key = {static_cast<char>('a' + random() % 3), static_cast<char>('a' + random() % 5)};
    if (const auto choice = random() % 8; choice < 4) {
      state.put(pb::LINKS, key, model[key] = std::to_string(step));
    } else if (choice < 7) {
      model.erase(key);
      state.put(pb::LINKS, key, std::nullopt);
    } else {
      advance_commit(state, stored, in_flight);
    }
    Rows expected;
    for (const auto& row : model) {
      if (row.first[0] == key[0] && expected.size() < 3) expected.insert(row);
    }
    ASSERT_EQ(rows_of(state, key.substr(0, 1), 3), expected);
    ASSERT_EQ(state.get(pb::LINKS, key).has_value(), model.contains(key));
  }
}

// With room for three of the ten as messages, most are read back from their rows.
TEST(State, KeepsObjectsAndTheirLinksWhateverIsParsedOrStoredYet) {
  std::mt19937 random(11);
  State stored;
  State state(&stored, 3);
  state.keep_recent_rows();
  std::map<std::string, std::string> model;  // what each object refers to
  std::shared_ptr<const ChangedTables> in_flight;
  for (int step = 0; step < 3000; ++step) {
    const auto key = std::to_string(random() % 10);
    const auto before = state.object(key);
    const auto was = or_empty(before).SerializeAsString();
    if (const auto choice = random() % 10; choice < 5) {
      model[key] = std::string(1, static_cast<char>('a' + random() % 3));
      state.change_object(key, [&](pb::ObjectState& object) {
        object.set_key(key);
        object.clear_references();
        object.add_references(model[key]);
      });
    } else if (choice < 7 && before) {
      model.erase(key);
      state.replace_object(before.get(), nullptr);
    } else if (choice == 7) {
      state.shed();
    } else {
      advance_commit(state, stored, in_flight);
    }
    ASSERT_EQ(or_empty(before).SerializeAsString(), was) << "an object changed in the hands of its reader";
    ASSERT_EQ(state.object(key) != nullptr, model.contains(key));
    if (random() % 4 != 0) continue;
    std::map<std::string, std::string> listed;
    state.objects("", [&](const pb::ObjectState& object) {
      EXPECT_TRUE(listed.empty() || listed.rbegin()->first < object.key());
      listed[object.key()] = object.references(0);
    });
    ASSERT_EQ(listed, model);
    std::map<std::string, std::string> linked;
    for (const std::string target : {"a", "b", "c"}) {
      for (const auto& referrer : state.linked(Link::kRefers, target)) linked[referrer] += target;
    }
    ASSERT_EQ(linked, model);
  }
}

Fault fault_for(int status, const std::string& body) {
  State state;
  pb::Reply answer;
  answer.set_status(status);
  answer.set_body(state.put_body(body));
  return fault_of(state, answer);
}

TEST(Faults, FollowTheErrorTable) {
  struct Row {
    int status;
    std::string error;
    Sort sort;
    bool may_have_landed;
  };
  const std::vector<Row> rows = {
      {400, R"("status": "INVALID_ARGUMENT")", Sort::kInvalid, false},
      {400, R"("status": "FAILED_PRECONDITION")", Sort::kDenied, false},
      {400, R"("errors": [{"reason": "resourceNotReady"}])", Sort::kTransient, false},
      {400, R"("errors": [{"reason": "resourceInUseByAnotherResource"}])", Sort::kDenied, false},
      {401, R"("status": "UNAUTHENTICATED")", Sort::kToken, false},
      {403, R"("status": "PERMISSION_DENIED")", Sort::kDenied, false},
      {403, R"("errors": [{"reason": "quotaExceeded"}])", Sort::kDenied, false},
      {403, R"("errors": [{"reason": "rateLimitExceeded"}])", Sort::kTransient, false},
      {403, R"("details": [{"reason": "RATE_LIMIT_EXCEEDED"}])", Sort::kTransient, false},
      {403, R"("message": "Your table exceeded rate limits")", Sort::kTransient, false},
      {404, R"("status": "NOT_FOUND")", Sort::kNotFound, false},
      {408, R"("message": "")", Sort::kTransient, true},
      {409, R"("status": "ALREADY_EXISTS")", Sort::kExists, false},
      {409, R"("status": "ABORTED")", Sort::kConflict, false},
      {409, R"("errors": [{"reason": "operationInProgress"}])", Sort::kTransient, false},
      {412, R"("errors": [{"reason": "conditionNotMet"}])", Sort::kConflict, false},
      {429, R"("status": "RESOURCE_EXHAUSTED")", Sort::kTransient, false},
      {500, R"("status": "INTERNAL")", Sort::kTransient, true},
      {503, R"("status": "UNAVAILABLE")", Sort::kTransient, true},
      {504, R"("status": "DEADLINE_EXCEEDED")", Sort::kTransient, true},
  };
  for (const auto& row : rows) {
    const auto fault = fault_for(row.status, R"({"error": {"code": 1, )" + row.error + "}}");
    EXPECT_EQ(fault.sort, row.sort) << row.status << row.error;
    EXPECT_EQ(fault.may_have_landed, row.may_have_landed) << row.status << row.error;
  }
}

TEST(Faults, OnlyTheApiCanSayNotFound) {
  for (const auto* body :
       {"", "<html>Not Found</html>", "{}", R"({"error": "not found"})", R"({"message": "Not Found"})", "[]"}) {
    EXPECT_EQ(fault_for(404, body).sort, Sort::kTransient) << body;
  }
}

TEST(Faults, BackOffWithJitterUpToABoundOrAsLongAsAsked) {
  const auto fault = fault_for(503, R"({"error": {"code": 503}})");
  EXPECT_LE(fault.backoff_ms(0, "a"), 375);
  EXPECT_NE(fault.backoff_ms(8, "a"), fault.backoff_ms(8, "b"));
  EXPECT_GE(fault.backoff_ms(4'000'000'000, "a"), 60'000);
  EXPECT_LE(fault.backoff_ms(4'000'000'000, "a"), 180'000);
  EXPECT_EQ(fault_for(429, R"({"error": {"code": 429, "details": [{"retryDelay": "30s"}]}})").backoff_ms(0, "a"),
            30'000);
}

}  // namespace
}  // namespace kedge
