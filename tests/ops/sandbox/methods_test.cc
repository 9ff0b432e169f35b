// What holds for every kind, shown on one that exists only here.
#include <utility>

#include "tests/ops/sandbox/cloud_test.h"

namespace kedge::sandbox {
namespace {

class SandboxMethods : public CloudTest {
 protected:
  SandboxMethods() {
    base_ = "https://toys.example/v1/projects/p/";
    add_toys("mask: IN_QUERY");
  }

  void add_toys(const std::string& update) {
    add_kind(R"(
      host: "toys.example" base_path: "/v1/" name: "projects/{project}/toys/{id}" id_pattern: "[a-z]+"
      get { verb: "GET" path: "{name}" }
      list { path: "{collection}" items: "toys" omits: "manual" }
      create { verb: "POST" path: "{collection}?toyId={id}" }
      delete { verb: "DELETE" path: "{name}" }
      fields { name: "name" }
      fields { name: "manual" }
      fields { name: "count" type: INT64 }
      fields { name: "age" type: INT32 default: "3" }
      fields { name: "loud" type: BOOL }
      fields { name: "life" type: DURATION }
      fields { name: "sold" type: TIMESTAMP }
      fields { name: "shape" values: [ "SHAPE_UNSPECIFIED", "BALL" ] immutable: true }
      fields { name: "labels" shape: MAP }
      fields { name: "parts" shape: LIST }
      fields { name: "code" write_only: true }
      fields { name: "state" output_only: true }
      fields {
        name: "box" type: OBJECT
        fields { name: "width" type: INT32 }
        fields { name: "depth" type: INT32 }
      }
    )" + ("update { verb: 'PATCH' path: '{name}' " + update + " }"));
  }

