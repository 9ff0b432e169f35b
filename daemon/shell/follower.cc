#include "daemon/shell/follower.h"

#include <fmt/format.h>

#include <boost/asio/post.hpp>

#include "daemon/api/apply_routes.h"
#include "daemon/api/exchange.h"
#include "daemon/engine/views.h"
#include "daemon/shell/log.h"
#include "daemon/shell/manifest_files.h"
#include "reconcilers/schema/annotations.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

namespace asio = boost::asio;
using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr const char* kCaller = "the daemon's folder";
constexpr milliseconds kShortestPeriod(10);
constexpr milliseconds kLongestPeriod(1'000);
// Looking at a folder, and reading it again though it has not changed, each take at most one part in this of the time.
constexpr int kRestPerWork = 20;

ProblemLines lines_of(const std::vector<Verdict>& verdicts, const std::vector<Document>& documents) {
  json::array results;
  for (const auto& verdict : verdicts) {
    auto result = key_view(verdict.key);
    result["problems"] = problems_view(verdict.problems);
    results.push_back(std::move(result));
  }
  return locate_problems(documents, results);
}

void log_new_leftovers(const FolderMemory& before, const FolderMemory& after) {
  std::vector<std::string> lines;
  for (const auto& [key, leftover] : after.leftovers) {
    if (const auto known = before.leftovers.find(key);
        known == before.leftovers.end() || known->second.hold != leftover.hold)
      lines.push_back(fmt::format("{}: has left the folder, and stays since {}", title_of(key), leftover.why));
  }
  if (lines.empty()) return;
  for (const auto& line : split(first_problems(std::move(lines)), '\n')) log_warning(line);
}

bool adds_objects(const State& state, const Submission& submission) {
  return std::ranges::any_of(submission.manifests, [&](const Manifest& one) { return !state.object(one.key.text()); });
}

// What was left out may be another reconciler's still, and an upgrade causes no write by itself.
pb::Pause pause_for_new_kinds(std::int64_t now_ms) {
  pb::Pause pause;
  pause.set_since_ms(now_ms);
  pause.set_caller(kCaller);
  pause.set_reason("kedge now has kinds that it used to leave out of the folder; read `kedge plan`, then resume");
  return pause;
}

}  // namespace

Follower::Follower(asio::io_context& io, const Config& config, Backend& backend, const Vault& vault, Hooks hooks)
    : io_(io),
      config_(config),
      backend_(backend),
      hooks_(std::move(hooks)),
      folder_(name_as_text(config.manifests)),
      // A password that is made up here is never stored.
      seal_([vault](std::optional<std::string_view> value) { return vault.reference(value.value_or("")); }),
      reader_(config.manifests, backend.engine().world().catalog, seal_),
      timer_(io) {
  look();
}

FolderRecord Follower::stored() const { return FolderRecord::load(backend_.engine().world().state, folder_); }

void Follower::hurry() {
  is_hurried_ = true;
  look();
}

void Follower::prune(std::string caller, std::set<std::string> keys, Pruned then) {
  if (!config_.prune) return then(std::unexpected("the daemon runs without --prune; use `kedge delete`"));
  if (config_.settings.mode() == "observe") return then(std::unexpected("the daemon only observes"));
  consents_.push_back({std::move(caller), std::move(keys), std::move(then)});
  look();
}

void Follower::look() {
  if (std::exchange(is_looking_, true)) return;
  timer_.cancel();
  const auto began = steady_clock::now();
  const bool is_for_consent = !consents_.empty();
  const bool retries = began >= next_retry_ && std::exchange(is_stale_, false);
  const FolderReader::Wish wish{.settle = milliseconds(config_.settle_ms),
                                .again = retries || is_for_consent,
                                .at_once = std::exchange(is_hurried_, false),
                                .skip_unsupported = config_.skip_unsupported};
  asio::post(worker_, [this, wish, is_for_consent, began] {
    FolderReader::Look look;
    try {
      look = reader_.look(wish);
    } catch (const std::exception& error) {
      look.found = std::unexpected(fmt::format("{}: {}", folder_, error.what()));
    }
    asio::post(io_, [this, look = std::move(look), wish, is_for_consent, began]() mutable {
      looked(std::move(look), wish, is_for_consent, began);
    });
  });
}

