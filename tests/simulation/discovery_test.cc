// With KEDGE_DISCOVERY_DIR set, holds each call that any test of this program makes to a built-in service against
// Google's description of it. A call that does not fit fails the test that made it, unless the sandbox refused it too.
#include "tests/reconcilers/catalog/discovery.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "ops/sandbox/cloud.h"
#include "ops/sandbox/kind_file.h"

namespace kedge {
namespace {

bool is_of_type(const json::value& value, const json::object& schema) {
  const auto type = text_at(schema, "type");
  if (type == "object") return value.is_object();
  if (type == "array") return value.is_array();
  if (type == "boolean") return value.is_bool();
  if (type == "integer")
    return value.is_int64() || (text_at(schema, "format") == "uint32" && parse_integer(text_of(&value)));
  if (type == "number") return value.is_number();
  if (text_at(schema, "format") == "int64") return value.is_int64() || parse_integer(text_of(&value));
  return type == "any" || value.is_string();
}

void check_sent(const Service& service, const json::value& value, const json::object& schema, const std::string& path,
                Faults& faults) {
  if (value.is_null()) return;
  if (schema.empty() || !is_of_type(value, schema)) {
    faults.insert(path + (schema.empty() ? " is not a field" : " must be of type " + text_at(schema, "type")));
    return;
  }
  if (text_at(schema, "type") == "any") return;
  if (schema.contains("enum") && !names_in(find(schema, "enum")).contains(text_of(&value))) {
    faults.insert(path + " has no value " + to_text(value));
  }
  for (const auto& item : array_of(&value))
    check_sent(service, item, service.resolved(find(schema, "items")), path + "[]", faults);
  for (const auto& pair : object_of(&value)) {
    const auto* own = member(find(schema, "properties"), pair.key());
    check_sent(service, pair.value(), service.resolved(own ? own : find(schema, "additionalProperties")),
               fmt::format("{}.{}", path, std::string_view(pair.key())), faults);
  }
}

void check_query(const Service& service, const json::object& method, const std::string& query, Faults& faults) {
  const auto id = text_at(method, "id");
  std::set<std::string> given;
  for (const auto& pair : query.empty() ? std::vector<std::string>() : split(query, '&')) {
    const auto words = split(pair, '=');
    const auto& parameter = service.parameter(method, *given.insert(words.front()).first);
    if (parameter.empty()) {
      faults.insert(id + " takes no ?" + words.front());
    } else if (parameter.contains("enum") && !names_in(find(parameter, "enum")).contains(words.back())) {
      faults.insert(fmt::format("{} does not take ?{}", id, pair));
    }
  }
  for (const auto& pair : object_of(find(method, "parameters"))) {
    const std::string name(pair.key());
    if (is_true(find(service.parameter(method, name), "required")) && !given.contains(name))
      faults.insert(fmt::format("{} needs ?{}", id, name));
  }
}

// A test may make up a kind within a real service, and calls it a widget.
bool is_real(const std::string& host, const std::string& path) {
  static const auto kHosts = [] {
    std::set<std::string> hosts = {"cloudresourcemanager.googleapis.com"};
    for (const auto& builtin : sandbox::builtin_apis()) hosts.insert(global_host(builtin.api.host()));
    return hosts;
  }();
  return !path.contains("/widgets") && kHosts.contains(global_host(host));
}

Faults faults_of_call(const HttpRequest& request) {
  static const RE2 kUrl(R"(https://([^/]+)([^?]*)\??(.*))");
  std::string host;
  std::string path;
  std::string query;
  if (!RE2::FullMatch(request.url, kUrl, &host, &path, &query) || !is_real(host, path)) return {};
  const auto* service = Service::at(host, path);
  if (!service) return {"there is no document for " + request.url};
  // The name of a google.longrunning operation is the server's to choose.
  static const RE2 kOperation(R"(/v\d\w*/(admin/)?operations/.*)");
  if (request.method == "GET" && RE2::FullMatch(path, kOperation)) return {};
  const auto* method = service->method(request.method, path);
  if (!method) return {fmt::format("{} has no {} {}", host, request.method, path)};
  Faults faults;
  check_query(*service, *method, query, faults);
  if (!request.body.empty() && request.body != "{}") {
    check_sent(*service, parse_json(request.body).value_or(json::string(request.body)),
               service->resolved(find(*method, "request")), text_at(*method, "id") + ": body", faults);
  }
  return faults;
}

class EveryCall : public testing::Environment {
  void SetUp() override {
    if (discovery_folder().empty()) return;
    sandbox::Cloud::tap = [this](const HttpRequest& request, int status) {
      for (const auto& fault : status == 400 ? Faults() : faults_of_call(request)) {
        if (told_.insert(fault).second) ADD_FAILURE() << "Discovery: " << fault;
      }
    };
  }
  void TearDown() override { sandbox::Cloud::tap = nullptr; }

  Faults told_;
};

[[maybe_unused]] const auto* const kEveryCall = testing::AddGlobalTestEnvironment(new EveryCall);

TEST(DiscoveryOfCalls, FindsWhatDoesNotFit) {
  if (discovery_folder().empty()) GTEST_SKIP() << "KEDGE_DISCOVERY_DIR is not set";
  const std::string topic = "https://pubsub.googleapis.com/v1/projects/p/topics/t";
  EXPECT_TRUE(is_faultless(faults_of_call({.method = "PUT", .url = topic, .body = R"({"labels": {"a": "b"}})"})));
  EXPECT_THAT(faults_of_call({.method = "POST", .url = topic}),
              testing::ElementsAre(testing::HasSubstr("has no POST")));
  EXPECT_THAT(faults_of_call({.method = "PUT",
                              .url = topic + "?force=true",
                              .body = R"({"colour": 1, "labels": {"a": 1}, "schemaSettings": {"encoding": "MORSE"}})"}),
              testing::ElementsAre(testing::EndsWith("takes no ?force"), testing::EndsWith("colour is not a field"),
                                   testing::EndsWith("labels.a must be of type string"),
                                   testing::EndsWith("encoding has no value \"MORSE\"")));
}

}  // namespace
}  // namespace kedge
