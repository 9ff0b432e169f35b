#include "daemon/shell/daemon.h"

#include <fmt/format.h>
#include <systemd/sd-daemon.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <csignal>
#include <deque>

#include "daemon/engine/stored.h"
#include "daemon/shell/api_server.h"
#include "daemon/shell/driver.h"
#include "daemon/shell/free_memory.h"
#include "daemon/shell/kinds_dir.h"
#include "daemon/shell/log.h"
#include "daemon/shell/opening_log.h"
#include "daemon/shell/probes.h"
#include "daemon/shell/secret_files.h"
#include "daemon/shell/telemetry.h"
#include "daemon/shell/trimmer.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

namespace asio = boost::asio;
using Status = std::expected<void, std::string>;

constexpr auto kTick = std::chrono::seconds(1);
// A write that is still unanswered after this is an unknown one at the next start, as after a crash.
constexpr auto kLongestDrain = std::chrono::seconds(5);
// For the last responses to leave.
constexpr auto kLastWords = std::chrono::milliseconds(20);

// All that a crash would end. So do an outage, and a reload of the settings that it was made with.
struct Life {
  Life(const Config& config, const Tables& stored, const Catalog& catalog, const Vault& vault, Observer& observer)
      : budgets(config.budgets),
        engine(&stored, catalog, vault, budgets, observer),
        secret_sources(config.secrets_dir) {}

  Budgets budgets;
  Engine engine;
  SecretSources secret_sources;
};

class Daemon : public FolderBackend {
 public:
  Daemon(std::filesystem::path data_dir, ConfigSource source, Config config, Catalog catalog,
         std::unique_ptr<Journal> journal, const Vault& vault)
      : data_dir_(std::move(data_dir)),
        source_(std::move(source)),
        config_(std::move(config)),
        catalog_(std::move(catalog)),
        journal_(std::move(journal)),
        vault_(vault),
        stored_(*journal_),
        life_(new_life()),
        clock_(engine().world().state.head().time_ms()) {}

  Status run() {
    auto transport = Transport::open(io_, config_);
    if (!transport) return std::unexpected(transport.error());
    transport_ = std::move(*transport);
    if (auto listening = listen(); !listening) return listening;
    auto files = ConnectionFiles::open(config_);
    if (!files) return std::unexpected(files.error());
    connection_files_ = std::move(*files);
    if (config_.config_connector_metrics) telemetry_.add_config_connector_metrics(catalog_);
    telemetry_.count_objects(engine().world().state);
    watches().begin(engine());
    if (auto started = start(); !started) return started;
    telemetry_.set_config(true);
    if (!config_.manifests.empty()) follow();
    await_hangup();
    signals_.async_wait([this](const boost::system::error_code& cancelled, int) {
      if (!cancelled) stop();
    });
    tick();
    io_.run();
    return outcome_;
  }

  Engine& engine() override { return life_->engine; }
  const Journal& journal() const override { return *journal_; }
  std::int64_t now_ms() override { return clock_.now_ms(); }
  const std::string& outage() const override { return outage_; }
  FollowedFolder* folder() override { return follower_.get(); }
  Watches& watches() override { return telemetry_.watches; }

  void when_synced(std::function<void()> then) override {
    has_worked_ = true;
    const auto seq = engine().world().state.head().seq();
    if (seq <= engine().synced_seq()) return then();
    waiting_.emplace_back(seq, std::move(then));
    driver_->wake();
  }

  void plan(Submission submission, std::function<void(json::object)> then) override {
    auto plan = std::make_shared<Plan>(&engine().world().state, catalog_, config_.settings, vault_, life_->budgets);
    plan->submit(std::move(submission), now_ms());
    ++plans_;
    run_plan(io_, std::move(plan), *transport_, clock_,
             [this, life = life_, then = std::move(then)](json::object result) {
               --plans_;
               then(std::move(result));
             });
  }

 private:
  std::shared_ptr<Life> new_life() { return std::make_shared<Life>(config_, stored_, catalog_, vault_, telemetry_); }

  Status start() {
    if (!config_.connection_dir.empty()) {
      engine().world().state.objects("", [&](const pb::ObjectState& object) {
        if (!object.findings().connection().empty()) telemetry_.connected.insert(object.key());
      });
    }
    if (auto started = engine().start(config_.settings, now_ms()); !started) return started;
    driver_ = Driver::make(
        io_, engine(), *transport_, clock_,
        {.store = [this](Commit commit) { store(std::move(commit)); }, .polled = [this] { go_on_if_drained(); }});
    trimmer_.emplace(io_, engine(), *journal_, Retention::Bounds{config_.history_age_ms, config_.history_bytes},
                     Trimmer::Hooks{.now_ms = [this] { return now_ms(); },
                                    .may_step = [this] { return plans_ == 0 && !is_stopping_; },
                                    .stepped = [this] { driver_->wake(); }});
    when_synced([this] {
      if (!outage_.empty() || is_stopping_ || std::exchange(is_ready_, true)) return;
      telemetry_.set_writable(true);
      log_info(fmt::format("kedge {} is ready on {}; credentials: {}", this_version().version(), config_.socket,
                           transport_->credentials_source()));
      sd_notify(0, "READY=1");
      log_what_holds(*this);
    });
    return {};
  }

