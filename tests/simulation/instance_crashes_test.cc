#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/simulation/rig.h"

namespace kedge {
namespace {

constexpr std::int64_t kVmSettlesMs = 300'000;
constexpr const char* kVmRoute = "resources/projects/demo/zones/us-west1-a/instances/web";

constexpr const char* kVmManifest = R"(
== ComputeInstance web
metadata: {annotations: {cnrm.cloud.google.com/allow-stopping-for-update: "true"}}
spec:
  zone: us-west1-a
  bootDisk: {initializeParams: {sourceImageRef: {external: debian-cloud/debian-12}}}
  networkInterface: [{networkRef: {external: default}}]
  machineType: )";

json::object ask_sandbox(Rig& rig, const std::string& method, const std::string& route, const std::string& body = "") {
  const auto reply = rig.cloud.handle({.method = method, .url = "https://sandbox/sandbox/" + route, .body = body});
  EXPECT_EQ(reply.response->status / 100, 2) << reply.response->body;
  return parse_object(reply.response->body).value_or(json::object());
}

void apply_vm(Rig& rig, const std::string& machine) {
  const auto manifests = short_manifests(kVmManifest + machine + "\n", rig.catalog());
  EXPECT_FALSE(rig.submit({.manifests = manifests.value()}).is_refused());
  rig.run(kVmSettlesMs);
}

struct Resize {
  int moments = 0;  // its syncs and calls
  std::string status;
  std::string machine;
  std::vector<std::string> verbs;  // of the calls that the cloud carried out
  bool ready = false;
};

// Resizes a running VM while kedge dies at that moment.
Resize resize_vm(int crash_at, const std::string& fault) {
  Rig rig;
  ask_sandbox(rig, "PATCH", "settings", R"({"operationMs": 1000})");
  apply_vm(rig, "e2-small");
  ask_sandbox(rig, "DELETE", "log");
  if (!fault.empty()) ask_sandbox(rig, "POST", "faults", fault);

  Resize resize;
  rig.crash_if = [&](const Rig::Exchange*) { return ++resize.moments == crash_at; };
  apply_vm(rig, "e2-medium");
  rig.crash_if = [](const Rig::Exchange*) { return false; };
  rig.run(12 * kVmSettlesMs);
  EXPECT_EQ(rig.verify(), "");

  const auto vm = ask_sandbox(rig, "GET", kVmRoute);
  const auto tail = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
  resize.status = text_at(vm, "status");
  resize.machine = tail(text_at(vm, "machineType"));
  rig.disk().objects("", [&](const pb::ObjectState& object) { resize.ready = object.findings().status().ready(); });
  const auto log = ask_sandbox(rig, "GET", "log");
  for (const auto& call : array_of(find(log, "calls"))) {
    const auto path = text_of(member(&call, "path"));
    if (is_true(member(&call, "applied"))) resize.verbs.push_back(tail(path.substr(0, path.find('?'))));
  }
  return resize;
}

TEST(InstanceCrashes, AtAnyMomentOfAResizeLeaveTheVmChangedAndRunning) {
  const int total = resize_vm(0, "").moments;
  ASSERT_GT(total, 10);
  for (int crash_at = 0; crash_at <= total && !HasFailure(); ++crash_at) {
    SCOPED_TRACE(crash_at);
    const auto resize = resize_vm(crash_at, "");
    EXPECT_THAT(resize.verbs, testing::ElementsAre("stop", "setMachineType", "start"));
    EXPECT_EQ(resize.status, "RUNNING");
    EXPECT_EQ(resize.machine, "e2-medium");
    EXPECT_TRUE(resize.ready);
  }
}

TEST(InstanceCrashes, AtAnyMomentOfAResizeThatFailsLeaveTheVmRunningAfterOneStop) {
  const std::string refusal = R"({"path": "setMachineType", "status": 400, "count": -1})";
  const int total = resize_vm(0, refusal).moments;
  ASSERT_GT(total, 10);
  for (int crash_at = 0; crash_at <= total && !HasFailure(); ++crash_at) {
    SCOPED_TRACE(crash_at);
    const auto resize = resize_vm(crash_at, refusal);
    EXPECT_THAT(resize.verbs, testing::ElementsAre("stop", "start"));
    EXPECT_EQ(resize.status, "RUNNING");
    EXPECT_EQ(resize.machine, "e2-small");
    EXPECT_FALSE(resize.ready);
  }
}

}  // namespace
}  // namespace kedge