void Follower::looked(FolderReader::Look look, const FolderReader::Wish& wish, bool is_for_consent, Time began) {
  const auto period = std::clamp<steady_clock::duration>(wish.settle / 2, kShortestPeriod, kLongestPeriod);
  if (look.found && hooks_.may_submit()) {
    const auto* consent = is_for_consent ? &consents_.front() : nullptr;
    const auto deleted = *look.found ? take(std::move(**look.found), consent) : std::unexpected(look.found->error());
    judge(deleted ? "" : deleted.error());
    if (consent) {
      consent->then(deleted);
      consents_.pop_front();
    }
    // The cause may pass with no change to the files: a write ends, or a disk comes back.
    is_stale_ = is_stale_ || !deleted;
    next_retry_ = steady_clock::now() + kRestPerWork * (steady_clock::now() - began);
    backend_.when_synced([] {});
  } else if (look.found || wish.again) {
    is_stale_ = true;
  }
  if (!backend_.outage().empty()) {
    for (const auto& consent : std::exchange(consents_, {})) consent.then(std::unexpected(backend_.outage()));
  }
  is_looking_ = false;
  timer_.expires_after(is_hurried_ ? steady_clock::duration() : std::max(period, kRestPerWork * look.scan_time));
  timer_.async_wait([this](const boost::system::error_code& cancelled) {
    if (!cancelled) this->look();
  });
}

Follower::Deleted Follower::take(FolderContent content, const Consent* consent) {
  const auto world = backend_.engine().world();
  const auto now_ms = backend_.now_ms();
  auto record = stored();
  std::unordered_set<std::string> keys;
  for (const auto& entry : content.entries) keys.insert(entry.manifest.key.text());
  pb::Source origin;
  origin.set_folder(folder_);
  origin.set_revision(content.revision);
  auto changes =
      changes_for(world, origin, std::move(content.entries), content.left_out_keys, record.memory, seal_, now_ms);
  const auto known_kinds = world.catalog.names().size();
  const bool may_take_over = config_.skip_unsupported && record.taken_ms != 0 && record.known_kinds < known_kinds &&
                             adds_objects(world.state, changes.submission);
  const auto applied = apply(changes, content.documents);
  // Freeing a large folder's documents takes a while too.
  asio::post(worker_, [documents = std::move(content.documents)] {});
  if (!applied) return std::unexpected(applied.error());
  if (may_take_over) backend_.engine().pause(pause_for_new_kinds(now_ms), now_ms);
  record.known_kinds = known_kinds;

  for (const auto& warning : content.warnings) {
    if (!warnings_.contains(warning)) log_warning(warning);
  }
  warnings_ = {content.warnings.begin(), content.warnings.end()};
  if (!changes.entries.empty() || record.revision != content.revision || record.objects != keys.size()) {
    record.taken_ms = now_ms;
    log_info(fmt::format("took {}{}{}: {} of its {} objects changed", folder_, content.revision.empty() ? "" : " at ",
                         content.revision, changes.entries.size(), keys.size()));
  }
  record.revision = content.revision;
  record.files = content.files;
  record.objects = keys.size();
  keys_ = std::move(keys);
  left_out_ = std::move(content.left_out);

  const auto consented = consent ? consent->keys : std::set<std::string>();
  auto pruning =
      decide_pruning(world, changes, {config_.prune, config_.prune_percent}, consented, record.memory, now_ms);
  auto deleted = remove(pruning.deletions, consent ? consent->caller : kCaller, record);
  if (deleted) {
    log_new_leftovers(record.memory, pruning.memory);
    record.memory = std::move(pruning.memory);
  }
  record.save(backend_.engine());
  return deleted;
}

