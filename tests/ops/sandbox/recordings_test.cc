// Sends the calls that Config Connector made, and holds the answers against those that it got.
#include <filesystem>
#include <fstream>
#include <set>

#include "tests/ops/sandbox/cloud_test.h"

namespace kedge::sandbox {
namespace {

namespace fs = std::filesystem;

// Times and revision ids were overwritten when the recordings were saved, so only their presence compares.
void blank_placeholders(json::value& value) {
  if (json::array* items = value.if_array()) {
    for (json::value& item : *items) blank_placeholders(item);
  } else if (json::object* members = value.if_object()) {
    for (auto& member : *members) {
      if (member.key().ends_with("Time") || member.key() == "revisionId") member.value() = "";
      blank_placeholders(member.value());
    }
  }
}

std::set<fs::path> recordings_in(const fs::path& folder) {
  std::set<fs::path> files;
  for (const auto& kind : fs::directory_iterator(folder)) {
    const std::string name = kind.path().filename();
    const bool is_pubsub = name.starts_with("PubSub") && !name.starts_with("PubSubLite");
    if (!is_pubsub && !name.starts_with("BigQueryReservation")) continue;
    for (const auto& life : fs::directory_iterator(kind)) files.insert(life.path() / "exchanges.jsonl");
  }
  return files;
}

class SandboxRecordings : public CloudTest {
 protected:
  void replay(const fs::path& file) {
    cloud_ = Cloud([this] { return now_ms_; });
    std::ifstream lines(file);
    std::string just_put;
    int number = 0;
    for (std::string line; std::getline(lines, line);) {
      SCOPED_TRACE(file.string() + ":" + std::to_string(++number));
      json::object exchange = json::parse(line).as_object();
      const std::string method = text_of(exchange["method"]);
      const std::string url = text_of(exchange["url"]);
      // A read that lagged behind its create, which the sandbox does only when it is told to.
      if (url == just_put && exchange["status"] == 404) continue;
      just_put = method == "PUT" ? url : "";
      now_ms_ += 60'000;  // the term of a flex commitment, which a recording deletes
      const json::value& body = exchange["body"];
      compare(send(method, url, body.is_null() ? "" : json::serialize(body)).response.value(), exchange);
    }
    EXPECT_GT(number, 0) << file;
  }

  static void compare(const HttpResponse& response, json::object& exchange) {
    ASSERT_EQ(response.status, exchange["status"].as_int64()) << response.body;
    json::value answer = json::parse(response.body);
    json::value& recorded = exchange["response"];
    for (json::value* value : {&answer, &recorded}) {
      blank_placeholders(*value);
      if (response.status != 200) value->at("error").as_object().erase("message");
    }
    EXPECT_EQ(answer, recorded);
  }
};

TEST_F(SandboxRecordings, AnswersAsRecorded) {
  const fs::path folder = fs::path(KEDGE_SOURCE_DIR) / "../shared/recordings";
  if (!fs::is_directory(folder)) GTEST_SKIP() << "There are no recordings in " << folder;
  const std::set<fs::path> files = recordings_in(folder);
  EXPECT_FALSE(files.empty());
  for (const fs::path& file : files) replay(file);
}

}  // namespace
}  // namespace kedge::sandbox
