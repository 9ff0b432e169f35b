// Runs each transcript in scenarios/. With KEDGE_REWRITE=1 it writes what happened back into them.
// scenarios/README.md lists the commands.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <re2/re2.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "daemon/cli/export_file.h"
#include "daemon/cli/output.h"
#include "daemon/engine/replay.h"
#include "daemon/shell/read_file.h"
#include "daemon/shell/settings.h"
#include "reconcilers/core/pause.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/text.h"
#include "tests/simulation/rig.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;

fs::path folder() { return fs::path(KEDGE_SOURCE_DIR) / "tests/simulation/scenarios"; }

// Without what every URL of a scenario has in common.
std::string short_url(std::string url) {
  static const RE2 kStart(R"(^https://[^/]+/(\w+/)?v\d\w*/(projects/demo/)?)");
  static const RE2 kRequestId("requestId=[-0-9a-f]+");
  RE2::Replace(&url, kStart, "");
  RE2::Replace(&url, "^https://[^/]+/compute/beta/projects/demo/", "(beta) ");
  RE2::Replace(&url, kRequestId, "requestId=…");
  return url;
}

std::string status_line(const pb::Findings& findings) {
  const auto& status = findings.status();
  auto text = status.ready()
                  ? "ready"
                  : fmt::format("{}{}: {}", status.reason(), status.lasting() ? " (lasting)" : "", status.message());
  if (!findings.drift().empty()) text += fmt::format(" [drift: {}]", fmt::join(findings.drift(), ", "));
  return text;
}

class Scenario {
 public:
  std::string step(const std::string& command, const std::string& body) {
    words_ = split(command, ' ');
    words_.resize(std::max<std::size_t>(words_.size(), 4));
    out_.clear();
    const auto& verb = words_[0];
    if (verb == "apply" || verb == "plan") {
      apply_or_plan(body);
    } else if (verb == "delete") {
      remove();
    } else if (verb == "run" || verb == "quiet") {
      run(verb == "quiet");
    } else if (verb == "sandbox") {
      call(words_[1], "https://sandbox/sandbox/" + words_[2], body, words_[3]);
    } else if (verb == "call") {
      call(words_[1], words_[2], body, words_[3]);
    } else if (verb == "report") {
      report(folder() / "reports" / words_[1]);
    } else if (verb == "status" || verb == "history") {
      inspect();
    } else {
      set_up(body);
    }
    return out_;
  }

  std::string verify() const { return rig_.verify(); }

 private:
  void say(std::string line) {
    static const RE2 kMadeUp("Kp9-[0-9a-f]{32}");
    RE2::GlobalReplace(&line, kMadeUp, "(a random password)");
    out_ += line + "\n";
  }
  bool has(const char* word) const { return std::ranges::count(words_, word) > 0; }

  Key key_at(std::size_t at) const {
    const auto name = split(words_.at(at + 1), '/');
    const auto& kind = words_[at];
    return {kind, rig_.catalog().is_cluster_scoped(kind) ? "" : name.size() == 2 ? name[0] : "default", name.back()};
  }

  void set_up(const std::string& body) {
    const auto& verb = words_[0];
    if (verb == "crash-after") {
      rig_.down_ms = parse_duration_ms(words_[3]).value_or(0);
      rig_.crash_if = [this, method = words_[1], part = words_[2],
                       done = false](const Rig::Exchange* exchange) mutable {
        if (done || !exchange || exchange->request.method != method || !exchange->request.url.contains(part))
          return false;
        crashed_after_ = rig_.exchanges.size();
        return done = true;
      };
      return;
    }
    if (verb == "pause" || verb == "unpause") return pause(body);
    if (verb == "resume") return rig_.engine().resume(key_at(1).text(), "tester", rig_.now_ms());
    if (verb == "kind") {
      rig_.define(body);
    } else {
      ASSERT_EQ(verb, "restart");
    }
    if (words_[1] == "resync") rig_.settings.set_resync_ms(parse_duration_ms(words_[2]).value());
    if (words_[1] == "mode") rig_.settings.set_mode(words_[2] == "enforce" ? "" : words_[2]);
    if (words_[1] == "project") rig_.settings.set_project(words_[2]);
    if (const auto started = rig_.restart(); !started) say(started.error());
  }

