#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "store/journal.h"
#include "store/vault.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

Commit commit_of(const std::vector<std::pair<std::uint64_t, std::string>>& events) {
  Commit commit;
  for (const auto& [seq, key] : events) {
    pb::Event event;
    event.set_seq(seq);
    event.set_key(key);
    commit.events.add(event);
  }
  return commit;
}

Commit with_row(Commit commit, pb::Table table, const std::string& key, const std::optional<std::string>& value) {
  auto rows = std::make_shared<ChangedTables>(*commit.rows);
  rows->at(table)[key] = value;
  commit.rows = std::move(rows);
  return commit;
}

class Store : public testing::Test {
 protected:
  void SetUp() override {
    auto name = (fs::temp_directory_path() / "kedge-store-XXXXXX").string();
    folder = mkdtemp(name.data());
    journal = Journal::open(folder).value();
  }

  void TearDown() override {
    journal.reset();
    fs::remove_all(folder);
  }

  fs::path key_file(const std::string& name, const std::string& text, fs::perms mode = fs::perms::owner_read) const {
    std::ofstream(folder / name) << text;
    fs::permissions(folder / name, mode);
    return folder / name;
  }

  fs::path folder;
  std::unique_ptr<Journal> journal;
};

TEST_F(Store, KeepsEventsAndRowsAcrossARestart) {
  ASSERT_TRUE(journal->append(0, with_row(commit_of({{1, "a"}, {2, "ab"}}), pb::OBJECTS, "gone", "1")));
  ASSERT_TRUE(journal->append(
      2, with_row(with_row(commit_of({{3, "a"}}), pb::OBJECTS, "gone", std::nullopt), pb::LINKS, "l", "")));
  journal.reset();
  journal = Journal::open(folder).value();

  std::vector<std::uint64_t> seqs;
  journal->events_of("a", [&](const pb::Event& event) { return seqs.emplace_back(event.seq()) != 0; });
  EXPECT_THAT(seqs, ElementsAre(1, 3));
  EXPECT_EQ(journal->get(pb::OBJECTS, "gone"), std::nullopt);
  EXPECT_EQ(journal->get(pb::LINKS, "l"), "");
  EXPECT_TRUE(journal->append(3, commit_of({{4, ""}})));
}

TEST_F(Store, RefusesAGapOrAStaleWriterAndStoresNothingOfIt) {
  ASSERT_TRUE(journal->append(0, commit_of({{1, "a"}})));
  EXPECT_THAT(journal->append(0, commit_of({{1, "b"}})).error(), HasSubstr("ends at event 1"));
  EXPECT_THAT(journal->append(1, with_row(commit_of({{2, "a"}, {4, "a"}}), pb::OBJECTS, "a", "1")).error(),
              HasSubstr("out of order"));
  EXPECT_EQ(journal->get(pb::OBJECTS, "a"), std::nullopt);
  EXPECT_TRUE(journal->append(1, commit_of({{2, "a"}})));
}

TEST_F(Store, HasOneWriterAndAnyNumberOfReaders) {
  ASSERT_TRUE(journal->append(0, with_row(commit_of({{1, "a"}}), pb::OBJECTS, "a", "1")));
  EXPECT_THAT(Journal::open(folder).error(), HasSubstr("another kedge daemon"));
  EXPECT_EQ(Journal::open_read_only(folder).value()->get(pb::OBJECTS, "a"), "1");
  EXPECT_THAT(Journal::open_read_only(folder / "nothing").error(), HasSubstr("cannot read a journal"));
  EXPECT_FALSE(fs::exists(folder / "nothing"));
}

TEST_F(Store, RefusesANewerFormatInPlainWords) {
  ASSERT_TRUE(journal->append(0, with_row({}, pb::META, "format", "3")));
  journal.reset();
  EXPECT_THAT(Journal::open(folder).error(), HasSubstr("written by a newer kedge (format 3"));
  EXPECT_THAT(Journal::open_read_only(folder).error(), HasSubstr("written by a newer kedge"));
}

TEST_F(Store, NeverStartsEmptyInPlaceOfADamagedJournal) {
  ASSERT_TRUE(journal->append(0, commit_of({{1, "a"}})));
  journal.reset();
  fs::remove(folder / "journal/CURRENT");
  EXPECT_FALSE(Journal::open(folder));
}

TEST_F(Store, TheVaultSealsUnderAKeyThatItMakesOnce) {
  const auto vault = Vault::open(folder / "vault.key", true, *journal).value();
  EXPECT_EQ(fs::status(folder / "vault.key").permissions(), fs::perms::owner_read | fs::perms::owner_write);
  const auto reference = vault.reference("hunter2");
  const auto sealed = vault.seal("hunter2");
  EXPECT_THAT(sealed + reference, testing::Not(HasSubstr("hunter2")));
  EXPECT_NE(reference, Vault::ephemeral().reference("hunter2"));
  EXPECT_EQ(Vault::open(folder / "vault.key", true, *journal)->unseal(reference, sealed), "hunter2");
  EXPECT_EQ(vault.unseal(vault.reference("other"), sealed), std::nullopt);
  EXPECT_EQ(vault.unseal(reference, sealed.substr(1)), std::nullopt);
}

TEST_F(Store, TheVaultRefusesAKeyThatIsMissingWrongShortOrShared) {
  const std::string key(40, 'k');
  const auto vault = Vault::open(key_file("right", key + "\r\n"), false, *journal).value();
  ASSERT_TRUE(journal->append(0, with_row({}, pb::VAULT, vault.reference("s"), vault.seal("s"))));
  EXPECT_TRUE(Vault::open(key_file("bare", key), false, *journal));
  EXPECT_THAT(Vault::open(folder / "vault.key", true, *journal).error(), HasSubstr("it is missing"));
  EXPECT_THAT(Vault::open(key_file("wrong", key + "x"), false, *journal).error(), HasSubstr("another key"));
  EXPECT_THAT(Vault::open(key_file("short", "k"), false, *journal).error(), HasSubstr("32 to 4096 bytes"));
  EXPECT_THAT(Vault::open(key_file("shared", key, fs::perms::all), false, *journal).error(), HasSubstr("chmod 600"));
}

}  // namespace
}  // namespace kedge
