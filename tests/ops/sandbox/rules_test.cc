// What each service does beyond what its kind files say.
#include <utility>

#include "tests/ops/sandbox/cloud_test.h"

namespace kedge::sandbox {
namespace {

class SandboxPubSub : public CloudTest {
 protected:
  SandboxPubSub() { ok("PUT", "topics/orders"); }

  static std::string on_orders(const std::string& more = "") {
    return R"({"topic": "projects/p/topics/orders")" + (more.empty() ? "" : ", " + more) + "}";
  }

  json::object update_subscription(const std::string& mask, const std::string& fields = "") {
    json::object subscription = json::parse("{" + fields + "}").as_object();
    subscription["name"] = "projects/p/subscriptions/billing";
    ok("PATCH", "subscriptions/billing",
       json::serialize(json::object{{"subscription", subscription}, {"updateMask", mask}}));
    return ok("GET", "subscriptions/billing");
  }
};

TEST_F(SandboxPubSub, ASubscriptionGetsItsDefaults) {
  EXPECT_EQ(ok("PUT", "subscriptions/billing", on_orders(R"("ackDeadlineSeconds": 0, "retryPolicy": {})")),
            R"({"name": "projects/p/subscriptions/billing", "topic": "projects/p/topics/orders", "state": "ACTIVE",
                "ackDeadlineSeconds": 10, "messageRetentionDuration": "604800s", "pushConfig": {},
                "expirationPolicy": {"ttl": "2678400s"},
                "retryPolicy": {"minimumBackoff": "10s", "maximumBackoff": "600s"}})"_json);
}

TEST_F(SandboxPubSub, AnEmptyExpirationPolicyDiffersFromNone) {
  EXPECT_EQ(ok("PUT", "subscriptions/billing", on_orders(R"("expirationPolicy": {})"))["expirationPolicy"], "{}"_json);
  EXPECT_EQ(update_subscription("expirationPolicy")["expirationPolicy"], R"({"ttl": "2678400s"})"_json);
}

TEST_F(SandboxPubSub, APushConfigGainsAVersion) {
  ok("PUT", "subscriptions/billing", on_orders());
  EXPECT_EQ(update_subscription("pushConfig", R"("pushConfig": {"pushEndpoint": "https://a.example"})")["pushConfig"],
            R"({"pushEndpoint": "https://a.example", "attributes": {"x-goog-version": "v1"}})"_json);
  EXPECT_EQ(update_subscription("pushConfig")["pushConfig"], "{}"_json);
}

TEST_F(SandboxPubSub, RefusesABadSubscription) {
  for (const auto& [more, why] :
       {std::pair{R"("ackDeadlineSeconds": 601)", "at most 600"},
        {R"("expirationPolicy": {"ttl": "60s"})", "at least 86400s"},
        {R"("labels": {"Team": "a"})", "label \"Team\""},
        {R"("deadLetterPolicy": {"deadLetterTopic": "orders"})", "must have the form"},
        {R"("deadLetterPolicy": {"deadLetterTopic": "projects/p/topics/gone"})", "404 NOT_FOUND"},
        {R"("pushConfig": {"pushEndpoint": "https://a.example"}, "bigqueryConfig": {"table": "p.d.t"})",
         "only one of"}}) {
    EXPECT_THAT(refusal("PUT", "subscriptions/billing", on_orders(more)), HasSubstr(why));
  }
  EXPECT_THAT(refusal("PUT", "subscriptions/billing", "{}"), HasSubstr("topic is required"));
  EXPECT_THAT(refusal("PUT", "subscriptions/google", on_orders()), HasSubstr("goog"));
}

TEST_F(SandboxPubSub, AnUpdateNeedsItsEnvelopeNameAndMask) {
  EXPECT_THAT(refusal("PATCH", "topics/orders", R"({"labels": {}, "updateMask": "labels"})"),
              HasSubstr("under \"topic\""));
  EXPECT_THAT(refusal("PATCH", "topics/orders", R"({"topic": {}, "updateMask": "labels"})"), HasSubstr("name must be"));
  const std::string unmasked = R"({"topic": {"name": "projects/p/topics/orders"}})";
  EXPECT_THAT(refusal("PATCH", "topics/orders", unmasked), HasSubstr("updateMask is required"));
  EXPECT_THAT(refusal("PATCH", "topics/orders?updateMask=labels", unmasked), HasSubstr("does not take"));
}

TEST_F(SandboxPubSub, ASubscriptionLosesADeletedTopicForGood) {
  ok("PUT", "subscriptions/billing", on_orders());
  ok("DELETE", "topics/orders");
  ok("PUT", "topics/orders");
  EXPECT_EQ(update_subscription("ackDeadlineSeconds", R"("ackDeadlineSeconds": 20)")["topic"], "_deleted-topic_");
}

TEST_F(SandboxPubSub, ASubscriptionShowsItsTopicsRetention) {
  ok("PUT", "subscriptions/billing", on_orders());
  ok("PATCH", "/sandbox/resources/projects/p/topics/orders", R"({"messageRetentionDuration": "600s"})");
  EXPECT_EQ(ok("GET", "subscriptions/billing")["topicMessageRetentionDuration"], "600s");
}

TEST_F(SandboxPubSub, ATopicShowsThatItsSchemaWasDeleted) {
  const std::string topic = R"({"schemaSettings": {"schema": "projects/p/schemas/order"}})";
  EXPECT_EQ(status("PUT", "topics/typed", topic), 404);
  ok("POST", "schemas?schemaId=order", R"({"type": "AVRO", "definition": "one"})");
  ok("PUT", "topics/typed", topic);
  ok("DELETE", "schemas/order");
  EXPECT_EQ(ok("GET", "topics/typed")["schemaSettings"], R"({"schema": "_deleted-schema_", "encoding": "JSON"})"_json);
}

TEST_F(SandboxPubSub, ACommitMakesANewRevision) {
  json::object first = ok("POST", "schemas?schemaId=order", R"({"type": "AVRO", "definition": "one"})");
  now_ms_ += 1000;
  ok("POST", "schemas/order:commit",
     R"({"schema": {"name": "projects/p/schemas/order", "type": "AVRO", "definition": "two"}})");
  json::object second = ok("GET", "schemas/order");
  EXPECT_EQ(second["definition"], "two");
  EXPECT_NE(second["revisionId"], first["revisionId"]);
  EXPECT_EQ(second["revisionCreateTime"], "2026-01-01T00:00:01Z");
  EXPECT_EQ(ok("GET", "schemas?view=FULL")["schemas"].at(0), second);
  second.erase("definition");
  EXPECT_EQ(ok("GET", "schemas")["schemas"].at(0), second);
}

TEST_F(SandboxPubSub, ASnapshotShowsItsTopicAndNotItsSubscription) {
  const std::string snapshot = R"({"subscription": "projects/p/subscriptions/billing"})";
  EXPECT_EQ(status("PUT", "snapshots/monday", snapshot), 404);
  ok("PUT", "subscriptions/billing", on_orders());
  ok("PUT", "snapshots/monday", snapshot);
  now_ms_ += 1000;
  EXPECT_EQ(
      ok("PATCH", "snapshots/monday",
         R"({"snapshot": {"name": "projects/p/snapshots/monday", "labels": {"a": "1"}}, "updateMask": "labels"})"),
      R"({"name": "projects/p/snapshots/monday", "topic": "projects/p/topics/orders", "labels": {"a": "1"},
                "expireTime": "2026-01-08T00:00:00Z"})"_json);
}

class SandboxReservations : public CloudTest {
 protected:
  static constexpr const char* kQueries = R"({"assignee": "projects/app", "jobType": "QUERY"})";
  static constexpr const char* kSecondary = "reservations/main?updateMask=secondaryLocation";

  SandboxReservations() {
    base_ = "https://bigqueryreservation.googleapis.com/v1/projects/p/locations/east/";
    ok("POST", "reservations?reservationId=main", R"({"edition": "ENTERPRISE_PLUS"})");
  }

  // The primary, secondary and original primary locations.
  json::value locations() {
    json::object main = ok("GET", "reservations/main");
    return json::array{main["primaryLocation"], main["secondaryLocation"], main["originalPrimaryLocation"]};
  }
};

TEST_F(SandboxReservations, RefusesWhatAnEditionLacks) {
  for (const auto& [body, why] : {std::pair{R"({"edition": "STANDARD", "slotCapacity": 50})", "baseline slots"},
                                  {R"({"edition": "ENTERPRISE", "secondaryLocation": "west"})", "ENTERPRISE_PLUS"},
                                  {R"({"maxSlots": 100})", "scalingMode"},
                                  {R"({"maxSlots": 50, "slotCapacity": 50, "scalingMode": "ALL_SLOTS"})", "above"},
                                  {R"({"slotCapacity": -1})", "negative"}}) {
    EXPECT_THAT(refusal("POST", "reservations?reservationId=other", body),
                testing::AllOf(StartsWith("400 INVALID_ARGUMENT"), HasSubstr(why)));
  }
  ok("POST", "reservations?reservationId=other", R"({"edition": "STANDARD", "slotCapacity": 0})");
  EXPECT_EQ(status("PATCH", "reservations/other?updateMask=slotCapacity", R"({"slotCapacity": 50})"), 400);
}

TEST_F(SandboxReservations, AnUpdateKeepsTheServersOwnValues) {
  ok("PATCH", "/sandbox/resources/projects/p/locations/east/reservations/main",
     R"({"autoscale": {"currentSlots": 50}})");
  now_ms_ += 1000;
  json::object main = ok("PATCH", "reservations/main?updateMask=autoscale", R"({"autoscale": {"maxSlots": 100}})");
  EXPECT_EQ(main["autoscale"], R"({"maxSlots": "100", "currentSlots": "50"})"_json);
  EXPECT_EQ(main["creationTime"], "2026-01-01T00:00:00Z");
  EXPECT_EQ(main["updateTime"], "2026-01-01T00:00:01Z");
}

TEST_F(SandboxReservations, TheSecondaryLocationIsSetOrClearedButNotChanged) {
  ok("PATCH", kSecondary, R"({"secondaryLocation": "west"})");
  EXPECT_EQ(locations(), R"(["east", "west", "east"])"_json);
  EXPECT_THAT(refusal("PATCH", kSecondary, R"({"secondaryLocation": "north"})"), StartsWith("400 INVALID_ARGUMENT"));
  ok("PATCH", kSecondary);
  EXPECT_EQ(locations(), "[null, null, null]"_json);
  ok("PATCH", kSecondary, R"({"secondaryLocation": "north"})");
  EXPECT_EQ(locations(), R"(["east", "north", "east"])"_json);
}

TEST_F(SandboxReservations, AFailoverIsCalledInTheSecondaryLocation) {
  ok("PATCH", kSecondary, R"({"secondaryLocation": "west"})");
  EXPECT_THAT(refusal("POST", "reservations/main:failoverReservation"), StartsWith("400 FAILED_PRECONDITION"));
  EXPECT_EQ(status("POST", "reservations/gone:failoverReservation"), 404);
  ok("POST", "/v1/projects/p/locations/west/reservations/main:failoverReservation");
  EXPECT_EQ(locations(), R"(["west", "east", "east"])"_json);
  EXPECT_THAT(refusal("PATCH", kSecondary), StartsWith("400 FAILED_PRECONDITION"));
  ok("POST", "reservations/main:failoverReservation");
  EXPECT_EQ(locations(), R"(["east", "west", "east"])"_json);
}

TEST_F(SandboxReservations, AnAssignmentHoldsItsReservation) {
  EXPECT_EQ(status("POST", "reservations/gone/assignments", kQueries), 404);
  const std::string name = text_of(ok("POST", "reservations/main/assignments", kQueries)["name"]);
  EXPECT_THAT(refusal("DELETE", "reservations/main"), StartsWith("400 FAILED_PRECONDITION"));
  ok("DELETE", "/v1/" + name);
  EXPECT_EQ(status("DELETE", "reservations/main"), 200);
}

TEST_F(SandboxReservations, AssignmentsAreFoundOnlyByListing) {
  ok("POST", "reservations/main/assignments?assignmentId=a", kQueries);
  ok("POST", "reservations/none/assignments", R"({"assignee": "folders/1", "jobType": "QUERY"})");
  EXPECT_THAT(send("GET", "reservations/main/assignments/a").response.value().body, StartsWith("<!DOCTYPE html>"));
  EXPECT_EQ(ok("GET", "reservations/main/assignments")["assignments"].as_array().size(), 1);
  EXPECT_EQ(ok("GET", "reservations/-/assignments")["assignments"].as_array().size(), 2);
  EXPECT_EQ(status("GET", "reservations/gone/assignments"), 404);
}

TEST_F(SandboxReservations, AnAssigneeHasOneAssignmentForEachJobTypeAndLocation) {
  ok("POST", "reservations/main/assignments", kQueries);
  EXPECT_THAT(refusal("POST", "reservations/none/assignments", kQueries), StartsWith("409 ALREADY_EXISTS"));
  EXPECT_EQ(status("POST", "/v1/projects/q/locations/east/reservations/none/assignments", kQueries), 409);
  EXPECT_EQ(status("POST", "/v1/projects/p/locations/west/reservations/none/assignments", kQueries), 200);
  EXPECT_EQ(status("POST", "reservations/none/assignments", R"({"assignee": "projects/app", "jobType": "PIPELINE"})"),
            200);
}

TEST_F(SandboxReservations, AMoveRenamesAnAssignment) {
  ok("POST", "reservations/main/assignments?assignmentId=a", kQueries);
  const auto to = [](const std::string& parent) {
    return R"({"assignmentId": "a", "destinationId": "projects/p/locations/)" + parent + R"("})";
  };
  const std::string move = "reservations/main/assignments/a:move";
  EXPECT_EQ(status("POST", move, to("east/reservations/gone")), 404);
  EXPECT_THAT(refusal("POST", move, to("west/reservations/none")), HasSubstr("cannot change the location"));
  ok("POST", move, to("east/reservations/none"));
  EXPECT_EQ(ok("GET", "reservations/-/assignments")["assignments"],
            R"([{"name": "projects/p/locations/east/reservations/none/assignments/a", "assignee": "projects/app",
                 "jobType": "QUERY", "state": "ACTIVE"}])"_json);
}

