#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

namespace kedge {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kVerify = "verify --recursive-errors=no --man=no";
// The threshold is in tenths.
constexpr std::string_view kSecurity = "security --offline=true --threshold=20";

class SystemdUnit : public testing::Test {
 protected:
  void SetUp() override {
    if (std::system("command -v systemd-analyze >/dev/null") != 0) GTEST_SKIP() << "systemd-analyze is not installed";
    fs::create_directories(folder_);
    std::ostringstream text;
    text << std::ifstream(KEDGE_SOURCE_DIR "/ops/systemd/kedge.service").rdbuf();
    unit_ = text.str();
    // The program must exist, and kedge is not installed yet.
    replace("ExecStart=/usr/local/bin/kedge ", "ExecStart=/bin/true ");
    replace("ExecReload=/usr/local/bin/kedge ", "ExecReload=/bin/true ");
  }

  void TearDown() override { fs::remove_all(folder_); }

  void replace(std::string_view from, std::string_view to) { unit_.replace(unit_.find(from), from.size(), to); }

  // What systemd-analyze says goes to the test's own output.
  bool passes(std::string_view analysis) const {
    const auto path = folder_ / "kedge.service";
    std::ofstream(path) << unit_;
    return std::system(("systemd-analyze --no-pager " + std::string(analysis) + " '" + path.string() + "'").c_str()) ==
           0;
  }

 private:
  fs::path folder_ = fs::path(testing::TempDir()) / ("kedge-unit-" + std::to_string(getpid()));
  std::string unit_;
};

TEST_F(SystemdUnit, IsValid) { EXPECT_TRUE(passes(kVerify)); }

TEST_F(SystemdUnit, HasAnExposureOfTwoOrLower) { EXPECT_TRUE(passes(kSecurity)); }

TEST_F(SystemdUnit, AMisspeltKeyWouldBeNoticed) {
  replace("WatchdogSec=", "WatchdogSecs=");
  EXPECT_FALSE(passes(kVerify));
}

TEST_F(SystemdUnit, LostHardeningWouldBeNoticed) {
  replace("CapabilityBoundingSet=\n", "");
  EXPECT_FALSE(passes(kSecurity));
}

}  // namespace
}  // namespace kedge
