#include "store/backup.h"

#include <fmt/format.h>
#include <unistd.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/output.h"
#include "daemon/engine/audit.h"
#include "daemon/engine/replay.h"
#include "daemon/engine/stored.h"
#include "daemon/shell/api_server.h"
#include "daemon/shell/clock.h"
#include "reconcilers/core/fold.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/core/status.h"
#include "store/vault.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;
using Checked = std::expected<void, std::string>;

// Gives the last event's number. No decision is made again: a journal whose decisions differ is still worth keeping.
std::expected<std::uint64_t, std::string> check_whole(const Journal& journal) {
  if (const auto fault = audit(journal).fault; !fault.empty())
    return std::unexpected("the journal is damaged: " + fault);
  const StoredTables stored(journal);
  Replay replay(stored, false);
  journal.events([&](const pb::Event& event) { return replay.add(event); });
  replay.finish(true);
  if (const auto& failure = replay.failure())
    return std::unexpected(fmt::format("the journal is damaged at event {}: {}", failure->seq, failure->what));
  return replay.world().state.head().seq();
}

std::vector<std::string> vault_references(const Journal& journal) {
  std::vector<std::string> references;
  journal.scan(pb::VAULT, "", [&](std::string_view reference, std::string_view) {
    references.emplace_back(reference);
    return true;
  });
  return references;
}

class Restoration {
 public:
  explicit Restoration(const Arguments& arguments) : arguments_(arguments) {}

  Checked prepare(const fs::path& draft, std::int64_t backup_ms) {
    const auto journal = Journal::open(draft);
    const auto seq = journal ? check_whole(**journal) : std::unexpected(journal.error());
    if (!seq) return std::unexpected(arguments_.backup + ": " + seq.error());
    if (auto key = arguments_.without_secrets ? Checked() : take_key(**journal, draft); !key) return key;
    summary_ = fmt::format("Restored {} into {}: the journal up to event {}, as it was at {}.", arguments_.backup,
                           arguments_.data_dir, *seq, time_text(backup_ms));
    return mark_restored(**journal, backup_ms);
  }

  void print() const {
    print_line(summary_);
    for (const auto& loss : losses_) print_line(loss);
    print_progress("The daemon will start paused. See `kedge plan`, apply what is newer, and then `kedge resume`.");
  }

 private:
  Checked take_key(const Journal& journal, const fs::path& draft) const {
    const auto own = fs::path(arguments_.data_dir) / "vault.key";
    const fs::path given = arguments_.vault_key;
    std::error_code error;
    const bool has_own = fs::exists(own, error);
    if (!has_own && given.empty()) {
      if (vault_references(journal).empty()) return {};
      return std::unexpected(arguments_.backup +
                             " holds secrets; give their key with --vault-key, or else --without-secrets");
    }
    for (const auto& key : {given, has_own ? own : fs::path()}) {
      if (key.empty()) continue;
      if (const auto vault = Vault::open(key, false, journal); !vault) return std::unexpected(vault.error());
    }
    if (has_own) return {};
    if (fs::copy_file(given, draft / "vault.key", error))
      fs::permissions(draft / "vault.key", fs::perms::owner_read | fs::perms::owner_write, error);
    if (error) return std::unexpected(fmt::format("cannot copy {}: {}", given.string(), error.message()));
    return {};
  }

  Checked mark_restored(Journal& journal, std::int64_t backup_ms) {
    const StoredTables stored(journal);
    State state(&stored);
    pb::Event event;
    event.mutable_restored()->set_caller(user_text(getuid()));
    event.mutable_restored()->set_backup_ms(backup_ms);
    event.mutable_restored()->set_without_secrets(arguments_.without_secrets);
    stamp(event, state, Clock().now_ms());
    fold(state, event);
    if (arguments_.without_secrets) {
      for (auto& reference : vault_references(journal)) state.put(pb::VAULT, std::move(reference), std::nullopt);
    }
    state.objects("", [&](const pb::ObjectState& object) {
      if (has_lost_secrets(state, object))
        losses_.push_back(title_of(object.key()) + " has lost its secret values; apply it again.");
      if (object.made_secret() == kLostSecret)
        losses_.push_back(title_of(object.key()) + " has lost the root password that kedge made up for it.");
    });
    Commit commit{.rows = state.take_rows()};
    commit.events.add(event);
    return journal.append(event.seq() - 1, commit);
  }

  const Arguments& arguments_;
  std::string summary_;
  std::vector<std::string> losses_;
};

}  // namespace

int run_backup(const Arguments& arguments) {
  std::uint64_t last_seq = 0;
  bool has_secrets = false;
  const auto inspect = [&](const fs::path& copy, std::int64_t) -> Checked {
    const auto journal = Journal::open(copy);
    const auto seq = journal ? check_whole(**journal) : std::unexpected(journal.error());
    if (!seq) return std::unexpected(seq.error());
    last_seq = *seq;
    has_secrets = !vault_references(**journal).empty();
    return {};
  };
  const auto made = write_backup(arguments.data_dir, arguments.backup, arguments.overwrite, Clock().now_ms(), inspect);
  if (!made) return fail(made.error());
  print_line(fmt::format("Wrote and checked {}: the journal up to event {}.", arguments.backup, last_seq));
  if (has_secrets)
    print_progress("Its secrets are sealed, and the vault's key is not in it: keep a copy of that apart.");
  return kSuccess;
}

int run_restore(const Arguments& arguments) {
  Restoration restoration(arguments);
  const auto prepare = [&](const fs::path& draft, std::int64_t time_ms) { return restoration.prepare(draft, time_ms); };
  if (const auto restored = restore_backup(arguments.backup, arguments.data_dir, prepare); !restored)
    return fail(restored.error());
  restoration.print();
  return kSuccess;
}

}  // namespace kedge
