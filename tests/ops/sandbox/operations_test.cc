#include <utility>

#include "tests/ops/sandbox/cloud_test.h"

namespace kedge::sandbox {
namespace {

class SandboxOperations : public CloudTest {
 protected:
  static constexpr std::int64_t kRunMs = 5000;

  SandboxOperations() { configure(R"({"operationMs": 5000})"); }

  // Serves `collection` below a project, and takes that project as the base of URLs.
  void serve(pb::Dialect dialect, const std::string& collection, const std::string& more = "") {
    dialect_ = dialect;
    const std::string host = dialect == pb::COMPUTE ? "compute.example" : "admin.example";
    root_ = "https://" + host + "/api/v2/";
    base_ = root_ + "projects/p/";
    add_kind("host: '" + host + "' name: 'projects/{project}/" + collection +
             "/{id}' operations: " + pb::Dialect_Name(dialect) + R"(
      base_path: "/api/v2/"
      get { verb: "GET" path: "{name}" }
      list { path: "{collection}" items: "items" }
      update { verb: "PATCH" path: "{name}" body: MERGE_PATCH }
      fields { name: "name" }
      fields { name: "size" type: INT32 }
      fields { name: "tier" }
    )" +
             (more.empty() ? R"(
      create { verb: "POST" path: "{collection}" name_value: "{id}" request_id: true }
      delete { verb: "DELETE" path: "{name}" })"
                           : more));
  }

  // Where each dialect is polled, for a resource that is in no zone or region.
  std::string url_of(const json::object& operation) const {
    const std::string name = text_of(operation.at("name"));
    if (dialect_ == pb::LONGRUNNING) return root_ + name;
    return base_ + (dialect_ == pb::COMPUTE ? "global/operations/" : "operations/") + name;
  }

  bool is_done(json::object operation) const {
    return dialect_ == pb::LONGRUNNING ? operation.contains("done") : operation["status"] == "DONE";
  }

  json::object finish(const json::object& operation) {
    now_ms_ += kRunMs;
    return ok("GET", url_of(operation));
  }

  json::object create_one() { return ok("POST", "instances", R"({"name": "one"})"); }

  pb::Dialect dialect_ = pb::SYNCHRONOUS;
  std::string root_;
};

class SandboxDialects : public SandboxOperations, public testing::WithParamInterface<pb::Dialect> {
 protected:
  SandboxDialects() { serve(GetParam(), "instances"); }
};

INSTANTIATE_TEST_SUITE_P(All, SandboxDialects, testing::Values(pb::LONGRUNNING, pb::COMPUTE, pb::SQL_ADMIN),
                         [](const auto& instance) { return pb::Dialect_Name(instance.param); });

TEST_P(SandboxDialects, TheEffectShowsWhenTheOperationEnds) {
  const json::object create = create_one();
  EXPECT_EQ(last_call().at("applied"), true);
  now_ms_ += kRunMs - 1;
  EXPECT_FALSE(is_done(ok("GET", url_of(create))));
  EXPECT_EQ(last_call().at("action"), "poll");
  EXPECT_EQ(last_call().at("resource"), "projects/p/instances/one");
  EXPECT_EQ(status("GET", "instances/one"), 404);
  now_ms_ += 1;
  EXPECT_EQ(status("GET", "instances/one"), 200);
  EXPECT_EQ(last_call().at("applied"), false);
  EXPECT_TRUE(is_done(ok("GET", url_of(create))));

  const json::object update = ok("PATCH", "instances/one", R"({"size": 2})");
  EXPECT_FALSE(ok("GET", "instances/one").contains("size"));
  EXPECT_FALSE(finish(update).contains("error"));
  EXPECT_EQ(ok("GET", "instances/one")["size"], 2);

  const json::object removal = ok("DELETE", "instances/one");
  EXPECT_EQ(status("GET", "instances/one"), 200);
  EXPECT_TRUE(is_done(finish(removal)));
  EXPECT_EQ(status("GET", "instances/one"), 404);
}

TEST_P(SandboxDialects, OneThatTakesNoTimeIsDoneInTheFirstAnswer) {
  configure(R"({"operationMs": 0})");
  EXPECT_TRUE(is_done(create_one()));
  EXPECT_EQ(status("GET", "instances/one"), 200);
}

