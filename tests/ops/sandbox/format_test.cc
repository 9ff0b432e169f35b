// What a kind file can ask of the sandbox beyond the standard methods.
#include <set>

#include "tests/ops/sandbox/cloud_test.h"

namespace kedge::sandbox {
namespace {

using testing::Not;

class SandboxFormat : public CloudTest {
 protected:
  SandboxFormat() { base_ = "https://toys.example/v1/projects/p/"; }

  void serve(const std::string& name, const std::string& rest) {
    add_kind("host: 'toys.example' base_path: '/v1/' name: 'projects/{project}/" + name +
             "' fields { name: 'name' } fields { name: 'size' type: INT32 } " + rest);
  }

  // With the usual get, list, create and delete.
  void serve_plain(const std::string& name, const std::string& rest) {
    serve(name, R"(get { verb: "GET" path: "{name}" } list { path: "{collection}" items: "toys" }
      create { verb: "POST" path: "{collection}" name_value: "{id}" } delete { verb: "DELETE" path: "{name}" })" +
                    rest);
  }

  void create(const std::string& fields = "") { ok("POST", "toys", R"({"name": "a")" + fields + "}"); }
  json::object toy() { return ok("GET", "toys/a"); }
};

TEST_F(SandboxFormat, AScopeIsGlobalARegionOrAZone) {
  serve_plain("{scope}/toys/{id}", "operations: COMPUTE");
  for (const std::string scope : {"global", "regions/r", "zones/z"}) {
    const json::object operation = ok("POST", scope + "/toys", R"({"name": "a"})");
    EXPECT_EQ(ok("GET", scope + "/operations/" + text_of(operation.at("name")))["status"], "DONE");
    EXPECT_EQ(ok("GET", scope + "/toys")["toys"], R"([{"name": "a"}])"_json);
  }
  EXPECT_THAT(send("GET", "planets/x/toys/a").response->body, HasSubstr("No API has"));
}

TEST_F(SandboxFormat, AnIdCanShareItsSegmentAndComeFromAFill) {
  serve("toys/{id}@{project}.example", R"(get { verb: "GET" path: "{name}" }
    create { verb: "POST" path: "{collection}" envelope: "toy" fill { path: "toyId" value: "{id}" } })");
  EXPECT_EQ(ok("POST", "toys", R"({"toyId": "a", "toy": {}})")["name"], "projects/p/toys/a@p.example");
  EXPECT_EQ(status("GET", "toys/a%40p.example"), 200);
  EXPECT_EQ(status("GET", "toys/a@other.example"), 404);
  EXPECT_EQ(status("POST", "toys", R"({"toy": {}})"), 400);
  EXPECT_EQ(status("POST", "toys", R"({"toyId": "b", "toy": {}, "more": 1})"), 400);
}

TEST_F(SandboxFormat, AClaimIsHeldAcrossProjects) {
  serve("toys/{id}", R"(claim: "t/{id}" get { verb: "GET" path: "t/{id}" }
    create { verb: "POST" path: "t?project={project}" name_value: "{id}" })");
  base_ = "https://toys.example/v1/";
  EXPECT_EQ(status("POST", "t", R"({"name": "a"})"), 400);
  EXPECT_EQ(status("GET", "t/a"), 404);
  ok("POST", "t?project=p", R"({"name": "a"})");
  ok("GET", "t/a");
  EXPECT_EQ(last_call().at("resource"), "projects/p/toys/a");
  EXPECT_EQ(status("POST", "t?project=q", R"({"name": "a"})"), 409);
}

TEST_F(SandboxFormat, AParameterOfTheNameCanBeEmpty) {
  serve("hosts/{host}/toys/{id}", R"(fields { name: "host" }
    create { verb: "POST" path: "projects/{project}/toys" name_value: "{id}" fill { path: "host" value: "{host}" } }
    delete { verb: "DELETE" path: "projects/{project}/toys?name={id}&host={host}" })");
  create();
  create(R"(, "host": "%")");
  EXPECT_EQ(ok("GET", "/sandbox/resources")["resources"], R"({"projects/p/hosts/_/toys/a": {"name": "a"},
    "projects/p/hosts/%/toys/a": {"name": "a", "host": "%"}})"_json);
  EXPECT_EQ(status("DELETE", "toys?name=a&host=_"), 400);
  ok("DELETE", "toys?name=a&host=");
  EXPECT_EQ(status("DELETE", "toys?name=a"), 404);
  ok("DELETE", "toys?name=a&host=%25");
}

