#include "daemon/metrics/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <map>
#include <set>

#include "daemon/engine/checkpoint.h"
#include "daemon/engine/views.h"
#include "daemon/metrics/config_connector.h"
#include "reconcilers/core/pause.h"
#include "reconcilers/core/reasons.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;

const Histogram::BucketBoundaries& call_buckets() {
  static const Histogram::BucketBoundaries kBuckets = {0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60};
  return kBuckets;
}

// Some resources take half an hour to make.
const Histogram::BucketBoundaries& work_buckets() {
  static const Histogram::BucketBoundaries kBuckets = {0.005, 0.025, 0.1, 0.5, 1, 2.5, 10, 30, 120, 600, 1800, 7200};
  return kBuckets;
}

double seconds(std::int64_t ms) { return static_cast<double>(ms) / 1000; }

std::string kind_label(const Key& key) { return key.kind == kPolicyKind ? "IAMPolicy" : key.kind; }

std::string result_of(const pb::Status* status) {
  if (!status || status->ready()) return "success";
  if (status->reason() == reason::kUpdateFailed || status->reason() == reason::kDeleteFailed) return "error";
  return status->lasting() ? "blocked" : "waiting";
}

// When each of some objects came into a state.
class Ages {
 public:
  void count(std::int64_t since_ms, int by) {
    if (by > 0) {
      times_ms_.insert(since_ms);
    } else if (const auto found = times_ms_.find(since_ms); found != times_ms_.end()) {
      times_ms_.erase(found);
    }
  }
  double oldest(std::int64_t now_ms) const {
    return times_ms_.empty() ? 0 : std::max(0.0, seconds(now_ms - *times_ms_.begin()));
  }

 private:
  std::multiset<std::int64_t> times_ms_;
};

}  // namespace

