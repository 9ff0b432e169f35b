// kedge-sandbox itself, on a loopback port.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <utility>
#include <vector>

#include "daemon/net/http_client.h"
#include "tests/ops/sandbox/cloud_test.h"

namespace kedge::sandbox {
namespace {

class SandboxProgram : public testing::Test {
 protected:
  SandboxProgram() { std::filesystem::create_directories(kinds_); }
  ~SandboxProgram() override {
    if (pid_ != 0) stop();
    std::error_code ignored;
    std::filesystem::remove_all(kinds_, ignored);
  }

  // Returns the first line that it prints.
  std::string start(std::vector<std::string> arguments) {
    const auto build = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    arguments.insert(arguments.begin(), build / "bin/kedge-sandbox");
    std::vector<char*> argv(arguments.size() + 1);
    for (std::size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
    EXPECT_EQ(posix_spawn(&pid_, argv[0], &actions, nullptr, argv.data(), environ), 0) << "Build " << argv[0];
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    output_ = ends[0];
    std::string line;
    for (char c = 0; read(output_, &c, 1) == 1 && c != '\n';) line += c;
    return line;
  }

  // -1 if it was killed, or never ran.
  int exit_code() {
    int status = 0;
    const bool exited = pid_ != 0 && waitpid(std::exchange(pid_, 0), &status, 0) > 0 && WIFEXITED(status);
    close(output_);
    return exited ? WEXITSTATUS(status) : -1;
  }

  int stop() {
    if (pid_ != 0) kill(pid_, SIGTERM);
    return exit_code();
  }

  static HttpResult call(HttpRequest request) {
    boost::asio::io_context io;
    HttpClient client(io, {});
    HttpResult result;
    client.send(std::move(request), [&](HttpResult done) { result = std::move(done); });
    io.run();
    return result;
  }

  std::filesystem::path kinds_ = testing::TempDir() + "kedge-sandbox-kinds-" + std::to_string(getpid());
  pid_t pid_ = 0;
  int output_ = -1;
};

TEST_F(SandboxProgram, ServesAsItsFlagsSayUntilItIsStopped) {
  std::ofstream(kinds_ / "Toy.txtpb") << R"(api {
    host: "toys.example" base_path: "/v1/" name: "toys/{id}"
    list { path: "{collection}" items: "toys" }
    create { verb: "PUT" path: "{name}" }
  })";
  const std::string line =
      start({"--listen", "127.0.0.1:0", "--latency", "1ms", "--page-size", "1", "--token", "t", "--kinds-dir", kinds_});
  ASSERT_THAT(line, testing::MatchesRegex(R"(listening on http://127\.0\.0\.1:[1-9][0-9]*)"));
  const std::string root = line.substr(line.find("http"));
  const Headers headers = {{"Authorization", "Bearer t"}, {"Host", "toys.example"}};

  EXPECT_EQ(call({"GET", root + "/v1/toys"}).value().status, 401);
  for (const char* path : {"/v1/toys/a", "/v1/toys/b"})
    EXPECT_EQ(call({"PUT", root + path, headers}).value().status, 200);
  EXPECT_THAT(call({"GET", root + "/v1/toys", headers}).value().body, HasSubstr("nextPageToken"));
  EXPECT_EQ(call({"POST", root + "/sandbox/faults", {}, R"({"drop": true})"}).value().status, 200);
  EXPECT_FALSE(call({"PUT", root + "/v1/toys/c", headers}).has_value());
  EXPECT_EQ(stop(), 0);
}

TEST_F(SandboxProgram, ABadFlagIsMisuse) {
  EXPECT_THAT(start({"--listen", "127.0.0.1:0", "--latency", "fast"}), HasSubstr("expected a duration"));
  EXPECT_EQ(exit_code(), 2);
  EXPECT_THAT(start({"--listen", "127.0.0.1"}), HasSubstr("expected HOST:PORT"));
  EXPECT_EQ(exit_code(), 2);
}

TEST_F(SandboxProgram, NamesABadKindFile) {
  std::ofstream(kinds_ / "Toy.txtpb") << "api { hots: 1 }";
  ASSERT_THAT(start({"--listen", "127.0.0.1:0", "--kinds-dir", kinds_}), HasSubstr("Toy.txtpb: line 1"));
  EXPECT_EQ(exit_code(), 1);
}

}  // namespace
}  // namespace kedge::sandbox
