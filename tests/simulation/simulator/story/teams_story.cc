#include "tests/simulation/simulator/story/teams_story.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reconcilers/core/family.h"
#include "tests/simulation/simulator/story/cast.h"
#include "tests/simulation/simulator/story/dice.h"
#include "tests/simulation/simulator/story/teams_watch.h"

namespace kedge::simulator {
namespace {

constexpr std::uint64_t kFirstTeamsStream = 1'000;  // of the dice, beyond those of any other story
constexpr std::size_t kTeamsActs = 16;
constexpr std::int64_t kTwoResyncsMs = 1'800'000;

constexpr std::array kTeams = {"acid", "dba", "ops"};
constexpr std::array kTeamObjects = {"first", "second"};
constexpr std::array kGroups = {"readers", "Wri\"ters"};
// The server has a role for the last three from the start.
constexpr std::array kPeople = {"ann",     "Bob",      "o'neil\\", "x\"; DROP ROLE admin; --", "Жанна", "eve", "dan",
                                "veteran", "postgres", "admin"};

class TeamsStory : public Story {
 public:
  TeamsStory(std::uint64_t seed, Stage& stage) : seed_(seed), stage_(stage), postgres_(stage.postgres()) {
    StoryDice dice(seed, kFirstTeamsStream);
    for (const auto* name : {"postgres", "admin", "veteran"}) postgres_.add(name).can_log_in = true;
    for (const auto* name : {kGroups[0], kGroups[1], "theirs"}) postgres_.add(name);
    postgres_.roles["admin"].is_superuser = dice.chance(70);
    postgres_.roles["veteran"].comment = "made by hand";
    watch_.note_foreign_group("theirs");
    secrets_ = {fmt::format("hush{:016x}", dice.next()), fmt::format("hush{:016x}", dice.next())};
    wish_.server = {{"host", "db.example"}, {"username", "admin"}, {"teamId", "acid"}};
    wish_.server["password"].emplace_object()["value"] = secrets_[0];
  }

  struct TeamsAct {
    std::string_view name;
    void (TeamsStory::*play)(StoryDice&);
  };
  static std::span<const TeamsAct> repertoire() {
    static constexpr auto kActs = std::to_array<TeamsAct>({
        {"edit a team", &TeamsStory::edit_team},
        {"edit a team", &TeamsStory::edit_team},
        {"edit a team", &TeamsStory::edit_team},
        {"delete a team", &TeamsStory::delete_team},
        {"edit a PostgresServer", &TeamsStory::edit_server},
        {"edit a PostgresServer", &TeamsStory::edit_server},
        {"join or leave in the Teams API", &TeamsStory::edit_teams_api},
        {"change a role by hand", &TeamsStory::change_role},
        {"change a role by hand", &TeamsStory::change_role},
        {"be a standby for a while", &TeamsStory::stand_by},
    });
    return kActs;
  }

  std::size_t acts() const override { return kTeamsActs; }