  // What the disk holds is no longer known, so all that was not synced goes, as in a crash. An engine that is not
  // started then answers reads, until `recover` finds room.
  void begin_outage(const std::string& why) {
    outage_ = "kedge cannot write its journal: " + why;
    log_error(outage_ + ". It refuses changes and sends no write until it can");
    is_ready_ = false;
    telemetry_.set_writable(false);
    end_life();
    if (next_config_) config_ = *std::exchange(next_config_, std::nullopt);
    begin_life([] {});
    for (const auto& [seq, then] : std::exchange(waiting_, {})) then();
    if (is_stopping_) leave_after(kLastWords);
  }

  void end_life() {
    trimmer_.reset();
    std::exchange(driver_, nullptr)->retire();
  }

  // `change` may alter what is stored.
  void begin_life(const std::function<void()>& change) {
    telemetry_.count_objects(engine().world().state, -1);
    change();
    life_ = new_life();
    watches().begin(engine());
    telemetry_.count_objects(engine().world().state);
    if (follower_) follower_->distrust();
  }

  void recover() {
    Status reopened = journal_->has_room();
    if (reopened) begin_life([&] { reopened = journal_->reopen(); });
    const auto hindrance = reopened ? "" : reopened.error();
    if (std::exchange(hindrance_, hindrance) != hindrance && !reopened)
      log_error("the journal still cannot be written: " + hindrance);
    if (!reopened) return;
    log_info("the journal can be written again");
    outage_.clear();
    outcome_ = start();
    if (!outcome_) io_.stop();
  }

  Status listen() {
    auto api = ApiServer::open(io_, config_, data_dir_, *this, [this] { return check_self(); });
    if (!api) return std::unexpected(api.error());
    api_ = std::move(*api);
    const auto why_not_ready = [this]() -> std::string {
      if (!outage_.empty() || is_ready_) return outage_;
      return is_stopping_ ? "stopping" : "starting";
    };
    auto probes =
        serve_probes(io_, config_.metrics_listen,
                     {.metrics = [this] { return telemetry_.text(engine(), journal_->size_bytes(), now_ms()); },
                      .why_not_ready = why_not_ready});
    if (!probes) return std::unexpected(probes.error());
    probes_ = std::move(*probes);
    return {};
  }

  Checks check_self() {
    Checks checks = {check_running_config(config_refusal_), check_disk(data_dir_, outage_)};
    if (follower_) checks.push_back(check_folder(follower_->view()));
    return checks;
  }

  void follow() {
    follower_ = std::make_unique<Follower>(
        io_, config_, *this, vault_,
        Follower::Hooks{.may_submit = [this] { return outage_.empty() && !is_stopping_ && !next_config_; },
                        .judged = std::bind_front(&Metrics::set_folder, &telemetry_)});
    telemetry_.follower = follower_.get();
  }

  void await_hangup() {
    hangups_.async_wait([this](const boost::system::error_code& cancelled, int) {
      if (cancelled || is_stopping_) return;
      reload();
      if (follower_ && !next_config_) follower_->hurry();
      await_hangup();
    });
  }

  // Says why not, if it is not.
  bool is_acceptable(const std::expected<Config, std::string>& next) {
    config_refusal_ = next ? misfit(engine(), *next) : next.error();
    telemetry_.set_config(config_refusal_.empty());
    if (config_refusal_.empty()) return true;
    log_error("the config is refused, and the old one stays:");
    for (const auto& line : split(config_refusal_, '\n')) log_error(line);
    return false;
  }

  void reload() {
    auto next = source_.reload(config_);
    if (!is_acceptable(next)) return;
    if (driver_ && (next_config_ || needs_new_engine(config_, *next))) {
      next_config_ = std::move(*next);
      engine().stop();
      return driver_->wake();
    }
    config_ = std::move(*next);
    log_info("the config is reloaded");
  }

  // With no write in flight and all on the disk, a new engine goes on as after a restart, and journals its settings.
  void finish_reload() {
    auto next = *std::exchange(next_config_, std::nullopt);
    // An answer that came meanwhile may have tied an object to the old project.
    const bool fits = is_acceptable(next);
    if (fits) config_ = std::move(next);
    end_life();
    // The state is what it was, so its counts and its watchers stay.
    life_ = new_life();
    if (outcome_ = start(); !outcome_) return io_.stop();
    if (fits) log_info("the config is reloaded");
    if (follower_) follower_->hurry();
  }

  void store(Commit commit) {
    has_worked_ = true;
    asio::post(writer_, [this, last_seq = engine().synced_seq(), commit = std::move(commit)] {
      const auto began = std::chrono::steady_clock::now();
      auto appended = journal_->append(last_seq, commit);
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
      asio::post(io_, [this, appended = std::move(appended), took] { stored(appended, took.count()); });
    });
  }

