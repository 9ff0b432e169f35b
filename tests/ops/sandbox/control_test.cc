#include "tests/ops/sandbox/cloud_test.h"

namespace kedge::sandbox {
namespace {

using SandboxControl = CloudTest;

TEST_F(SandboxControl, DriftPassesNoCheckAndLeavesNoCall) {
  const std::string topic = "/sandbox/resources/projects/p/topics/orders";
  ok("PUT", topic, R"({"labels": {"a": "1", "b": "2"}})");
  ok("PATCH", topic, R"({"labels": {"a": null}, "state": "BROKEN", "newField": 1})");
  EXPECT_TRUE(calls().empty());
  const auto drifted =
      R"({"name": "projects/p/topics/orders", "labels": {"b": "2"}, "state": "BROKEN", "newField": 1})"_json;
  EXPECT_EQ(ok("GET", topic), drifted);
  EXPECT_EQ(ok("GET", "topics/orders"), drifted);

  ok("DELETE", topic);
  EXPECT_EQ(status("GET", "topics/orders"), 404);
  EXPECT_EQ(status("PATCH", topic, "{}"), 404);
  EXPECT_EQ(status("PUT", "/sandbox/resources/projects/p/dolls/a"), 400);
}

TEST_F(SandboxControl, ListsAndDeletesByPrefix) {
  ok("PUT", "topics/orders");
  ok("PUT", "/v1/projects/q/topics/orders");
  const auto only_q = R"({"resources": {"projects/q/topics/orders": {"name": "projects/q/topics/orders"}}})"_json;
  EXPECT_EQ(ok("GET", "/sandbox/resources")["resources"].as_object().size(), 2);
  EXPECT_EQ(ok("GET", "/sandbox/resources?prefix=projects/q/"), only_q);
  ok("DELETE", "/sandbox/resources?prefix=projects/p/");
  EXPECT_EQ(ok("GET", "/sandbox/resources"), only_q);
}

TEST_F(SandboxControl, LogsEachCall) {
  const Headers headers = {
      {"Host", "pubsub.googleapis.com"}, {"authorization", "Bearer t"}, {"x-goog-user-project", "q"}};
  cloud_.handle({"PUT", "/v1/projects/p/topics/orders", headers, R"({"labels": {}})"});
  EXPECT_EQ(last_call(), R"({"n": 1, "time": 1767225600000, "method": "PUT", "host": "pubsub.googleapis.com",
      "path": "/v1/projects/p/topics/orders", "body": {"labels": {}}, "status": 200, "applied": true,
      "resource": "projects/p/topics/orders", "action": "create", "authorization": "Bearer t", "userProject": "q"})"_json);

  EXPECT_EQ(status("PUT", "topics/orders"), 409);
  ASSERT_EQ(calls("?since=1").size(), 1);
  EXPECT_EQ(last_call().at("applied"), false);
  ok("DELETE", "/sandbox/log");
  ok("GET", "topics");
  ASSERT_EQ(calls().size(), 1);
  EXPECT_EQ(last_call().at("n"), 3);
}

TEST_F(SandboxControl, AFaultHitsOnlyTheCallsThatItNames) {
  ok("PUT", "topics/orders");
  inject(R"({"method": "GET", "path": "/orders", "skip": 1, "count": 2, "status": 503})");
  EXPECT_EQ(status("PUT", "topics/orders"), 409);
  EXPECT_EQ(status("GET", "topics/other"), 404);
  for (const int expected : {200, 503, 503, 200}) EXPECT_EQ(status("GET", "topics/orders"), expected);
}

TEST_F(SandboxControl, AnEndlessFaultLastsUntilItIsCleared) {
  inject(R"({"count": -1, "status": 403})");
  for (int i = 0; i < 3; ++i) EXPECT_THAT(refusal("GET", "topics"), StartsWith("403 PERMISSION_DENIED"));
  ok("DELETE", "/sandbox/faults");
  EXPECT_EQ(status("GET", "topics"), 200);
}

TEST_F(SandboxControl, AFaultShapesItsError) {
  inject(R"({"status": 409, "rpcStatus": "ABORTED", "message": "busy", "reason": "held", "retryAfter": 7})");
  inject(R"({"status": 502, "html": true})");
  const HttpResponse response = send("GET", "topics").response.value();
  EXPECT_EQ(header(response.headers, "Retry-After"), "7");
  EXPECT_EQ(json::parse(response.body), R"({"error": {"code": 409, "status": "ABORTED", "message": "busy",
      "errors": [{"domain": "global", "reason": "held", "message": "busy"}]}})"_json);
  EXPECT_THAT(send("GET", "topics").response.value().body, StartsWith("<!DOCTYPE html>"));
}

