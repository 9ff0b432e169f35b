// The journal is tampered with through RocksDB itself, so that its checksums still hold.
#include <endian.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "daemon/engine/audit.h"
#include "reconcilers/core/fold.h"
#include "store/database.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;

class Chain : public testing::Test {
 protected:
  void SetUp() override {
    auto name = (fs::temp_directory_path() / "kedge-chain-XXXXXX").string();
    folder = mkdtemp(name.data());
    State state;
    Commit commit;
    for (int i = 0; i < 5; ++i) {
      pb::Event event;
      event.set_key("Secret/default/s");
      event.mutable_applied()->set_manifest(last_body = state.put_body("manifest " + std::to_string(i)));
      stamp(event, state, i);
      fold(state, event);
      commit.events.add(event);
    }
    commit.rows = state.take_rows();
    ASSERT_TRUE(Journal::open(folder).value()->append(0, commit));
  }

  void TearDown() override { fs::remove_all(folder); }

  static std::string key_at(std::uint64_t seq) {
    const auto bytes = std::bit_cast<std::array<char, sizeof seq>>(htobe64(seq));
    return {bytes.begin(), bytes.end()};
  }

  pb::Event event_at(std::uint64_t seq) const {
    pb::Event event;
    event.ParseFromString(
        Database::open(folder / "journal", true).value()->get(Database::kEvents, key_at(seq)).value());
    return event;
  }

  void put(std::size_t family, const std::string& key, const std::optional<std::string>& value) const {
    const auto database = Database::open(folder / "journal", false).value();
    rocksdb::WriteBatch batch;
    value ? batch.Put(database->family(family), key, *value) : batch.Delete(database->family(family), key);
    ASSERT_TRUE(database->write(batch));
  }

  void put_event(std::uint64_t seq, const pb::Event& event) const {
    put(Database::kEvents, key_at(seq), event.SerializeAsString());
  }

  void strip_links() const {
    for (std::uint64_t seq = 1; seq <= 5; ++seq) {
      auto event = event_at(seq);
      event.clear_chain();
      put_event(seq, event);
    }
  }

  void alter(std::uint64_t seq) const {
    auto event = event_at(seq);
    event.mutable_applied()->set_caller("someone else");
    put_event(seq, event);
  }

  Audit found() const { return audit(*Journal::open_read_only(folder).value()); }

  fs::path folder;
  std::string last_body;
};

TEST_F(Chain, HoldsForAnUntouchedJournal) {
  EXPECT_EQ(found().fault, "");
  EXPECT_EQ(found().link, event_at(5).chain());
}

TEST_F(Chain, NamesAnAlteredEvent) {
  alter(3);
  EXPECT_EQ(found().fault, "event 3 does not match its hash");
}

TEST_F(Chain, NamesARemovedEvent) {
  put(Database::kEvents, key_at(1), std::nullopt);
  EXPECT_EQ(found().fault, "event 2 stands where event 1 should");
}

TEST_F(Chain, NamesEventsThatChangedPlaces) {
  auto second = event_at(2);
  auto third = event_at(3);
  second.set_seq(3);
  third.set_seq(2);
  put_event(2, third);
  put_event(3, second);
  EXPECT_EQ(found().fault, "event 2 does not match its hash");
}

TEST_F(Chain, NoticesACutOffEnd) {
  put(Database::kEvents, key_at(5), std::nullopt);
  EXPECT_THAT(Journal::open_read_only(folder).error(), testing::HasSubstr("is damaged"));
  fs::remove(folder / "last-event");
  EXPECT_EQ(found().fault, "the events end at 4, but the state is at 5");
}

TEST_F(Chain, NamesAnAlteredOrMissingBody) {
  put(pb::BODIES, last_body, "another manifest");
  EXPECT_THAT(found().fault, testing::EndsWith("of event 5 is altered"));
  put(pb::BODIES, last_body, std::nullopt);
  EXPECT_THAT(found().fault, testing::EndsWith("of event 5 is missing"));
}

TEST_F(Chain, NoticesARowThatWasSlippedIntoTheCheckpoint) {
  put(pb::CHECKPOINT, "0Secret/default/t", "");
  EXPECT_EQ(found().fault, "the checkpoint does not match its digest");
}

TEST_F(Chain, CoversTheEventsOfFormatOneOnceItIsMigrated) {
  const auto link = found().link;
  strip_links();
  put(pb::META, "chain", std::nullopt);
  put(pb::META, "format", "1");
  EXPECT_FALSE(found().is_chained);
  EXPECT_EQ(Journal::open(folder).value()->last_link(), link);
  EXPECT_EQ(found().fault, "");
  alter(2);
  EXPECT_EQ(found().fault, "the events do not lead to the journal's last hash");
}

}  // namespace
}  // namespace kedge
