#include "daemon/engine/audit.h"

#include <fmt/format.h>

#include <unordered_set>

#include "daemon/engine/checkpoint.h"
#include "daemon/engine/stored.h"
#include "reconcilers/schema/text.h"
#include "store/chain.h"

namespace kedge {
namespace {

class Auditor {
 public:
  explicit Auditor(const Journal& journal) : journal_(journal), stored_(journal) {}

  Audit run() {
    journal_.read_every_row();
    const auto checkpoint = checkpoint_of(stored_);
    const auto last_link = journal_.last_link();
    found_ = {checkpoint.seq() + 1, checkpoint.seq(), checkpoint.chain(), last_link.has_value()};
    check_checkpoint(checkpoint);
    journal_.events([&](const pb::Event& event) { return check_event(event); });
    const auto head_seq = State(&stored_).head().seq();
    if (head_seq != found_.last_seq)
      fail(fmt::format("the events end at {}, but the state is at {}", found_.last_seq, head_seq));
    if (last_link ? *last_link != found_.link : has_met_link_)
      fail("the events do not lead to the journal's last hash");
    return found_;
  }

 private:
  void fail(std::string fault) {
    if (found_.fault.empty()) found_.fault = std::move(fault);
  }

  void check_checkpoint(const pb::Checkpoint& checkpoint) {
    std::string sum;
    stored_.scan(pb::CHECKPOINT, "", [&](std::string_view key, std::string_view value) {
      toggle_row(sum, key, value);
      return true;
    });
    if (sum != checkpoint.digest()) return fail("the checkpoint does not match its digest");
    const CheckpointTables tables(stored_);
    State(&tables).objects("",
                           [&](const pb::ObjectState& object) { check_bodies(bodies_of(object), "the checkpoint"); });
  }

  bool check_event(const pb::Event& event) {
    auto link = next_link(found_.link, event);
    has_met_link_ = has_met_link_ || !event.chain().empty();
    if (event.seq() != found_.last_seq + 1) {
      fail(fmt::format("event {} stands where event {} should", event.seq(), found_.last_seq + 1));
    } else if (has_met_link_ && event.chain() != link) {
      fail(fmt::format("event {} does not match its hash", event.seq()));
    }
    check_bodies(bodies_of(event), fmt::format("event {}", event.seq()));
    if (!found_.fault.empty()) return false;
    found_.last_seq = event.seq();
    found_.link = std::move(link);
    return true;
  }

  void check_bodies(const std::vector<std::string>& hashes, const std::string& holder) {
    for (const auto& hash : hashes) {
      if (!checked_.insert(hash).second) continue;
      const auto body = stored_.get(pb::BODIES, hash);
      if (!body || digest(*body) != hash)
        fail(fmt::format("the body {} of {} is {}", to_hex(hash), holder, body ? "altered" : "missing"));
    }
  }

  const Journal& journal_;
  StoredTables stored_;
  Audit found_;
  bool has_met_link_ = false;
  std::unordered_set<std::string> checked_;
};

}  // namespace

Audit audit(const Journal& journal) { return Auditor(journal).run(); }

}  // namespace kedge