Admission Follower::submit(Submission submission) {
  is_submitting_ = true;
  auto admission = backend_.engine().submit(std::move(submission), backend_.now_ms());
  is_submitting_ = false;
  return admission;
}

std::expected<void, std::string> Follower::apply(FolderChanges& changes, std::vector<Document>& documents) {
  if (changes.entries.empty()) return {};
  changes.submission.caller = kCaller;
  const auto verdicts = changes.refusal.empty() ? submit(std::move(changes.submission)).verdicts : changes.refusal;
  std::vector<Document> submitted;
  submitted.reserve(changes.entries.size());
  for (const auto place : changes.entries) submitted.push_back(std::move(documents[place]));
  auto lines = lines_of(verdicts, submitted);
  if (!lines.errors.empty()) return std::unexpected(first_problems(std::move(lines.errors)));
  for (const auto& warning : lines.warnings) log_warning(warning);
  return {};
}

Follower::Deleted Follower::remove(const std::vector<std::string>& keys, const std::string& caller,
                                   const FolderRecord& record) {
  if (keys.empty()) return keys;
  Submission submission{.caller = caller};
  for (const auto& key : keys) {
    submission.deletions.push_back(Key::parse(key));
    const auto waited = record.memory.leftovers.find(key);
    auto& source = submission.sources[key];
    source.set_folder(folder_);
    source.set_revision(record.revision);
    source.set_file(waited != record.memory.leftovers.end()
                        ? waited->second.file
                        : backend_.engine().world().state.object(key)->source().file());
  }
  const auto admission = submit(std::move(submission));
  if (admission.is_refused()) return std::unexpected(first_problems(lines_of(admission.verdicts, {}).errors));
  return keys;
}

void Follower::judge(const std::string& refusal) {
  const auto before = std::exchange(refusal_, refusal).value_or("");
  if (refusal.empty() && !before.empty()) log_info(folder_ + " is good again");
  if (!refusal.empty() && refusal != before) {
    log_error(folder_ + " is refused, and the last good set stays:");
    for (const auto& line : split(refusal, '\n')) log_error(line);
  }
  const auto leftovers = stored().memory.leftovers.size();
  has_leftovers_ = leftovers != 0;
  hooks_.judged(refusal.empty(), config_.prune ? leftovers : 0);
}

void Follower::folded(const pb::Event& event, const Folded& object) {
  const bool is_removed = object.before && !object.after;
  if (event.has_unpaused() && has_leftovers_) is_stale_ = true;
  if (is_submitting_ || !(event.has_applied() || event.has_delete_asked() || is_removed)) return;
  const bool is_held = keys_.contains(event.key());
  is_stale_ = is_stale_ || is_held || (has_leftovers_ && !is_removed);
  if (is_held && event.has_applied())
    log_warning(fmt::format("{}: it comes from {}, which will be put back", title_of(event.key()), folder_));
  if (!event.has_delete_asked() || !object.before || (!is_held && object.before->source().folder() != folder_)) return;

  // To make it again would buy it again, or put an empty one in its place.
  const auto deleted = load_object(backend_.engine().world(), *object.before);
  if (!deleted.kind || !deleted.kind->is_precious()) return;
  auto record = stored();
  if (record.memory.leftovers.contains(event.key())) return;
  record.memory.deleted[event.key()] = deleted.annotation(annotation::kRecreate);
  record.save(backend_.engine());
}

json::object Follower::view() {
  auto view = stored().view();
  view["state"] = !refusal_ ? "reading" : refusal_->empty() ? "good" : "refused";
  view["prune"] = config_.prune;
  view["leftOut"] = json::array(left_out_.begin(), left_out_.end());
  auto& faults = view["faults"].emplace_array();
  if (refusal_ && !refusal_->empty()) {
    for (const auto& line : split(*refusal_, '\n')) faults.emplace_back(name_as_text(line));
  }
  return view;
}

}  // namespace kedge