TEST_F(SandboxFormat, TheServerNumbersWithinEachParent) {
  serve("boxes/{box}/toys/{id}", R"(server_id: true
    create { verb: "POST" path: "projects/{project}/boxes/{box}:add" })");
  EXPECT_EQ(ok("POST", "boxes/x:add")["name"], "projects/p/boxes/x/toys/1");
  EXPECT_EQ(ok("POST", "boxes/x:add")["name"], "projects/p/boxes/x/toys/2");
  EXPECT_EQ(ok("POST", "boxes/y:add")["name"], "projects/p/boxes/y/toys/1");
}

TEST_F(SandboxFormat, APartNeedsItsOwnerSharesItsLockAndGoesWithIt) {
  serve_plain("toys/{id}", R"(operations: LONGRUNNING lock: "toy {id}" parts {
    name: "projects/{project}/toys/{toy}/wheels/{id}" lock: "toy {toy}"
    get { verb: "GET" path: "{name}" } create { verb: "POST" path: "{collection}?wheelId={id}" } })");
  EXPECT_EQ(status("POST", "toys/a/wheels?wheelId=w"), 404);
  create();
  configure(R"({"operationMs": 1000})");
  EXPECT_FALSE(ok("POST", "toys/a/wheels?wheelId=w").contains("done"));
  EXPECT_THAT(refusal("DELETE", "toys/a"), StartsWith("409 ABORTED"));
  now_ms_ += 1000;
  ok("GET", "toys/a/wheels/w");
  ok("DELETE", "toys/a");
  now_ms_ += 1000;
  EXPECT_EQ(ok("GET", "/sandbox/resources")["resources"], json::object());
}

TEST_F(SandboxFormat, ALabelledCallWithoutARuleIsUnimplemented) {
  serve_plain("toys/{id}", R"(calls { label: "wind" verb: "POST" path: "{name}/wind" })");
  EXPECT_EQ(status("POST", "toys/a/wind"), 404);
  create();
  EXPECT_THAT(refusal("POST", "toys/a/wind?turns=3"), StartsWith("501 UNIMPLEMENTED"));
}

constexpr const char* kSetTags = R"(
  fields { name: "tags" type: OBJECT fields { name: "items" shape: SET } fields { name: "fingerprint" output_only: true } }
  update { verb: "POST" path: "{name}/setTags" fields: "tags" unwrap: "tags" carry: "tags.fingerprint" })";

TEST_F(SandboxFormat, ATokenLastsUntilItsFieldsChange) {
  serve_plain("toys/{id}", kSetTags);
  create();
  const std::string token = R"("fingerprint": )" + json::serialize(toy()["tags"].at("fingerprint"));
  EXPECT_THAT(refusal("POST", "toys/a/setTags", R"({"items": ["x"]})"), StartsWith("409 ABORTED"));
  ok("PATCH", "/sandbox/resources/projects/p/toys/a", R"({"size": 1})");
  EXPECT_EQ(ok("POST", "toys/a/setTags", R"({"items": ["x"], )" + token + "}")["tags"].at("items"), R"(["x"])"_json);
  EXPECT_EQ(status("POST", "toys/a/setTags", "{" + token + "}"), 409);
}

TEST_F(SandboxFormat, ComputeReportsAStaleTokenAtOnceOrInTheOperation) {
  serve_plain("toys/{id}", kSetTags + std::string("operations: COMPUTE"));
  create();
  EXPECT_THAT(refusal("POST", "toys/a/setTags", R"({"fingerprint": "old"})"), StartsWith("412 conditionNotMet"));
  configure(R"({"lateConflicts": true})");
  EXPECT_EQ(ok("POST", "toys/a/setTags", R"({"fingerprint": "old"})")["httpErrorStatusCode"], 412);
}