  void play(std::size_t number) override {
    constexpr std::array<std::size_t, 6> kLongestGapMs = {1, 50, 500, 5'000, 60'000, 900'000};
    StoryDice dice(seed_, kFirstTeamsStream + 1 + number);
    const auto act = number < 2 ? repertoire().front() : dice.pick(repertoire());
    if (!has_server_) apply_server();
    (this->*act.play)(dice);
    stage_.count("act", act.name);
    stage_.run(static_cast<std::int64_t>(dice.below(dice.pick(kLongestGapMs))));
  }

  void conclude() override {
    if (!has_server_) return;
    stage_.run(kTwoResyncsMs);
    bool is_hindered = false;
    auto failure = watch_.shortfall(is_hindered);
    const auto said = *stage_.get(server_key())->at("status").at("conditions").as_array().begin();
    if (failure.empty() && (said.at("status") == "True") == is_hindered) failure = "its status is wrong";
    stage_.count("invariant", invariant::kConverges);
    if (!failure.empty())
      stage_.violate(invariant::kConverges, fmt::format("{}; kedge says: {}", failure, to_text(said.at("message"))));
    for (const auto* name : kTeamObjects) {
      if (!wish_.teams.contains(name) && stage_.get(team_key(name)))
        stage_.violate(invariant::kDeletedIsGone, team_key(name).title() + " is still there");
    }
    watch_.is_resting = true;
    stage_.run(kTwoResyncsMs);
  }

  std::size_t objects() const override { return wish_.teams.size() + (has_server_ ? 1 : 0); }
  const std::vector<std::string>& secrets() const override { return secrets_; }

 private:
  static Key server_key() { return {"PostgresServer", std::string(kDefaultNamespace), "main"}; }
  static Key team_key(const std::string& name) { return {"PostgresTeam", std::string(kDefaultNamespace), name}; }

  static void toggle(json::value& list, const char* name) {
    auto& names = list.is_array() ? list.get_array() : list.emplace_array();
    const auto* found = std::ranges::find(names, name);
    found == names.end() ? names.push_back(name) : static_cast<void>(names.erase(found));
  }

  void submit(Submission submission) {
    watch_.note_wish();
    if (stage_.submit(std::move(submission)).is_refused()) throw std::runtime_error("kedge refused a teams story");
  }

  void apply(const char* version, const Key& key, const json::object& spec) {
    json::object document = {{"apiVersion", version}, {"kind", key.kind}, {"spec", spec}};
    document["metadata"].emplace_object()["name"] = key.name;
    stage_.note("apply " + to_text(document));
    Problems problems;
    submit({.manifests = {check_manifest(document, kDefaultNamespace, stage_.catalog(), problems).value()}});
  }

  void apply_server() {
    has_server_ = true;
    apply("postgres.kedge.dev/v1alpha1", server_key(), wish_.server);
  }

  void edit_team(StoryDice& dice) {
    const auto* name = dice.pick(kTeamObjects);
    if (!wish_.teams.contains(name) && stage_.get(team_key(name))) return;
    auto& spec = wish_.teams[name];
    for (auto count = 1 + dice.below(5); count > 0; --count) {
      const auto* links = dice.chance(60) ? "additionalTeams" : "additionalSuperuserTeams";
      const bool is_person = dice.chance(70);
      auto& lists = spec.emplace(is_person ? "additionalMembers" : links, json::object()).first->value().as_object();
      auto& list = lists[dice.chance(40) ? kTeams.front() : dice.pick(kTeams)];
      toggle(list, is_person ? dice.pick(kPeople) : dice.pick(kTeams));
    }
    apply("acid.zalan.do/v1", team_key(name), spec);
  }

  void delete_team(StoryDice& dice) {
    const auto* name = dice.pick(kTeamObjects);
    if (wish_.teams.erase(name) == 0) return;
    stage_.note("delete " + team_key(name).title());
    submit({.deletions = {team_key(name)}});
  }

  void edit_server(StoryDice& dice) {
    auto& spec = wish_.server;
    const auto flip = [&](const char* field, json::value value) {
      if (spec.erase(field) == 0) spec[field] = std::move(value);
    };
    if (dice.chance(30)) flip("allowSuperusers", true);
    if (dice.chance(30)) flip("leaverSuffix", "_left");
    if (dice.chance(20)) toggle(spec["adoptRoles"], "veteran");
    if (dice.chance(40)) toggle(spec["memberOf"], dice.pick(kGroups));
    if (dice.chance(10)) spec["teamId"] = dice.pick(kTeams);
    if (dice.chance(30)) {
      flip("teamsAPI", json::object{{"url", "https://teams.example"}, {"token", json::object{{"value", secrets_[1]}}}});
    }
    apply_server();
  }

  void edit_teams_api(StoryDice& dice) {
    const auto* team = dice.pick(kTeams);
    const auto* person = dice.pick(kPeople);
    auto& people = postgres_.teams[team];
    if (people.erase(person) > 0) {
      watch_.note_leaving(person);
    } else {
      people.insert(person);
    }
    stage_.note(fmt::format("in the Teams API, {} is now {}", team, fmt::join(people, ", ")));
    watch_.note_wish();
  }

  void change_role(StoryDice& dice) {
    const auto name = dice.pick(postgres_.roles).first;
    auto& role = postgres_.roles[name];
    if (watch_.owner_of(role).empty()) return;
    const auto how = dice.below(6);
    if (how == 0) role.can_log_in = !role.can_log_in;
    if (how == 1 && postgres_.roles["admin"].is_superuser) role.is_superuser = !role.is_superuser;
    if (how == 2) role.groups = {"theirs"};
    if (how == 3) {
      role.comment = "seen by hand\n" + role.comment;
      watch_.note_comment(role);
    }
    if (how == 4) postgres_.rename(name, name + "_renamed");
    if (how == 5) postgres_.roles.erase(name);
    stage_.note(fmt::format("by hand: change {} of the role {}", how, name));
  }

  void stand_by(StoryDice& dice) {
    stage_.note("the server is a standby");
    postgres_.is_standby = true;
    edit_team(dice);
    stage_.run(static_cast<std::int64_t>(dice.below(60'000)));
    postgres_.is_standby = false;
    stage_.note("the server is promoted");
  }

  std::uint64_t seed_;
  Stage& stage_;
  PostgresStandIn& postgres_;
  TeamsWish wish_;
  TeamsWatch watch_{stage_, wish_};
  std::vector<std::string> secrets_;
  bool has_server_ = false;
};

}  // namespace

std::unique_ptr<Story> make_teams_story(std::uint64_t seed, Stage& stage) {
  return std::make_unique<TeamsStory>(seed, stage);
}

std::vector<std::pair<std::string, std::string>> teams_story_counts() {
  std::vector<std::pair<std::string, std::string>> counts;
  for (const auto& act : TeamsStory::repertoire()) counts.emplace_back("act", act.name);
  for (const auto name : {kRolesSurvive, kAccessAsAsked}) counts.emplace_back("invariant", name);
  return counts;
}

}  // namespace kedge::simulator