TEST_P(SandboxDialects, ABadWriteIsRefusedAtOnce) {
  EXPECT_EQ(status("POST", "instances", R"({"name": "one", "colour": "red"})"), 400);
  EXPECT_EQ(status("DELETE", "instances/one"), 404);
  finish(create_one());
  EXPECT_EQ(status("POST", "instances", R"({"name": "one"})"), 409);
}

TEST_P(SandboxDialects, AFailedOperationHasNoEffect) {
  inject(R"({"operationError": true})");
  ok("PUT", "/v1/projects/p/topics/orders");  // It starts no operation, so the fault waits.
  const json::object started = create_one();
  EXPECT_FALSE(started.contains("error"));
  EXPECT_EQ(last_call().at("applied"), false);
  const json::object ended = finish(started);
  EXPECT_TRUE(is_done(ended));
  EXPECT_TRUE(ended.contains("error"));
  EXPECT_EQ(status("GET", "instances/one"), 404);
}

TEST_P(SandboxDialects, AnIgnoredOperationSucceedsWithNoEffect) {
  inject(R"({"ignore": true})");
  EXPECT_FALSE(finish(create_one()).contains("error"));
  EXPECT_EQ(status("GET", "instances/one"), 404);
}

TEST_P(SandboxDialects, AnExpiredOperationStillLands) {
  configure(R"({"operationMs": 0})");
  inject(R"({"operationExpires": true})");
  const json::object operation = create_one();
  EXPECT_FALSE(is_done(operation));
  EXPECT_THAT(refusal("GET", url_of(operation)), StartsWith("404"));
  EXPECT_EQ(status("GET", "instances/one"), 200);
}

TEST_P(SandboxDialects, ItOutlivesANewDefinitionOfItsKind) {
  const json::object operation = create_one();
  serve(GetParam(), "instances");
  EXPECT_TRUE(is_done(finish(operation)));
  EXPECT_EQ(status("GET", "instances/one"), 200);
}

TEST_F(SandboxOperations, LongrunningGivesAGrpcCodeOrAnIncompleteResponse) {
  serve(pb::LONGRUNNING, "instances");
  inject(R"({"operationError": true, "rpcStatus": "FAILED_PRECONDITION", "message": "no"})");
  EXPECT_EQ(finish(create_one())["error"], R"({"code": 9, "message": "no"})"_json);

  const json::object operation = ok("POST", "instances", R"({"name": "one", "size": 2})");
  EXPECT_THAT(text_of(operation.at("name")), StartsWith("operations/projects/p/instances/one/operations/"));
  EXPECT_THAT(refusal("DELETE", "instances/one"), StartsWith("409 ABORTED"));
  const json::object response = finish(operation)["response"].as_object();
  EXPECT_TRUE(response.contains("@type"));
  EXPECT_FALSE(response.contains("size"));
}

TEST_F(SandboxOperations, AnOperationTellsTheIdThatTheServerMade) {
  serve(pb::LONGRUNNING, "jobs", "id_pattern: '[a-z]+' create { verb: 'POST' path: '{collection}' }");
  const json::object operation = ok("POST", "jobs");
  EXPECT_EQ(status("GET", root_ + text_of(finish(operation)["response"].at("name"))), 200);
}

TEST_F(SandboxOperations, ASynchronousMethodAnswersWithItsResult) {
  serve(pb::LONGRUNNING, "tables", "create { verb: 'POST' path: '{collection}?tableId={id}' synchronous: true }");
  EXPECT_EQ(ok("POST", "tables?tableId=t"), R"({"name": "projects/p/tables/t"})"_json);
  EXPECT_THAT(text_of(ok("PATCH", "tables/t", R"({"size": 1})")["name"]), StartsWith("operations/"));
}

