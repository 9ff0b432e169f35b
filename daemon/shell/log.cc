#include "daemon/shell/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/engine/views.h"
#include "reconcilers/core/pause.h"
#include "reconcilers/core/reasons.h"
#include "reconcilers/schema/key.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// The variable is inherited by children whose output goes elsewhere, so it is held against the stream itself.
bool goes_to_journald() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat about{};
  return stream != nullptr && fstat(STDERR_FILENO, &about) == 0 &&
         stream == fmt::format("{}:{}", about.st_dev, about.st_ino);
}

void write_line(spdlog::level::level_enum level, const char* priority, std::string_view message) {
  static const bool kJournald = goes_to_journald();
  static const auto kLogger = [] {
    auto logger = spdlog::stderr_logger_st("kedge");
    logger->set_pattern(kJournald ? "%v" : "%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
    return logger;
  }();
  kLogger->log(level, "{}{}", kJournald ? priority : "", printable(message));
}

void log_decision(const std::string& title, const pb::Decided& decided, const pb::Findings& before) {
  if (decided.has_findings()) {
    const auto& findings = decided.findings();
    if (!findings.drift().empty() && !std::ranges::equal(findings.drift(), before.drift())) {
      log_warning(fmt::format("{}: drift in {}", title, fmt::join(findings.drift(), ", ")));
    }
    const auto& status = findings.status();
    const bool is_failure =
        status.lasting() || status.reason() == reason::kUpdateFailed || status.reason() == reason::kDeleteFailed;
    const bool is_news = status.reason() != before.status().reason() || status.message() != before.status().message();
    if (is_news && !decided.has_intent()) {
      (is_failure ? log_warning : log_info)(fmt::format("{}: {}: {}", title, status.reason(), status.message()));
    }
  }
  if (decided.has_intent()) {
    const auto& intent = decided.intent();
    log_info(
        fmt::format("{}: {} {} (cause: {})", title, method_of(intent), url_of(intent), cause_text(intent.cause())));
  }
  if (!decided.removal().empty()) log_info(fmt::format("{}: removed: {}", title, decided.removal()));
}

}  // namespace

void log_info(std::string_view message) { write_line(spdlog::level::info, SD_INFO, message); }
void log_warning(std::string_view message) { write_line(spdlog::level::warn, SD_WARNING, message); }
void log_error(std::string_view message) { write_line(spdlog::level::err, SD_ERR, message); }

void log_event(const pb::Event& event, const Folded& object) {
  if (event.has_applied()) {
    log_info(fmt::format("{}: applied by {}", title_of(event.key()), event.applied().caller()));
  } else if (event.has_delete_asked()) {
    log_info(fmt::format("{}: deletion asked by {}", title_of(event.key()), event.delete_asked().caller()));
  } else if (event.has_paused()) {
    log_info(pause_text(event.paused()));
  } else if (event.has_unpaused()) {
    log_info(unpause_text(event.unpaused()));
  } else if (const auto& page = event.listed(); !page.given_up().empty()) {
    (page.error().empty() ? log_info : log_warning)(
        fmt::format("For now, resyncs read one by one what {} lists, since {}{}{}", page.url(), page.given_up(),
                    page.error().empty() ? "" : ": ", page.error()));
  } else if (event.has_decided() && object.before) {
    log_decision(title_of(event.key()), event.decided(), object.before->findings());
  }
}

}  // namespace kedge