  void pause(const std::string& reason) {
    pb::Pause pause;
    if (words_[1] == "namespace") {
      pause.set_namespace_(words_[2]);
    } else if (words_[1] != "everything") {
      pause.set_object(key_at(1).text());
    }
    if (words_[0] == "unpause") return rig_.engine().unpause(pause, "tester", rig_.now_ms());
    pause.set_caller("tester");
    pause.set_reason(trim(reason));
    if (has("for")) pause.set_until_ms(rig_.now_ms() + parse_duration_ms(*++std::ranges::find(words_, "for")).value());
    rig_.engine().pause(pause, rig_.now_ms());
  }

  void apply_or_plan(const std::string& body) {
    auto manifests = short_manifests(body, rig_.catalog());
    if (!manifests) return say("invalid: " + manifests.error());
    Submission submission{.manifests = std::move(*manifests), .rebase = has("rebase")};
    for (std::size_t at = 1; at + 2 < words_.size(); ++at) {
      if (words_[at] == "deleting") submission.deletions.push_back(key_at(at + 1));
    }
    if (words_[0] == "apply") return submit(std::move(submission));
    const auto calls_before = rig_.exchanges.size();
    const auto plan = rig_.plan(std::move(submission));
    rig_.exchanges.resize(calls_before);
    for (const auto& resource : array_of(find(plan, "resources"))) {
      const auto& entry = object_of(&resource);
      say(fmt::format("{} {}: {}", text_at(entry, "action"), key_of(resource).title(), text_at(entry, "reason")));
      if (entry.contains("paused")) say("  (" + text_at(entry, "paused.summary") + ")");
      for (const auto& change : array_of(find(entry, "changes"))) say("  " + change_text(change));
      for (const auto& risk : array_of(find(entry, "risks"))) say("  ! " + text_of(&risk));
      for (const auto& request : array_of(find(entry, "requests"))) {
        say(fmt::format("  {} {}", text_of(member(&request, "method")), short_url(text_of(member(&request, "url")))));
      }
    }
  }

  void remove() {
    Submission submission{.abandon = has("abandon")};
    for (std::size_t at = 1; at + 1 < words_.size() && !words_[at + 1].empty(); at += 2)
      submission.deletions.push_back(key_at(at));
    submit(std::move(submission));
  }

  void submit(Submission submission) {
    for (const auto& verdict : rig_.submit(std::move(submission)).verdicts) {
      for (const auto& [path, message, is_warning] : verdict.problems.all()) {
        say(fmt::format("{}: {}: {}{}", is_warning ? "warning" : "refused", verdict.key.title(),
                        path.empty() ? "" : path + ": ", message));
      }
    }
  }

  void call(const std::string& method, const std::string& url, const std::string& body, const std::string& field) {
    const auto response = rig_.cloud.handle({.method = method, .url = url, .body = trim(body)}).response.value();
    if (response.status != 200) return say(std::to_string(response.status));
    if (method != "GET") return;
    const auto whole = parse_object(response.body).value();
    const auto* part = find(whole, field);
    say(field.empty() ? canonical(whole) : part ? canonical(*part) : "unset");
  }

  void inspect() {
    const auto key = key_at(1);
    if (words_[0] == "status") return say(or_empty(rig_.disk().object(key.text())).findings().status().fields());
    for (const auto& entry : rig_.history(key)) {
      if (text_of(member(&entry, "type")) != "write") continue;
      say(text_of(member(&entry, "summary")));
      for (const auto& change : array_of(member(&entry, "changes")))
        say(fmt::format("  {} ({})", change_text(change), text_of(member(&change, "cause"))));
    }
  }

  // The answers are the cloud's own, so the states are the recorded ones, whatever is decided from them now.
  void report(const fs::path& path) {
    const auto file = load_export(path);
    ASSERT_TRUE(file) << file.error();
    std::map<std::string, std::string> statuses;
    Replay replay((*file)->tables, true, (*file)->subjects);
    replay.on_decision = [&](const pb::Event& event, const pb::Decided& now) {
      const auto tell = [&](const std::string& what) {
        say(fmt::format("{} = {}: {}", event.seq(), title_of(event.key()), what));
      };
      if (const auto& call = now.intent().http(); now.has_intent())
        tell(trim(fmt::format("{} {} {}", call.method(), short_url(call.url()), call.body())));
      const auto status = now.removal().empty() ? status_line(now.findings()) : "gone: " + now.removal();
      if (std::exchange(statuses[event.key()], status) != status) tell(status);
    };
    for (const auto& event : (*file)->events) {
      ASSERT_TRUE(replay.add(event)) << "event " << event.seq() << ": " << replay.failure()->what;
      const auto& http = event.answer().reply();
      const auto what =
          event.has_applied()        ? "applied"
          : event.has_delete_asked() ? "deleted"
          : event.answer().has_reply()
              ? trim(fmt::format("{} from {}", http.status(), http.url().empty() ? "the write" : short_url(http.url())))
              : "";
      if (!what.empty()) say(fmt::format("{} {}: {}", event.seq(), title_of(event.key()), what));
    }
    replay.finish(true, false);
  }