  // The answers below leave out the name, which is always the same.
  json::value write(const std::string& method, const std::string& url, const std::string& body) {
    json::object toy = ok(method, url, body);
    EXPECT_EQ(toy, ok("GET", "toys/a"));
    EXPECT_EQ(toy["name"], "projects/p/toys/a");
    toy.erase("name");
    return toy;
  }
  json::value create(const std::string& body) { return write("POST", "toys?toyId=a", body); }
};

TEST_F(SandboxMethods, AResourceExistsFromItsCreateToItsDelete) {
  EXPECT_THAT(refusal("GET", "toys/a"), StartsWith("404 NOT_FOUND"));
  create("{}");
  EXPECT_THAT(refusal("POST", "toys?toyId=a"), StartsWith("409 ALREADY_EXISTS"));
  EXPECT_EQ(ok("DELETE", "toys/a"), "{}"_json);
  EXPECT_EQ(status("GET", "toys/a"), 404);
  EXPECT_EQ(status("DELETE", "toys/a"), 404);
  EXPECT_EQ(status("PATCH", "toys/a?updateMask=loud"), 404);
}

TEST_F(SandboxMethods, OmitsZerosAndSecretsAndAddsDefaults) {
  EXPECT_EQ(create(R"({"manual": "", "count": "0", "loud": false, "shape": "SHAPE_UNSPECIFIED", "labels": {},
              "parts": [], "box": {"width": 0}, "code": "1234", "sold": null})"),
            R"({"age": 3})"_json);
}

TEST_F(SandboxMethods, KeepsAZeroThatDiffersFromNone) {
  EXPECT_EQ(create(R"({"age": 0, "life": "0s"})"), R"({"age": 0, "life": "0s"})"_json);
}

TEST_F(SandboxMethods, SpellsValuesAsGoogleDoes) {
  EXPECT_EQ(create(R"({"count": 50, "age": "7", "life": "1.5s", "sold": "2026-03-01T00:30:00.0001+01:00"})"),
            R"({"count": "50", "age": 7, "life": "1.500s", "sold": "2026-02-28T23:30:00.000100Z"})"_json);
}

TEST_F(SandboxMethods, RefusesABadBodyByName) {
  for (const auto& [body, why] : {std::pair{R"({"colour": "red"})", "colour is not a field"},
                                  {R"({"box": {"height": 1}})", "box.height is not a field"},
                                  {R"({"state": "NEW"})", "state is output-only"},
                                  {R"({"loud": "true"})", "loud must be true or false"},
                                  {R"({"age": 3000000000})", "age must be a 32-bit integer"},
                                  {R"({"count": 1.5})", "count must be a 64-bit integer"},
                                  {R"({"life": "10m"})", "life must be a duration"},
                                  {R"({"sold": "2026-02-30T00:00:00Z"})", "sold must be an RFC 3339 time"},
                                  {R"({"shape": "ball"})", "shape must be one of"},
                                  {R"({"labels": {"a": null}})", "labels.a must be a string"},
                                  {R"({"parts": "wheel"})", "parts must be a list"},
                                  {R"({"name": "projects/p/toys/b"})", "the body's name"},
                                  {"[]", "the body must be a JSON object"},
                                  {"{", "the body is not JSON"}}) {
    EXPECT_THAT(refusal("POST", "toys?toyId=a", body), StartsWith(std::string("400 INVALID_ARGUMENT: ") + why));
  }
  EXPECT_EQ(ok("GET", "toys"), "{}"_json);
}

TEST_F(SandboxMethods, RefusesABadUrl) {
  for (const char* url : {"toys", "toys?toyId=A1", "toys?toyId=a&toyId=b", "toys?toyId=a&force=true", "toys?toyId=%z",
                          "toys?toyId=a%2Fb", "toys?toyId=a&requestId=00000000-0000-0000-0000-000000000001"}) {
    EXPECT_EQ(status("POST", url), 400) << url;
  }
}

TEST_F(SandboxMethods, AWrongUrlDoesNotPassForAnAbsentResource) {
  for (const char* url : {"dolls/a", "https://pubsub.googleapis.com/v1/projects/p/toys/a"}) {
    const HttpResponse response = send("GET", url).response.value();
    EXPECT_EQ(response.status, 404);
    EXPECT_THAT(std::string(header(response.headers, "Content-Type")), StartsWith("text/html"));
  }
}

TEST_F(SandboxMethods, AMaskSaysWhatIsSetClearedAndLeftAlone) {
  create(R"({"count": "1", "age": 9, "loud": true, "labels": {"a": "1"}, "box": {"width": 1, "depth": 2}})");
  EXPECT_EQ(write("PATCH", "toys/a?updateMask=age,loud,labels,box.width",
                  R"({"count": "2", "labels": {"b": "2"}, "box": {"width": 5, "depth": 6}})"),
            R"({"count": "1", "age": 3, "labels": {"b": "2"}, "box": {"width": 5, "depth": 2}})"_json);
}

TEST_F(SandboxMethods, RefusesABadMaskWhole) {
  const json::value before = create(R"({"loud": true})");
  for (const char* mask : {"", "*", "loud,colour", "loud,", "state", "shape", "name", "labels.a", "box.height"}) {
    EXPECT_THAT(refusal("PATCH", std::string("toys/a?updateMask=") + mask),
                StartsWith("400 INVALID_ARGUMENT: updateMask"));
  }
  EXPECT_EQ(write("GET", "toys/a", ""), before);
}

TEST_F(SandboxMethods, AMergePatchMergesObjectsAndReplacesLists) {
  add_toys("body: MERGE_PATCH");
  create(R"({"loud": true, "labels": {"a": "1", "b": "2"}, "parts": ["x", "y"]})");
  EXPECT_EQ(write("PATCH", "toys/a", R"({"labels": {"a": null, "c": "3"}, "parts": ["z"]})"),
            R"({"loud": true, "age": 3, "labels": {"b": "2", "c": "3"}, "parts": ["z"]})"_json);
}

TEST_F(SandboxMethods, AWholeBodyResetsWhatItLeavesOut) {
  add_toys("body: WHOLE");
  create(R"({"loud": true, "shape": "BALL"})");
  EXPECT_THAT(refusal("PATCH", "toys/a", "{}"), HasSubstr("shape is immutable"));
  EXPECT_EQ(write("PATCH", "toys/a", R"({"shape": "BALL"})"), R"({"age": 3, "shape": "BALL"})"_json);
}

TEST_F(SandboxMethods, PagesThroughOneParent) {
  for (const std::string id : {"c", "a", "b"}) ok("POST", "toys?toyId=" + id, R"({"manual": "long"})");
  ok("POST", "/v1/projects/q/toys?toyId=d");
  configure(R"({"pageSize": 2})");
  EXPECT_EQ(ok("GET", "toys?pageSize=1")["toys"], R"([{"name": "projects/p/toys/a", "age": 3}])"_json);

  json::object page = ok("GET", "toys?pageSize=1000");
  EXPECT_EQ(page["toys"].as_array().size(), 2);
  const std::string token = text_of(page["nextPageToken"]);
  EXPECT_THAT(refusal("GET", "toys?pageToken=" + token), HasSubstr("pageToken")) << "It was not encoded.";
  std::string encoded;
  for (const char c : token) encoded += c == '%' ? std::string("%25") : std::string(1, c);
  EXPECT_EQ(ok("GET", "toys?pageToken=" + encoded), R"({"toys": [{"name": "projects/p/toys/c", "age": 3}]})"_json);
  EXPECT_EQ(status("GET", "/v1/projects/q/toys?pageToken=" + encoded), 400);
}

TEST_F(SandboxMethods, APartialListingIsAnEmptyPageThatLeadsToTheRest) {
  inject(R"({"partial": true})");
  ok("POST", "toys?toyId=a");
  ok("GET", "toys/a");
  json::object page = ok("GET", "toys");
  EXPECT_FALSE(page.contains("toys"));
  std::string encoded;
  for (const char c : text_of(page["nextPageToken"])) encoded += c == '%' ? std::string("%25") : std::string(1, c);
  EXPECT_EQ(ok("GET", "toys?pageToken=" + encoded)["toys"].as_array().size(), 1);
}

TEST_F(SandboxMethods, AProjectHasOneNumberInEveryRun) {
  base_ = "https://cloudresourcemanager.googleapis.com/v3/";
  json::object project = ok("GET", "projects/demo");
  EXPECT_EQ(project["projectId"], "demo");
  EXPECT_THAT(text_of(project["name"]), testing::MatchesRegex("projects/[0-9]{12}"));
  EXPECT_EQ(ok("GET", text_of(project["name"])), project);
  EXPECT_NE(ok("GET", "projects/other")["name"], project["name"]);

  cloud_ = Cloud([] { return 0; });
  ok("PUT", "/v1/projects/demo/topics/orders");
  EXPECT_EQ(ok("GET", text_of(project["name"])), project);
}

TEST(SandboxKindFile, SaysWhyItCannotBeServed) {
  for (const auto& [text, why] : {std::pair{"api {\n hots: 'h' }", "line 2"},
                                  {"kind: 'Toy'", "api.host is missing"},
                                  {"api { host: 'h' name: 'toys' }", "must have {id}"},
                                  {"api { host: 'h' name: '{id}' id_pattern: '(' }", "api.id_pattern"},
                                  {"api { host: 'h' name: '{id}' fields { name: 'f' default: 'x' } }", "not JSON"}}) {
    const auto api = parse_api(text);
    ASSERT_FALSE(api) << text;
    EXPECT_THAT(api.error(), HasSubstr(why));
  }
}

}  // namespace
}  // namespace kedge::sandbox