struct Metrics::Families {
  Family<Gauge>& gauge(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
  }
  Family<Counter>& counter(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  Family<Histogram>& histogram(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  Family<Histogram>& reconcile = histogram("kedge_reconcile_duration_seconds",
                                           "Time from an object's having calls to make until it comes to rest.");
  Family<Histogram>& to_ready =
      histogram("kedge_apply_to_ready_seconds", "Time from an apply until the resource first matches that manifest.");
  Family<Gauge>& resources = gauge("kedge_resources", "Resources, by the reason of their Ready condition.");
  Family<Gauge>& stuck = gauge("kedge_resources_stuck", "Resources that cannot go on without a person.");
  Gauge& oldest_wait =
      gauge("kedge_oldest_wait_age_seconds", "Longest that a resource which needs no person has not been ready, or 0.")
          .Add({});
  Family<Counter>& writes = counter("kedge_writes_total", "Writes that kedge set out to make, by their cause.");
  Family<Counter>& listed = counter("kedge_listed_total", "Resources that a listing has checked, by what it showed.");
  Family<Counter>& unlisted =
      counter("kedge_listings_given_up_total", "Listings after which their resources were read one by one.");
  Family<Gauge>& drifted = gauge("kedge_resources_in_drift", "Resources that have drifted from their manifests.");
  Family<Counter>& drift_found = counter("kedge_drift_found_total", "Fields that were found to have drifted.");
  Family<Counter>& drift_repaired = counter("kedge_drift_repaired_total", "Drifted fields that a write put right.");
  Gauge& oldest_drift = gauge("kedge_oldest_drift_age_seconds", "Age of the oldest drift that remains, or 0.").Add({});
  Family<Counter>& loops = counter("kedge_write_loops_total", "Times that kedge stopped a write that had no effect.");
  Family<Counter>& calls = counter("kedge_api_calls_total", "Calls to Google's APIs.");
  Family<Histogram>& call_time = histogram("kedge_api_call_duration_seconds", "Time that calls to Google's APIs took.");
  Family<Counter>& quota_errors = counter("kedge_api_quota_errors_total", "Calls that Google refused for their rate.");
  Gauge& oldest_pause = gauge("kedge_oldest_pause_age_seconds", "Age of the oldest pause in force, or 0.").Add({});
  Family<Gauge>& queue = gauge("kedge_queue_depth", "Objects that wait for their turn to make a call.");
  Family<Gauge>& pauses =
      gauge("kedge_pause_until_timestamp_seconds", "When each pause in force ends; +Inf if it has no time.");
  Family<Gauge>& pause_counts = gauge("kedge_pauses", "Pauses in force, by their scope.");
  Family<Gauge>& folder_ok =
      gauge("kedge_manifests_ok", "0 while the followed folder is refused, and the last good set kept.");
  Family<Gauge>& held_prunes =
      gauge("kedge_prunes_held", "Objects whose files have gone, and whose deletion waits for consent.");
  Family<Gauge>& config_ok = gauge("kedge_config_ok", "0 while the config file is refused, and the old one kept.");
  Gauge& journal_size = gauge("kedge_journal_size_bytes", "Size of the journal's files.").Add({});
  Gauge& journal_seq = gauge("kedge_journal_sequence", "Number of the last event that is synced.").Add({});
  Gauge& first_seq =
      gauge("kedge_journal_checkpoint_sequence", "Number of the last event that retention dropped.").Add({});
  Gauge& writable = gauge("kedge_journal_writable", "1, or 0 while the disk is full or failing.").Add({});
  Histogram& sync_time =
      histogram("kedge_journal_sync_duration_seconds", "Time to store and sync one group of events.")
          .Add({}, Histogram::BucketBoundaries{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5});
  Family<Gauge>& build = gauge("kedge_build_info", "Always 1; the label gives the version.");

  // To find a series by its labels takes longer than all else that is done for an event, so these are kept at hand.
  struct OfKind {
    std::map<pb::Cause, Counter*> writes;
    std::map<std::string, Gauge*, std::less<>> resources;  // by status
    Gauge* stuck = nullptr;
    Gauge* drifted = nullptr;
  };
  struct OfCall {
    Histogram* time;
    Counter* calls;
    Counter* quota_errors;
  };

  OfKind& of_kind(const std::string& kind) {
    const auto [entry, is_new] = kinds.try_emplace(kind);
    if (!is_new) return entry->second;
    // increase() and rate() miss what a series had counted when they first saw it, so a kind's series begin at 0.
    loops.Add({{"kind", kind}});
    to_ready.Add({{"kind", kind}}, work_buckets());
    for (const auto cause : {pb::APPLY, pb::DRIFT, pb::REFERENCE, pb::DELETION})
      entry->second.writes[cause] = &writes.Add({{"kind", kind}, {"cause", cause_text(cause)}});
    for (const auto* result : {"success", "error", "blocked", "waiting"})
      reconcile.Add({{"kind", kind}, {"result", result}}, work_buckets());
    return entry->second;
  }

  const OfCall& of_call(std::string_view host, std::string_view method, const std::string& code) {
    const auto [entry, is_new] = known_calls.try_emplace(joined({host, " ", method, " ", code}));
    if (!is_new) return entry->second;
    const std::pair<const std::string, std::string> service = {"service", std::string(host)};
    const std::pair<const std::string, std::string> verb = {"method", std::string(method)};
    return entry->second = {&call_time.Add({service, verb}, call_buckets()),
                            &calls.Add({service, verb, {"code", code}}), &quota_errors.Add({service})};
  }

  void show_pauses(const State& state, std::int64_t now_ms) {
    Ages ages;
    for (auto* shown : std::exchange(shown_pauses, {})) pauses.Remove(shown);
    for (const auto* scope : {"everything", "namespace", "object"}) pause_counts.Add({{"scope", scope}}).Set(0);
    for (const auto& pause : pauses_in(state)) {
      ages.count(pause.since_ms(), 1);
      const auto view = pause_view(pause);
      pause_counts.Add({{"scope", text_at(view, "scope")}}).Increment();
      prometheus::Labels labels;
      for (const auto* label : {"scope", "kind", "namespace", "name", "caller", "reason"})
        labels[label] = printable(text_at(view, label));
      auto& shown = *shown_pauses.emplace_back(&pauses.Add(labels));
      shown.Set(pause.until_ms() == 0 ? std::numeric_limits<double>::infinity() : seconds(pause.until_ms()));
    }
    oldest_pause.Set(ages.oldest(now_ms));
  }

  Ages drifting;
  Ages waiting;
  std::map<std::string, OfKind> kinds;
  std::map<std::string, OfCall> known_calls;

  std::optional<ConfigConnectorMetrics> config_connector;
  std::vector<Gauge*> shown_pauses;
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {
  families_->build.Add({{"version", this_version().version()}}).Set(1);
}

Metrics::~Metrics() = default;

void Metrics::add_config_connector_metrics(const Catalog& catalog) {
  families_->config_connector.emplace(families_->registry, catalog);
}

void Metrics::count(const pb::ObjectState& object, int by) {
  const auto key = Key::parse(object.key());
  if (is_local_kind(key.kind)) return;
  auto& series = families_->of_kind(kind_label(key));
  if (key.kind == kPolicyKind) return;
  const auto& findings = object.findings();
  const auto& status = findings.status();
  const auto why = status.reason().empty() ? std::string(reason::kPending) : status.reason();
  auto& resources = series.resources[why];
  if (!resources) {
    resources = &families_->resources.Add({{"kind", key.kind}, {"status", why}});
    series.stuck = &families_->stuck.Add({{"kind", key.kind}});
    series.drifted = &families_->drifted.Add({{"kind", key.kind}});
  }
  resources->Increment(by);
  if (families_->config_connector) families_->config_connector->count(key, why, by);

  // A pause, and drift that is only observed, are as somebody wants them, and have measures of their own.
  const bool is_behind = !status.ready() && why != reason::kPaused && why != reason::kDrifted;
  series.stuck->Increment(is_behind && status.lasting() ? by : 0);
  if (is_behind && !status.lasting())
    families_->waiting.count(std::max({status.since_ms(), object.applied_ms(), object.deleted_ms()}), by);

  series.drifted->Increment(findings.drift().empty() ? 0 : by);
  if (!findings.drift().empty()) families_->drifting.count(findings.drift_since_ms(), by);
}

void Metrics::count_objects(const State& state, int by) {
  state.objects("", [&](const pb::ObjectState& object) { count(object, by); });
}

void Metrics::count_drift(const pb::ObjectState& before, const pb::ObjectState& after) {
  const auto kind = Key::parse(after.key()).kind;
  const auto& was = before.findings().drift();
  const auto& is = after.findings().drift();
  for (const auto& field : is) {
    if (std::ranges::count(was, field) > 0) continue;
    families_->drift_found.Add({{"kind", kind}, {"field", field}}).Increment();
    families_->drift_repaired.Add({{"kind", kind}, {"field", field}});
  }
  // Drift also ends when a person undoes it, or the manifest comes round to it.
  const auto& write = before.write();
  const bool has_written = write.time_ms() >= before.findings().drift_since_ms() &&
                           after.findings().shown_write() == write.intent().number();
  if (!has_written && (after.findings().target().empty() || !after.findings().managed())) return;
  for (const auto& field : was) {
    if (std::ranges::count(is, field) == 0)
      families_->drift_repaired.Add({{"kind", kind}, {"field", field}}).Increment();
  }
}

void Metrics::folded(const pb::Event& event, const Folded& object) {
  const auto& [before, after] = object;
  if (before) count(*before, -1);
  if (after) count(*after, 1);
  if (event.decided().has_intent())
    families_->of_kind(kind_label(Key::parse(event.key()))).writes.at(event.decided().intent().cause())->Increment();
  if (!before || !after || !event.decided().has_findings()) return;
  count_drift(*before, *after);

  const auto kind = Key::parse(event.key()).kind;
  const auto& status = after->findings().status();
  if (status.reason() == reason::kWriteLoop && before->findings().status().reason() != reason::kWriteLoop) {
    families_->loops.Add({{"kind", kind}}).Increment();
  }
  if (before->findings().settled().manifest() != after->findings().settled().manifest()) {
    families_->to_ready.Add({{"kind", kind}}, work_buckets()).Observe(seconds(event.time_ms() - after->applied_ms()));
  }
}

void Metrics::called(std::string_view host, std::string_view method, const pb::Reply& answer, bool is_over_quota,
                     std::int64_t took_ms) {
  const auto code =
      answer.failure() == pb::Reply::ANSWERED ? code_of(answer) : lower(pb::Reply::Failure_Name(answer.failure()));
  const auto& series = families_->of_call(host, method, code);
  series.time->Observe(seconds(took_ms));
  series.calls->Increment();
  series.quota_errors->Increment(is_over_quota ? 1 : 0);
}

void Metrics::listed(const Kind& kind, const pb::Listed& page) {
  families_->listed.Add({{"kind", kind.name()}, {"result", "unchanged"}}).Increment(page.unchanged());
  families_->listed.Add({{"kind", kind.name()}, {"result", "read"}}).Increment(page.to_read());
  families_->unlisted.Add({{"kind", kind.name()}}).Increment(page.given_up().empty() ? 0 : 1);
}

void Metrics::reconciled(const Key& key, const pb::Status* status, std::int64_t took_ms) {
  const auto result = result_of(status);
  families_->reconcile.Add({{"kind", kind_label(key)}, {"result", result}}, work_buckets()).Observe(seconds(took_ms));
  if (families_->config_connector)
    families_->config_connector->reconciled({kind_label(key), key.kind == kPolicyKind ? "" : key.space, ""},
                                            result == "error", seconds(took_ms));
}

void Metrics::set_folder(bool is_good, std::size_t held_prunes) {
  families_->folder_ok.Add({}).Set(is_good ? 1 : 0);
  families_->held_prunes.Add({}).Set(static_cast<double>(held_prunes));
}

void Metrics::set_config(bool is_good) { families_->config_ok.Add({}).Set(is_good ? 1 : 0); }

void Metrics::set_writable(bool is_writable) { families_->writable.Set(is_writable ? 1 : 0); }

void Metrics::synced(double seconds) { families_->sync_time.Observe(seconds); }

std::string Metrics::text(const Engine& engine, std::uint64_t journal_bytes, std::int64_t now_ms) {
  families_->oldest_drift.Set(families_->drifting.oldest(now_ms));
  families_->oldest_wait.Set(families_->waiting.oldest(now_ms));
  for (const auto& [urgency, name] : {std::pair(Urgency::kContinuing, "continuing"),
                                      std::pair(Urgency::kAsked, "asked"), std::pair(Urgency::kRoutine, "resync")}) {
    families_->queue.Add({{"urgency", name}}).Set(static_cast<double>(engine.queue().depth(urgency)));
  }
  families_->show_pauses(engine.world().state, now_ms);
  families_->journal_size.Set(static_cast<double>(journal_bytes));
  families_->first_seq.Set(static_cast<double>(checkpoint_of(engine.world().state).seq()));
  families_->journal_seq.Set(static_cast<double>(engine.synced_seq()));
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace kedge
