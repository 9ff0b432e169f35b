#include "daemon/engine/retention.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "store/chain.h"

namespace kedge {
namespace {

// A round goes this far past what the bound asks for, so that the next one that drops events is a long way off.
constexpr double kShareOfSizeKept = 0.8;
constexpr std::int64_t kAgeSlackDivisor = 10;
constexpr int kPrefixes = 256;

std::size_t mark_of(std::string_view key) { return std::hash<std::string_view>()(key); }

std::vector<std::string> object_keys(const Tables& tables) {
  std::vector<std::string> keys;
  tables.scan(pb::OBJECTS, "", [&](std::string_view key, std::string_view) { return !keys.emplace_back(key).empty(); });
  return keys;
}

}  // namespace

void Retention::begin(const Bounds& bounds, std::uint64_t bytes, std::int64_t now_ms, std::size_t slice) {
  const auto first_seq = checkpoint_of(state()).seq() + 1;
  slice_ = slice;
  has_trimmed_ = has_erased_ = false;
  drop_before_ms_ = 0;
  drop_through_seq_ = 0;
  fault_.clear();
  const auto look_at_oldest = [&](const pb::Event& oldest) {
    if (now_ms - oldest.time_ms() > bounds.age_ms + bounds.age_ms / kAgeSlackDivisor)
      drop_before_ms_ = now_ms - bounds.age_ms;
    return false;
  };
  phase_ = Phase::kTrim;
  if (bounds.age_ms != 0) unless_damaged([&] { events_(look_at_oldest, first_seq); });
  if (bounds.bytes != 0 && bytes > bounds.bytes && engine_.synced_seq() > first_seq) {
    const auto share = 1 - kShareOfSizeKept * static_cast<double>(bounds.bytes) / static_cast<double>(bytes);
    drop_through_seq_ =
        first_seq + static_cast<std::uint64_t>(share * static_cast<double>(engine_.synced_seq() - first_seq));
  }
}

void Retention::step() {
  if (engine_.is_tidying()) return;
  unless_damaged([this] {
    if (phase_ == Phase::kTrim) return trim();
    if (phase_ == Phase::kMarkCheckpoint || phase_ == Phase::kMarkObjects) return mark_objects();
    if (phase_ == Phase::kSweep && mark_events()) sweep();
  });
}

void Retention::unless_damaged(const std::function<void()>& work) {
  try {
    work();
  } catch (const DamagedStore& damage) {
    fault_ = damage.what();
    end();
  }
}

void Retention::end() {
  needed_ = {};
  unmarked_ = {};
  copies_.reset();
  phase_ = Phase::kDone;
}

void Retention::trim() {
  auto checkpoint = checkpoint_of(state());
  const CheckpointTables before(state());
  State after(&before);
  std::size_t count = 0;
  const auto drop = [&](const pb::Event& event) {
    const bool is_out = event.seq() <= drop_through_seq_ || event.time_ms() < drop_before_ms_;
    if (!is_out || event.seq() >= engine_.synced_seq()) return false;
    const auto link = next_link(checkpoint.chain(), event);
    if (event.seq() != checkpoint.seq() + 1 || (!event.chain().empty() && event.chain() != link)) {
      fault_ = fmt::format("the hash chain is broken at event {}; see `kedge journal verify`", event.seq());
      return false;
    }
    fold(after, event);
    checkpoint.set_seq(event.seq());
    checkpoint.set_time_ms(event.time_ms());
    checkpoint.set_chain(link);
    return ++count < slice_;
  };
  events_(drop, checkpoint.seq() + 1);
  if (count == 0) return begin_marking();

  ChangedTables changes;
  const auto rows = after.take_rows();
  for (std::size_t table = 0; table < rows->size(); ++table) {
    for (const auto& [own_key, value] : rows->at(table)) {
      const auto key = checkpoint_key(static_cast<pb::Table>(table), own_key);
      if (const auto old = state().get(pb::CHECKPOINT, key)) toggle_row(*checkpoint.mutable_digest(), key, *old);
      if (value) toggle_row(*checkpoint.mutable_digest(), key, *value);
      changes[pb::CHECKPOINT].emplace(key, value);
    }
  }
  changes[pb::META].emplace(kCheckpointRow, checkpoint.SerializeAsString());
  engine_.tidy(changes, checkpoint.seq());
  has_trimmed_ = has_erased_ = true;
}

// A body can only have become useless if events went. A secret is useless once the present state has let go of it.
void Retention::begin_marking() {
  bool has_secrets = false;
  state().scan(pb::VAULT, "", [&](std::string_view, std::string_view) { return !(has_secrets = true); });
  if (!has_trimmed_ && !has_secrets) return end();
  phase_ = Phase::kMarkCheckpoint;
  copied_seq_ = state().head().seq();
  engine_.copy_events_to(copies_ = std::make_shared<std::vector<pb::Event>>());
  marking_began_seq_ = engine_.synced_seq();
  marked_seq_ = has_trimmed_ ? checkpoint_of(state()).seq() : marking_began_seq_;
  next_prefix_ = has_trimmed_ ? 0 : kPrefixes;
  if (has_trimmed_) unmarked_ = object_keys(CheckpointTables(state()));
}

// An object may change after its turn, but only by events that `mark_events` will see.
void Retention::mark_objects() {
  const CheckpointTables tables(state());
  const State checkpoint(&tables);
  const bool is_present = phase_ == Phase::kMarkObjects;
  for (auto left = slice_; left > 0 && !unmarked_.empty(); --left, unmarked_.pop_back()) {
    const auto object = (is_present ? state() : checkpoint).object(unmarked_.back());
    if (!object) continue;
    const auto bodies = bodies_of(*object);
    for (const auto& hash : bodies) needed_.insert(mark_of(hash));
    if (is_present) mark_secrets(object->SerializeAsString(), bodies);
  }
  if (!unmarked_.empty()) return;
  phase_ = is_present ? Phase::kSweep : Phase::kMarkObjects;
  if (!is_present) unmarked_ = object_keys(state());
}

bool Retention::mark_events() {
  for (const auto& event : std::exchange(*copies_, {})) mark(event);
  auto left = slice_;
  const auto mark_stored = [&](const pb::Event& event) {
    mark(event);
    marked_seq_ = event.seq();
    return --left > 0 && marked_seq_ < copied_seq_;
  };
  if (marked_seq_ < copied_seq_) events_(mark_stored, marked_seq_ + 1);
  return marked_seq_ >= copied_seq_;
}

void Retention::mark(const pb::Event& event) {
  const auto bodies = bodies_of(event);
  for (const auto& hash : bodies) needed_.insert(mark_of(hash));
  if (event.seq() > marking_began_seq_) mark_secrets(event.SerializeAsString(), bodies);
}

void Retention::mark_secrets(std::string text, const std::vector<std::string>& bodies) {
  static const RE2 kReference("(vault:[0-9a-f]{32})", RE2::Latin1);
  for (const auto& hash : bodies) text += state().body(hash);
  re2::StringPiece rest(text);
  for (std::string reference; RE2::FindAndConsume(&rest, kReference, &reference);) needed_.insert(mark_of(reference));
}

// The bodies go by the first byte of their hashes, and the vault comes last.
void Retention::sweep() {
  ChangedTables erased;
  for (std::size_t seen = 0; seen < slice_ && next_prefix_ <= kPrefixes; ++next_prefix_) {
    const auto table = next_prefix_ < kPrefixes ? pb::BODIES : pb::VAULT;
    const std::string prefix(table == pb::BODIES ? 1 : 0, static_cast<char>(next_prefix_));
    state().scan(table, prefix, [&](std::string_view key, std::string_view) {
      if (!needed_.contains(mark_of(key))) erased.at(table).emplace(key, std::nullopt);
      ++seen;
      return true;
    });
  }
  if (!erased[pb::BODIES].empty() || !erased[pb::VAULT].empty()) {
    engine_.tidy(erased);
    has_erased_ = true;
  } else if (next_prefix_ > kPrefixes) {
    end();
  }
}

}  // namespace kedge