TEST_F(SandboxFormat, AUrlCanSayWhatAFieldBecomes) {
  serve_plain("toys/{id}", R"(fields { name: "off" type: BOOL }
    update { verb: "POST" path: "{name}:stop" body: NONE fields: "off" when: "true" }
    update { verb: "POST" path: "{name}:start" body: NONE fields: "off" when: "false" }
    update { verb: "POST" path: "{name}:resize?to={value}" body: NONE fields: "size" })");
  create();
  EXPECT_EQ(ok("POST", "toys/a:stop")["off"], true);
  EXPECT_EQ(ok("POST", "toys/a:resize?to=3")["size"], 3);
  EXPECT_FALSE(ok("POST", "toys/a:start").contains("off"));
  EXPECT_EQ(status("POST", "toys/a:resize?to=big"), 400);
  EXPECT_EQ(status("POST", "toys/a:stop", R"({"size": 1})"), 400);
}

TEST_F(SandboxFormat, AMaskCanHaveAnotherNameAndReachIntoObjects) {
  serve_plain("toys/{id}", R"(
    fields { name: "look" type: OBJECT masked_within: true fields { name: "hue" } fields { name: "form" } }
    update { verb: "PATCH" path: "{name}" mask: IN_QUERY mask_name: "paths"
             directives { annotation: "force" parameter: "force" } }
    update { verb: "POST" path: "{name}:mould" fields: "look.form" })");
  create();
  const std::string body = R"({"look": {"hue": "red", "form": "cube"}})";
  EXPECT_EQ(status("PATCH", "toys/a?updateMask=look.hue", body), 400);
  EXPECT_THAT(refusal("PATCH", "toys/a?paths=look", body), HasSubstr("field by field"));
  EXPECT_THAT(refusal("PATCH", "toys/a?paths=look.form", body), HasSubstr("another call"));
  EXPECT_EQ(ok("PATCH", "toys/a?paths=look.hue&force=true", body)["look"], R"({"hue": "red"})"_json);
  EXPECT_EQ(ok("POST", "toys/a:mould", body)["look"].at("form"), "cube");
}

TEST_F(SandboxFormat, FieldsKeepTheirOwnRules) {
  serve_plain("toys/{id}", R"(operations: COMPUTE update { verb: "PATCH" path: "{name}" body: MERGE_PATCH }
    fields { name: "rank" type: INT32 keeps_zero: true } fields { name: "gb" type: INT64 grows_only: true }
    fields { name: "later" after_create: true } fields { name: "data" base64: true }
    fields { name: "type" link: "projects/{project}/global/types/{value}" })");
  for (const std::string field : {R"("later": "x")", R"("data": "no!")", R"("type": "t")"}) {
    EXPECT_EQ(status("POST", "toys", R"({"name": "a", )" + field + "}"), 400) << field;
  }
  create(R"(, "rank": 0, "size": 0, "gb": 10, "data": "eA==", "type": "global/types/t")");
  EXPECT_THAT(refusal("PATCH", "toys/a", R"({"gb": 9})"), HasSubstr("can only grow"));
  ok("PATCH", "toys/a", R"({"gb": 11, "later": "x"})");
  EXPECT_EQ(toy(), R"({"name": "a", "rank": 0, "gb": "11", "later": "x", "data": "eA==",
    "type": "https://www.googleapis.com/compute/v1/projects/p/global/types/t"})"_json);
}

TEST_F(SandboxFormat, SetsAndPagesComeInVaryingOrder) {
  serve_plain("toys/{id}", R"(fields { name: "set" shape: SET } fields { name: "list" shape: LIST })");
  create(R"(, "set": ["x", "y"], "list": ["x", "y"])");
  for (const std::string id : {"b", "c"}) ok("POST", "toys", R"({"name": ")" + id + "\"}");
  configure(R"({"shuffle": true, "pageSize": 2})");
  std::set<std::string> sets;
  std::set<std::string> firsts;
  for (int hour = 0; hour < 20; ++hour, now_ms_ += 3'600'000) {
    sets.insert(json::serialize(toy()["set"]));
    firsts.insert(text_of(ok("GET", "toys")["toys"].at(0).at("name")));
    EXPECT_EQ(toy()["list"], R"(["x", "y"])"_json);
    EXPECT_THAT(text_of(ok("GET", "toys")["nextPageToken"]), testing::EndsWith("b"));
  }
  EXPECT_EQ(sets.size(), 2);
  EXPECT_THAT(firsts, testing::ElementsAre("a", "b"));
}

