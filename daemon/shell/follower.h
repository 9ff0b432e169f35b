#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <deque>
#include <unordered_set>

#include "daemon/api/folder_routes.h"
#include "daemon/shell/config.h"
#include "daemon/shell/folder_reader.h"
#include "daemon/shell/folder_record.h"

namespace kedge {

// Keeps the objects as the folder of `manifests` has them. The files are read and checked on a thread of its own.
class Follower : public FollowedFolder {
 public:
  struct Hooks {
    std::function<bool()> may_submit;
    std::function<void(bool is_good, std::size_t held_prunes)> judged;
  };

  // It goes by `config` as that is at each look.
  Follower(boost::asio::io_context& io, const Config& config, Backend& backend, const Vault& vault, Hooks hooks);

  // Reads the folder now, without waiting for it to settle.
  void hurry();
  // The state may not be what it was.
  void distrust() { is_stale_ = true; }
  void folded(const pb::Event& event, const Folded& object);

  json::object view() override;
  void prune(std::string caller, std::set<std::string> keys, Pruned then) override;

 private:
  using Time = std::chrono::steady_clock::time_point;
  using Deleted = std::expected<std::vector<std::string>, std::string>;

  struct Consent {
    std::string caller;
    std::set<std::string> keys;
    Pruned then;
  };

  void look();
  void looked(FolderReader::Look look, const FolderReader::Wish& wish, bool is_for_consent, Time began);
  Deleted take(FolderContent content, const Consent* consent);
  std::expected<void, std::string> apply(FolderChanges& changes, std::vector<Document>& documents);
  Deleted remove(const std::vector<std::string>& keys, const std::string& caller, const FolderRecord& record);
  void judge(const std::string& refusal);
  Admission submit(Submission submission);
  FolderRecord stored() const;

  boost::asio::io_context& io_;
  const Config& config_;
  Backend& backend_;
  Hooks hooks_;
  std::string folder_;  // as the journal names it
  Seal seal_;
  FolderReader reader_;  // Only the worker touches it.
  boost::asio::steady_timer timer_;

  std::unordered_set<std::string> keys_;  // of the last set that was taken
  std::vector<std::string> left_out_;     // of that set
  std::optional<std::string> refusal_;    // empty if it was taken; nothing before the first verdict
  std::set<std::string> warnings_;        // those that have been logged
  std::deque<Consent> consents_;
  Time next_retry_;
  bool is_looking_ = false;
  bool is_hurried_ = false;
  bool is_stale_ = false;
  bool is_submitting_ = false;
  bool has_leftovers_ = false;
  boost::asio::thread_pool worker_{1};  // Last, so that it is joined before anything that it uses goes.
};

}  // namespace kedge