  void run(bool is_quiet) {
    const auto began_ms = rig_.now_ms();
    rig_.run(parse_duration_ms(words_[1].empty() ? "1s" : words_[1]).value());
    std::vector<std::pair<std::string, int>> lines;
    bool has_read = false;
    for (; told_ < rig_.exchanges.size(); ++told_) {
      const auto& [time_ms, request, response, is_write] = rig_.exchanges[told_];
      has_read |= !is_write;
      if (is_quiet && !is_write) continue;
      const auto line =
          fmt::format("{} {}{}{} -> {}", request.method, short_url(request.url), request.body.empty() ? "" : " ",
                      request.body, response ? std::to_string(response->status) : "no answer");
      if (lines.empty() || !lines.back().first.ends_with(line)) {
        const auto seconds = (time_ms - began_ms) / 1000;
        lines.emplace_back(seconds > 0 && has("timed") ? fmt::format("at {}s: {}", seconds, line) : line, 0);
      }
      ++lines.back().second;
      if (told_ + 1 == crashed_after_) lines.emplace_back("kedge dies, and starts again", 1);
    }
    if (lines.empty()) say(has_read ? "only reads" : "no calls");
    for (const auto& [line, count] : lines) say(count == 1 ? line : fmt::format("{} ({} times)", line, count));
    tell_statuses();
  }

  void tell_statuses() {
    std::map<std::string, std::string> statuses;
    rig_.disk().objects("", [&](const pb::ObjectState& object) {
      if (object.manifest().empty()) return;
      const auto& text = statuses[object.key()] = status_line(object.findings());
      if (text != statuses_[object.key()]) say(fmt::format("= {}: {}", title_of(object.key()), text));
    });
    for (const auto& [key, text] : statuses_) {
      if (!statuses.contains(key)) say(fmt::format("= {}: gone", title_of(key)));
    }
    statuses_ = std::move(statuses);
  }

  Rig rig_;
  std::vector<std::string> words_;
  std::string out_;
  std::size_t told_ = 0;
  std::size_t crashed_after_ = 0;
  std::map<std::string, std::string> statuses_;
};

// A transcript is blocks with blank lines between them: comments, a command, its body, and after "----" its output.
std::string play(const std::string& transcript) {
  Scenario scenario;
  std::string played;
  std::string command;
  std::string body;
  bool in_output = false;
  std::istringstream lines(trim(transcript) + "\n\n");
  for (std::string line; std::getline(lines, line);) {
    if (line.empty()) {
      const auto output = command.empty() ? "" : scenario.step(command, body);
      played += (output.empty() ? "" : "----\n" + output) + "\n";
      command = body = "";
      in_output = false;
    } else if (in_output |= line == "----"; !in_output) {
      played += line + "\n";
      if (!command.empty()) body += line + "\n";
      if (command.empty() && !line.starts_with('#')) command = line;
    }
  }
  EXPECT_EQ(scenario.verify(), "");
  return trim(played) + "\n";
}

std::vector<std::string> transcripts() {
  std::vector<std::string> names;
  for (const auto& entry : fs::recursive_directory_iterator(folder())) {
    if (entry.path().extension() == ".txt")
      names.push_back(entry.path().lexically_relative(folder()).replace_extension());
  }
  std::ranges::sort(names);
  return names;
}

class Transcript : public testing::TestWithParam<std::string> {};

TEST_P(Transcript, PlaysAsWritten) {
  const auto file = folder() / (GetParam() + ".txt");
  const auto written = read_file(file).value();
  const auto played = play(written);
  if (std::getenv("KEDGE_REWRITE") != nullptr) {
    std::ofstream(file) << played;
  } else {
    EXPECT_EQ(written, played);
  }
}

INSTANTIATE_TEST_SUITE_P(Scenarios, Transcript, testing::ValuesIn(transcripts()), [](const auto& named) {
  auto name = named.param;
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
});

}  // namespace
}  // namespace kedge