TEST_F(SandboxFormat, AKindWithNoApiOfItsOwnIsPassedOver) {
  EXPECT_EQ(parse_api("api_of: 'PubSubTopic'").value().host(), "");
  EXPECT_EQ(parse_api("code: 'iam'").value().host(), "");
}

class SandboxPolicies : public SandboxFormat {
 protected:
  SandboxPolicies() {
    serve_plain("toys/{id}", R"(iam { get { verb: "GET" path: "{name}:getIamPolicy" }
      set { verb: "POST" path: "{name}:setIamPolicy" envelope: "policy" } })");
    create();
  }

  std::string set(const std::string& policy, const std::string& more = "") {
    return refusal("POST", "toys/a:setIamPolicy", R"({"policy": {)" + policy + "}" + more + "}");
  }
  json::object policy() { return ok("GET", "toys/a:getIamPolicy?options.requestedPolicyVersion=3"); }

  const std::string bindings_ = R"("bindings": [{"role": "roles/viewer", "members": ["user:a@example.com"]}])";
};

TEST_F(SandboxPolicies, AnEtagGuardsAgainstAChangeByHand) {
  const std::string etag = R"(, "etag": )" + json::serialize(policy()["etag"]);
  ok("PATCH", "/sandbox/resources/projects/p/toys/a:iam", "{" + bindings_ + "}");
  EXPECT_THAT(set(bindings_ + etag), StartsWith("409 ABORTED"));
  EXPECT_THAT(set(R"("etag": )" + json::serialize(policy()["etag"])), Not(HasSubstr("bindings")));
  EXPECT_EQ(last_call().at("resource"), "projects/p/toys/a:iam");
}

TEST_F(SandboxPolicies, OneBadBindingFailsTheWholeWrite) {
  for (const std::string members : {"[]", R"(["user:b@example.com", "b@example.com"])"}) {
    EXPECT_THAT(set(R"("bindings": [{"role": "roles/viewer", "members": )" + members + "}]"), StartsWith("400"));
  }
  EXPECT_FALSE(policy().contains("bindings"));
}

TEST_F(SandboxPolicies, ConditionsNeedVersion3) {
  const std::string conditional = R"("bindings": [{"role": "roles/viewer", "members": ["allUsers"],
    "condition": {"title": "t", "expression": "true"}}])";
  EXPECT_THAT(set(conditional), StartsWith("400"));
  set(conditional + R"(, "version": 3)");
  EXPECT_EQ(policy()["bindings"].at(0).at("condition").at("title"), "t");
  EXPECT_THAT(refusal("GET", "toys/a:getIamPolicy"), HasSubstr("roles/viewer_withcond_"));
  EXPECT_THAT(set(bindings_ + R"(, "etag": )" + json::serialize(policy()["etag"])), StartsWith("400"));
}

TEST_F(SandboxPolicies, AuditConfigsChangeOnlyWithAMask) {
  const std::string audit = R"("auditConfigs": [{"service": "allServices"}])";
  EXPECT_THAT(set(audit), Not(HasSubstr("allServices")));
  EXPECT_THAT(set(audit, R"(, "updateMask": "auditConfigs,etag")"), HasSubstr("allServices"));
  EXPECT_THAT(set(bindings_), HasSubstr("allServices"));
}

TEST_F(SandboxPolicies, APolicyGoesWithItsResource) {
  set(bindings_);
  ok("DELETE", "toys/a");
  EXPECT_EQ(status("GET", "toys/a:getIamPolicy"), 404);
  create();
  EXPECT_FALSE(policy().contains("bindings"));
}

TEST_F(SandboxPolicies, ProjectsFoldersAndOrganizationsAllHaveOne) {
  base_ = "https://cloudresourcemanager.googleapis.com/";
  for (const std::string name : {"projects/p", "folders/1", "organizations/2"}) {
    ok("POST", "v3/" + name + ":setIamPolicy", R"({"policy": {)" + bindings_ + "}}");
    EXPECT_TRUE(ok("GET", "/sandbox/resources/" + name + ":iam").contains("bindings"));
  }
  EXPECT_TRUE(
      ok("POST", "v1/projects/p:getIamPolicy", R"({"options": {"requestedPolicyVersion": 3}})").contains("bindings"));
}

}  // namespace
}  // namespace kedge::sandbox