TEST_F(SandboxControl, AFaultSaysWhetherTheWriteLands) {
  struct Case {
    const char* fault;
    int status;
    bool lands;
  };
  for (const Case& c : {Case{R"({"status": 500})", 500, false},
                        {R"({"status": 500, "land": true})", 500, true},
                        {R"({"drop": true})", 0, false},
                        {R"({"drop": true, "land": true})", 0, true},
                        {R"({"ignore": true})", 200, false},
                        {R"({"delayMs": 5})", 200, true}}) {
    SCOPED_TRACE(c.fault);
    inject(c.fault);
    EXPECT_EQ(status("PUT", "topics/orders"), c.status);
    EXPECT_EQ(last_call().at("status"), c.status);
    EXPECT_EQ(last_call().at("applied"), c.lands);
    EXPECT_EQ(status("DELETE", "topics/orders"), c.lands ? 200 : 404);
  }
}

TEST_F(SandboxControl, LatencyAndDelayAddUp) {
  configure(R"({"latencyMs": 100})");
  inject(R"({"delayMs": 20})");
  EXPECT_EQ(send("GET", "/sandbox/log").delay.count(), 0);
  EXPECT_EQ(send("GET", "topics").delay.count(), 120);
  EXPECT_EQ(send("GET", "topics").delay.count(), 100);
}

TEST_F(SandboxControl, ReadsLagBehindWrites) {
  configure(R"({"staleMs": 1000})");
  ok("PUT", "topics/orders");
  now_ms_ += 999;
  EXPECT_EQ(status("GET", "topics/orders"), 404);
  EXPECT_EQ(ok("GET", "topics"), "{}"_json);
  EXPECT_EQ(status("PUT", "topics/orders"), 409);
  ok("DELETE", "topics/orders");
  now_ms_ += 1;
  EXPECT_EQ(status("GET", "topics/orders"), 200);
  now_ms_ += 999;
  EXPECT_EQ(status("GET", "topics/orders"), 404);
}

TEST_F(SandboxControl, ATokenGuardsOnlyGooglesRoutes) {
  configure(R"({"token": "t"})");
  EXPECT_THAT(refusal("GET", "topics"), StartsWith("401 UNAUTHENTICATED"));
  EXPECT_EQ(cloud_.handle({"GET", base_ + "topics", {{"Authorization", "Bearer u"}}}).response.value().status, 401);
  EXPECT_EQ(cloud_.handle({"GET", base_ + "topics", {{"Authorization", "Bearer t"}}}).response.value().status, 200);
  EXPECT_EQ(calls().size(), 3);
}

TEST_F(SandboxControl, RefusesAnOrderThatItWouldMisread) {
  for (const char* fault :
       {"{}", R"({"stats": 500})", R"({"status": "500"})", R"({"status": 200})", R"({"status": 500, "drop": true})",
        R"({"drop": true, "retryAfter": 1})", R"({"drop": true, "message": "m"})", R"({"ignore": true, "land": true})",
        R"({"status": 500, "count": 0})"}) {
    EXPECT_EQ(status("POST", "/sandbox/faults", fault), 400) << fault;
  }
  EXPECT_EQ(status("PATCH", "/sandbox/settings", R"({"latencyMs": -1})"), 400);
  EXPECT_EQ(status("GET", "/sandbox/log?since=x"), 400);
  EXPECT_EQ(status("GET", "/sandbox/resources?prefx=p"), 400);
  EXPECT_EQ(status("GET", "/sandbox/nothing"), 404);
  EXPECT_EQ(status("GET", "topics"), 200);
}

TEST_F(SandboxControl, TheSameCallsGiveTheSameWorld) {
  const auto run = [this] {
    cloud_ = Cloud([this] { return now_ms_; });
    ok("POST", "schemas?schemaId=order", R"({"type": "AVRO", "definition": "{}"})");
    ok("POST", "/v1/projects/p/locations/us/capacityCommitments", R"({"plan": "FLEX", "slotCount": 100})");
    return send("GET", "/sandbox/resources").response.value().body;
  };
  const std::string first = run();
  EXPECT_EQ(run(), first);
}

}  // namespace
}  // namespace kedge::sandbox
