#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cstdint>
#include <string>
#include <string_view>

#include "ops/sandbox/cloud.h"
#include "ops/sandbox/kind_file.h"

namespace kedge::sandbox {

namespace json = boost::json;
using testing::HasSubstr;
using testing::StartsWith;

inline json::value operator""_json(const char* text, std::size_t size) { return json::parse({text, size}); }

inline std::string text_of(const json::value& value) { return std::string(value.as_string()); }

// A Cloud whose clock the test moves. A URL that starts with neither "/" nor "https:" is taken as below `base_`.
class CloudTest : public testing::Test {
 protected:
  CloudTest() { configure(R"({"shuffle": false})"); }

  Reply send(const std::string& method, const std::string& url, const std::string& body = "") {
    return cloud_.handle({method, url.starts_with('/') || url.starts_with("https:") ? url : base_ + url, {}, body});
  }

  // 0 for a dropped connection.
  int status(const std::string& method, const std::string& url, const std::string& body = "") {
    const Reply reply = send(method, url, body);
    return reply.response ? reply.response->status : 0;
  }

  // The answer to a call that must succeed.
  json::object ok(const std::string& method, const std::string& url, const std::string& body = "") {
    const HttpResponse response = send(method, url, body).response.value();
    EXPECT_EQ(response.status, 200) << method << " " << url << ": " << response.body;
    return json::parse(response.body).as_object();
  }

  // "400 INVALID_ARGUMENT: the message", with the reason if there is no status. A success gives its body.
  std::string refusal(const std::string& method, const std::string& url, const std::string& body = "") {
    const HttpResponse response = send(method, url, body).response.value();
    if (response.status == 200) return response.body;
    const json::object error = json::parse(response.body).at("error").as_object();
    EXPECT_EQ(error.at("code"), response.status);
    const json::value& word = error.contains("status") ? error.at("status") : error.at("errors").at(0).at("reason");
    return std::to_string(response.status) + " " + text_of(word) + ": " + text_of(error.at("message"));
  }

  void add_kind(const std::string& api) { cloud_.add_api(parse_api("api {" + api + "}").value()); }
  void configure(const std::string& settings) { ok("PATCH", "/sandbox/settings", settings); }
  void inject(const std::string& fault) { ok("POST", "/sandbox/faults", fault); }
  json::array calls(const std::string& query = "") { return ok("GET", "/sandbox/log" + query)["calls"].as_array(); }
  json::value last_call() { return calls().back(); }

  std::string base_ = "https://pubsub.googleapis.com/v1/projects/p/";
  std::int64_t now_ms_ = 1'767'225'600'000;  // 2026-01-01T00:00:00Z
  Cloud cloud_{[this] { return now_ms_; }};
};

}  // namespace kedge::sandbox