  void stored(const Status& appended, double seconds) {
    if (!appended) return begin_outage(appended.error());
    telemetry_.synced(seconds);
    engine().synced();
    watches().synced(engine());
    for (const auto& key : std::exchange(telemetry_.connected, {})) connection_files_.update(engine(), key);
    while (!waiting_.empty() && waiting_.front().first <= engine().synced_seq()) {
      const auto then = std::move(waiting_.front().second);
      waiting_.pop_front();
      then();
    }
    driver_->wake();
  }

  // It runs on the thread that owns the state, so the watchdog notices if that one hangs.
  void tick() {
    sd_notify(0, "WATCHDOG=1");
    if (!is_stopping_) outage_.empty() ? life_->secret_sources.refresh(engine(), now_ms()) : recover();
    if (driver_) driver_->wake();
    watches().tick(engine(), now_ms());
    if (std::exchange(was_busy_, std::exchange(has_worked_, false)) && !was_busy_) shed();
    ticker_.expires_after(kTick);
    ticker_.async_wait([this](const boost::system::error_code& cancelled) {
      if (!cancelled) tick();
    });
  }

  // An outage reopens the journal, which no other thread may then use. With no commit under way, none can begin first.
  void shed() {
    engine().shed();
    return_free_memory();
    asio::post(writer_, [this, is_writable = outage_.empty() && engine().is_drained()] {
      if (is_writable) journal_->shed();
      return_free_memory();
    });
  }

  void stop() {
    log_info("stopping");
    sd_notify(0, "STOPPING=1");
    is_ready_ = false;
    is_stopping_ = true;
    if (!driver_) return leave_after(kLastWords);
    engine().stop();
    leave_after(kLongestDrain);
    driver_->wake();
  }

  void go_on_if_drained() {
    if (is_stopping_ && engine().is_drained() && !std::exchange(is_leaving_, true)) leave_after(kLastWords);
    if (!is_stopping_ && next_config_ && engine().is_drained()) finish_reload();
  }

  void leave_after(std::chrono::milliseconds delay) {
    exit_timer_.expires_after(delay);
    exit_timer_.async_wait([this](const boost::system::error_code& cancelled) {
      if (!cancelled) io_.stop();
    });
  }

  std::filesystem::path data_dir_;
  ConfigSource source_;
  Config config_;
  std::optional<Config> next_config_;  // It waits for the writes in flight.
  Catalog catalog_;
  std::unique_ptr<Journal> journal_;
  Vault vault_;
  StoredTables stored_;
  Telemetry telemetry_;
  std::shared_ptr<Life> life_;
  Clock clock_;
  ConnectionFiles connection_files_;

  asio::io_context io_{1};
  asio::signal_set signals_{io_, SIGTERM, SIGINT};
  asio::signal_set hangups_{io_, SIGHUP};
  asio::steady_timer ticker_{io_};
  asio::steady_timer exit_timer_{io_};
  std::unique_ptr<Transport> transport_;
  std::shared_ptr<Driver> driver_;
  std::unique_ptr<ApiServer> api_;
  std::unique_ptr<HttpServer> probes_;
  std::deque<std::pair<std::uint64_t, std::function<void()>>> waiting_;
  std::optional<Trimmer> trimmer_;
  std::unique_ptr<Follower> follower_;
  asio::thread_pool writer_{1};  // Last, so that it is joined before anything that it uses goes.

  Status outcome_;
  std::string outage_;          // why the journal cannot be written
  std::string hindrance_;       // why the last try to end that failed
  std::string config_refusal_;  // why the last reload failed
  int plans_ = 0;
  bool is_ready_ = false;
  bool is_stopping_ = false;
  bool is_leaving_ = false;
  bool has_worked_ = false;
  bool was_busy_ = false;
};

}  // namespace

Status serve(const std::filesystem::path& data_dir, ConfigSource source) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGHUP, SIG_IGN);
  auto loaded = source.load();
  if (!loaded) return std::unexpected(loaded.error());
  auto config = std::move(*loaded);
  source.log_caveats();
  auto catalog = load_catalog(config.kinds_dir);
  if (!catalog) return std::unexpected(catalog.error());
  const bool has_own_key = !config.vault_key.empty();
  const auto key_file = has_own_key ? std::filesystem::path(config.vault_key) : data_dir / "vault.key";
  auto journal = Journal::open(data_dir, [&](const Journal& stored) {
    const auto vault = Vault::open(key_file, !has_own_key, stored);
    return vault ? Status() : std::unexpected(vault.error());
  });
  if (!journal) return std::unexpected(journal.error());
  const auto vault = Vault::open(key_file, !has_own_key, **journal);
  if (!vault) return std::unexpected(vault.error());
  return Daemon(data_dir, std::move(source), std::move(config), std::move(*catalog), std::move(*journal), *vault).run();
}

}  // namespace kedge
