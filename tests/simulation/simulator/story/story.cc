#include <fmt/format.h>

#include "reconcilers/core/family.h"
#include "tests/simulation/simulator/stage.h"

namespace kedge::simulator {
namespace {

// Applies topics, one in each act.
class Topics : public Story {
 public:
  explicit Topics(Stage& stage) : stage_(stage) {}

  std::size_t acts() const override { return 40; }

  void play(std::size_t act) override {
    const json::object document{{"apiVersion", "pubsub.cnrm.cloud.google.com/v1beta1"},
                                {"kind", "PubSubTopic"},
                                {"metadata", json::object{{"name", fmt::format("topic-{}", act)}}}};
    Problems problems;
    stage_.submit({.manifests = {check_manifest(document, kDefaultNamespace, stage_.catalog(), problems).value()}});
    stage_.run(500);
  }

  void before_call(const HttpRequest& /*request*/) override {}
  void after_call(const HttpRequest& /*request*/, const sandbox::Reply& /*reply*/) override {}
  void conclude() override { stage_.run(1'800'000); }
  std::size_t objects() const override { return acts(); }
  const std::vector<std::string>& secrets() const override { return secrets_; }

 private:
  Stage& stage_;
  std::vector<std::string> secrets_;
};

}  // namespace

std::unique_ptr<Story> make_story(std::uint64_t /*seed*/, Stage& stage) { return std::make_unique<Topics>(stage); }

std::vector<std::pair<std::string, std::string>> story_counts(const Catalog& /*catalog*/) { return {}; }

}  // namespace kedge::simulator
