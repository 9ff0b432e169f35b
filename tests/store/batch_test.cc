// A commit so large that it is stored as tables.
#include "store/batch.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <fstream>

#include "store/chain.h"

namespace {

std::atomic<int> syncs_to_failure = 0;

int sync_unless_due(long call, int file) {
  const int left = syncs_to_failure > 0 ? syncs_to_failure.fetch_sub(1) : 0;
  if (left != 1) return static_cast<int>(syscall(call, file));
  errno = EIO;
  return -1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved ones.
extern "C" int fdatasync(int file) { return sync_unless_due(SYS_fdatasync, file); }
extern "C" int fsync(int file) { return sync_unless_due(SYS_fsync, file); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace kedge {
namespace {

class LargeCommit : public testing::Test {
 protected:
  static constexpr std::uint64_t kObjects = 16;

  void SetUp() override {
    auto name = (std::filesystem::temp_directory_path() / "kedge-batch-XXXXXX").string();
    folder = mkdtemp(name.data());
    begin();
  }

  void TearDown() override {
    journal.reset();
    std::filesystem::remove_all(folder);
  }

  // With two events, and rows that are still only in the write-ahead log.
  void begin() {
    TearDown();
    journal = Journal::open(folder).value();
    auto rows = std::make_shared<ChangedTables>();
    rows->at(pb::OBJECTS) = {{"gone", "old"}, {"kept", "old"}, {"object-3", "old"}};
    ASSERT_TRUE(journal->append(0, {.events = events_for(1, 2), .rows = rows}));
  }

  static PackedEvents events_for(std::uint64_t first_seq, std::uint64_t count) {
    PackedEvents events;
    for (auto seq = first_seq; seq < first_seq + count; ++seq) {
      pb::Event event;
      event.set_seq(seq);
      event.set_key(fmt::format("object-{}", seq));
      events.add(event);
    }
    return events;
  }

  static Commit large() {
    auto rows = std::make_shared<ChangedTables>();
    rows->at(pb::OBJECTS)["gone"] = std::nullopt;
    rows->at(pb::META)["head"] = "new";
    for (auto seq = std::uint64_t{3}; seq < 3 + kObjects; ++seq) {
      rows->at(pb::OBJECTS)[fmt::format("object-{}", seq)] = "new";
      rows->at(pb::BODIES)[std::to_string(seq)] = std::string(Batch::kLargeBytes / kObjects, 'b');
    }
    return {.events = events_for(3, kObjects), .rows = rows};
  }

  // Gives whether it has the large commit, and fails if it has a part.
  static bool has_it_whole(const Journal& stored) {
    std::uint64_t last_seq = 0;
    std::string link;
    stored.events([&](const pb::Event& event) {
      EXPECT_EQ(event.seq(), ++last_seq);
      EXPECT_EQ(event.chain(), link = next_link(link, event));
      return true;
    });
    const bool has_it = last_seq > 2;
    bool is_indexed = false;
    stored.events_of("object-10", [&](const pb::Event&) { return is_indexed = true; });
    EXPECT_EQ(last_seq, has_it ? 2 + kObjects : 2);
    EXPECT_EQ(stored.last_link(), link);
    EXPECT_EQ(is_indexed, has_it);
    EXPECT_EQ(stored.get(pb::OBJECTS, "object-3"), has_it ? "new" : "old");
    EXPECT_EQ(stored.get(pb::OBJECTS, "kept"), "old");
    EXPECT_EQ(stored.get(pb::OBJECTS, "gone").has_value(), !has_it);
    EXPECT_EQ(stored.get(pb::BODIES, "10").has_value(), has_it);
    EXPECT_EQ(stored.get(pb::META, "head").has_value(), has_it);
    return has_it;
  }

  std::filesystem::path folder;
  std::unique_ptr<Journal> journal;
};

TEST_F(LargeCommit, PassesTheLogAndReadsLikeAnyOther) {
  ASSERT_TRUE(journal->append(2, large()));
  EXPECT_LT(journal->size_bytes() - journal->table_bytes(), Batch::kLargeBytes / 8);
  EXPECT_TRUE(has_it_whole(*journal));
  EXPECT_TRUE(has_it_whole(*Journal::open_read_only(folder).value()));

  auto rows = std::make_shared<ChangedTables>();
  rows->at(pb::OBJECTS)["object-3"] = "later";
  ASSERT_TRUE(journal->append(2 + kObjects, {.events = events_for(3 + kObjects, 1), .rows = rows}));
  journal.reset();
  EXPECT_EQ(Journal::open(folder).value()->get(pb::OBJECTS, "object-3"), "later");
}

TEST_F(LargeCommit, DropsEventsToo) {
  auto commit = large();
  commit.drop_through_seq = 1;
  ASSERT_TRUE(journal->append(2, commit));
  std::uint64_t first_seq = 0;
  journal->events([&](const pb::Event& event) { return (first_seq = event.seq()) == 0; });
  EXPECT_EQ(first_seq, 2);
}

TEST_F(LargeCommit, IsWholeOrAbsentWhicheverSyncFails) {
  int refusals = 0;
  for (int failing = 1;; ++failing) {
    SCOPED_TRACE(failing);
    syncs_to_failure = failing;
    const auto appended = journal->append(2, large());
    if (syncs_to_failure.exchange(0) > 0) break;
    refusals += appended ? 0 : 1;
    ASSERT_EQ(journal->reopen().has_value(), true);
    const bool has_it = has_it_whole(*journal);
    EXPECT_TRUE(has_it || !appended);
    if (!has_it) {
      ASSERT_TRUE(journal->append(2, large()));
      EXPECT_TRUE(has_it_whole(*journal));
    }
    begin();
  }
  EXPECT_GT(refusals, 5) << "each of its five tables is synced, and then the manifest";
}

TEST_F(LargeCommit, LeavesNoFileBehindAfterACrash) {
  journal.reset();
  std::ofstream(folder / "journal/incoming-0") << "half a table";
  journal = Journal::open(folder).value();
  EXPECT_FALSE(std::filesystem::exists(folder / "journal/incoming-0"));
  EXPECT_FALSE(has_it_whole(*journal));
}

}  // namespace
}  // namespace kedge
