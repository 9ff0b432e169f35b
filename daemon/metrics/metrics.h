#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "daemon/engine/engine.h"

namespace kedge {

// What the daemon exports to Prometheus. docs/metrics.md lists them. Only a pause's labels name an object.
class Metrics : public Observer {
 public:
  Metrics();
  ~Metrics() override;

  // Counts the objects that are there at a start, or with -1 takes them out again. Events keep the counts between.
  void count_objects(const State& state, int by = 1);

  void folded(const pb::Event& event, const Folded& object) override;
  void called(std::string_view host, std::string_view method, const pb::Reply& answer, bool is_over_quota,
              std::int64_t took_ms) override;
  void listed(const Kind& kind, const pb::Listed& page) override;
  void reconciled(const Key& key, const pb::Status* status, std::int64_t took_ms) override;
  void synced(double seconds);
  void set_writable(bool is_writable);
  // Call it before any object is counted. The catalog must outlive this.
  void add_config_connector_metrics(const Catalog& catalog);
  // Of the followed folder: whether it could be taken as it last stood, and the removals that wait for consent.
  void set_folder(bool is_good, std::size_t held_prunes);
  // Whether the config file could be taken as it last stood.
  void set_config(bool is_good);

  // In Prometheus's text format.
  std::string text(const Engine& engine, std::uint64_t journal_bytes, std::int64_t now_ms);

 private:
  struct Families;
  void count(const pb::ObjectState& object, int by);
  void count_drift(const pb::ObjectState& before, const pb::ObjectState& after);

  std::unique_ptr<Families> families_;
};

}  // namespace kedge