TEST_F(SandboxOperations, ComputeKeepsAnOperationInTheScopeOfItsTarget) {
  for (const auto& [collection, scope] : {std::pair{"global/disks", "global"},
                                          {"regions/{region}/disks", "regions/r"},
                                          {"zones/{zone}/disks", "zones/z"}}) {
    serve(pb::COMPUTE, collection);
    const std::string link = std::string("https://www.googleapis.com/api/v2/projects/p/") + scope;
    json::object operation = ok("POST", scope + std::string("/disks"), R"({"name": "one"})");
    const std::string path = "/operations/" + text_of(operation["name"]);
    EXPECT_EQ(operation["status"], "PENDING");
    EXPECT_EQ(text_of(operation["selfLink"]), link + path);
    EXPECT_EQ(text_of(operation["targetLink"]), link + "/disks/one");
    EXPECT_TRUE(operation["targetId"].is_string());
    now_ms_ += 1;
    EXPECT_EQ(ok("GET", scope + path)["status"], "RUNNING");
    EXPECT_EQ(ok("POST", scope + path + "/wait")["status"], "RUNNING");
    EXPECT_EQ(status("GET", "zones/other" + path), 404);
  }
}

TEST_F(SandboxOperations, ComputeIgnoresARepeatedRequestId) {
  serve(pb::COMPUTE, "global/disks");
  const std::string url = "global/disks?requestId=0b9f3c1e-5d2a-4e7b-8c64-1f0a9d8e7c6b";
  const json::object first = ok("POST", url, R"({"name": "one"})");
  EXPECT_EQ(ok("POST", url, R"({"name": "one"})"), first);
  EXPECT_EQ(last_call().at("applied"), false);
  const json::object ended = finish(first);
  EXPECT_EQ(ok("POST", url, R"({"name": "one"})"), ended);
  EXPECT_EQ(status("POST", "global/disks?requestId=00000000-0000-0000-0000-000000000000", R"({"name": "two"})"), 400);
}

TEST_F(SandboxOperations, ComputeFailsTheLaterOfTwoCreates) {
  serve(pb::COMPUTE, "instances");
  create_one();
  json::object second = finish(create_one());
  EXPECT_EQ(second["httpErrorStatusCode"], 409);
  EXPECT_EQ(second["error"].at("errors").at(0).at("code"), "ALREADY_EXISTS");
}

TEST_F(SandboxOperations, ComputeKeepsTheEffectsOfOverlappingUpdates) {
  serve(pb::COMPUTE, "instances");
  finish(create_one());
  ok("PATCH", "instances/one", R"({"size": 2})");
  finish(ok("PATCH", "instances/one", R"({"tier": "gold"})"));
  EXPECT_EQ(ok("GET", "instances/one"), R"({"name": "one", "size": 2, "tier": "gold"})"_json);
}

TEST_F(SandboxOperations, ComputeHasItsOwnErrorsAndPageSize) {
  serve(pb::COMPUTE, "instances");
  EXPECT_THAT(refusal("GET", "instances/one"), StartsWith("404 notFound"));
  EXPECT_EQ(status("GET", "instances?maxResults=5"), 200);
  EXPECT_EQ(status("GET", "instances?pageSize=5"), 400);
}

TEST_F(SandboxOperations, SqlAdminGivesErrorsWithoutAnHttpCode) {
  serve(pb::SQL_ADMIN, "instances");
  inject(R"({"operationError": true, "reason": "INTERNAL_ERROR", "message": "no"})");
  json::object ended = finish(create_one());
  EXPECT_EQ(ended["error"], R"({"kind": "sql#operationErrors",
      "errors": [{"kind": "sql#operationError", "code": "INTERNAL_ERROR", "message": "no"}]})"_json);
  EXPECT_EQ(ended["targetId"], "one");
  EXPECT_FALSE(ended.contains("httpErrorStatusCode"));
}

TEST_F(SandboxOperations, SqlAdminRunsOneOperationAtATimeInAnInstance) {
  serve(pb::SQL_ADMIN, "instances");
  serve(pb::SQL_ADMIN, "instances/{instance}/databases");
  const json::object first = create_one();
  EXPECT_THAT(refusal("POST", "instances/one/databases", R"({"name": "db"})"), StartsWith("409 operationInProgress"));
  ok("POST", "instances", R"({"name": "two"})");
  const json::object ended = finish(first);
  const json::object second = ok("POST", "instances/one/databases", R"({"name": "db"})");
  EXPECT_EQ(ok("GET", "operations?instance=one")["items"], json::array({second, ended}));
}

}  // namespace
}  // namespace kedge::sandbox