TEST_F(SandboxReservations, ACommitmentsPlanOnlyGetsLonger) {
  ok("POST", "capacityCommitments?capacityCommitmentId=c", R"({"plan": "MONTHLY", "slotCount": 100})");
  const std::string plan = "capacityCommitments/c?updateMask=plan";
  EXPECT_THAT(refusal("PATCH", plan, R"({"plan": "FLEX"})"), StartsWith("400 FAILED_PRECONDITION"));
  EXPECT_THAT(refusal("PATCH", "capacityCommitments/c?updateMask=slotCount", R"({"slotCount": 200})"),
              HasSubstr("immutable"));
  json::object longer = ok("PATCH", plan, R"({"plan": "ANNUAL"})");
  EXPECT_EQ(longer["commitmentEndTime"], "2027-01-01T00:00:00Z");
  EXPECT_EQ(longer["renewalPlan"], "ANNUAL");
}

TEST_F(SandboxReservations, ACommitmentStaysUntilItsTermEnds) {
  ok("POST", "capacityCommitments?capacityCommitmentId=c&enforceSingleAdminProjectPerOrg=true",
     R"({"plan": "FLEX", "slotCount": 100})");
  now_ms_ += 59'999;
  EXPECT_THAT(refusal("DELETE", "capacityCommitments/c"), StartsWith("400 FAILED_PRECONDITION"));
  now_ms_ += 1;
  EXPECT_EQ(status("DELETE", "capacityCommitments/c"), 200);
}

TEST_F(SandboxReservations, ACommitmentWithoutAnIdIsBoughtEachTime) {
  for (int i = 0; i < 2; ++i) ok("POST", "capacityCommitments", R"({"plan": "FLEX", "slotCount": 100})");
  EXPECT_EQ(ok("GET", "capacityCommitments")["capacityCommitments"].as_array().size(), 2);
}

}  // namespace
}  // namespace kedge::sandbox
