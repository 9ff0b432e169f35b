// Spanner gives a schema back in its own words, so spec.ddl is held against what has been run and not against a read.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "reconcilers/core/requests.h"
#include "reconcilers/data/families.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge::data {
namespace {

// Among the remembered values, this path has the marks of all statements that have been run. A write leaves that of its
// own at the statement's path, or null if nobody knows whether it has landed.
constexpr std::string_view kDdl = "spec.ddl";
constexpr std::string_view kVersionRetention = "spec.versionRetentionPeriod";

std::optional<std::int64_t> retention_seconds(const std::string& text) {
  static const RE2 kPeriod("([0-9]{1,7})([smhd])");
  std::int64_t count = 0;
  std::string unit;
  if (!RE2::FullMatch(text, kPeriod, &count, &unit)) return std::nullopt;
  return count * (unit == "d" ? 86'400 : unit == "h" ? 3'600 : unit == "m" ? 60 : 1);
}

bool speaks_postgres(const json::object& database) { return text_at(database, "databaseDialect") == "POSTGRESQL"; }

std::string retention_statement(const Context& context, const json::object& database) {
  const auto& id = context.identity.parameters.at("id");
  const auto period = text_at(database, "versionRetentionPeriod");
  return speaks_postgres(database)
             ? fmt::format(R"(ALTER DATABASE "{}" SET spanner.version_retention_period = '{}')", id, period)
             : fmt::format("ALTER DATABASE `{}` SET OPTIONS (version_retention_period = '{}')", id, period);
}

// One for each statement. White space does not count, and a statement that comes again has another.
std::vector<std::string> statement_marks(const json::array& statements) {
  static const RE2 kSpace(R"(\s+)");
  std::vector<std::string> marks;
  std::map<std::string, int> times;
  for (const auto& statement : statements) {
    auto text = trim(text_of(&statement));
    RE2::GlobalReplace(&text, kSpace, " ");
    marks.push_back(to_hex(digest(fmt::format("{} {}", ++times[text], text))));
  }
  return marks;
}

// Takes the marks out of the values. What stays there is in doubt.
std::set<std::string> take_marks(Values& values) {
  std::set<std::string> marks;
  for (const auto& [path, text] : values) {
    if (!covers(kDdl, path)) continue;
    const auto value = parse_json(text).value_or(json::value());
    if (value.is_string()) marks.insert(text_of(&value));
    for (const auto& mark : array_of(&value)) marks.insert(text_of(&mark));
  }
  std::erase_if(values, [](const auto& pair) { return covers(kDdl, pair.first) && pair.second != "null"; });
  return marks;
}

// Words are matched wherever they stand, even in a comment or in quotes: to refuse too much is the lesser harm.
Difference statement_to_run(const std::string& statement, bool follows_all_run, bool is_in_doubt) {
  static const RE2 kDrops(R"((?i)\bDROP\b)");
  static const RE2 kExpiresRows(R"((?is)\bALTER\b.*\b(DELETION|TTL)\b)");
  static const RE2 kBearsRepeating(R"((?i)^\s*CREATE\b|\bIF\s+NOT\s+EXISTS\b)");
  Difference difference{.api_field = "ddl"};
  difference.change.set_field(std::string(kDdl));
  difference.change.set_from("null");
  difference.change.set_to(to_text(json::value(statement)));
  const bool drops = RE2::PartialMatch(statement, kDrops);
  if (drops || RE2::PartialMatch(statement, kExpiresRows)) difference.change.set_harm(pb::Risk::DESTROYS_DATA);
  if (drops) {
    difference.refusal = "has DROP, and kedge drops nothing in a database; run it yourself, and take it off the list";
  } else if (!follows_all_run) {
    difference.refusal = "stands before statements that have been run; leave those as they were, and add at the end";
  } else if (is_in_doubt && !RE2::PartialMatch(statement, kBearsRepeating)) {
    difference.refusal =
        "got no answer, and may have been run; give it IF NOT EXISTS, or see to it yourself and take "
        "it off the list";
  }
  return difference;
}

void judge_statements(const Context& context, const json::object* live, Diff& diff) {
  const auto& statements = array_of(find(context.desired, kDdl));
  const auto marks = statement_marks(statements);
  const bool is_adopted = live && !diff.values.contains(kDdl);
  const bool go_with_create = !live && !speaks_postgres(diff.resource);
  auto run = take_marks(diff.values);
  if (is_adopted || go_with_create || (live && std::ranges::count(context.policy.ignored, kDdl) > 0))
    run.insert(marks.begin(), marks.end());

  Values in_doubt;
  std::erase_if(diff.values,
                [&](const auto& pair) { return covers(kDdl, pair.first) && in_doubt.insert(pair).second; });
  diff.values[std::string(kDdl)] = to_text(json::array(run.begin(), run.end()));
  std::size_t end_of_run = marks.size();
  while (end_of_run > 0 && !run.contains(marks[end_of_run - 1])) --end_of_run;
  for (std::size_t i = 0; live && i < marks.size(); ++i) {
    if (run.contains(marks[i])) continue;
    const auto path = index_path(kDdl, i);
    if (in_doubt.contains(path)) diff.values[path] = "null";
    auto difference = statement_to_run(text_of(&statements[i]), i >= end_of_run, in_doubt.contains(path));
    difference.field = context.kind.spec().child("ddl");
    difference.change.set_path(path);
    difference.value = to_text(json::value(marks[i]));
    diff.differences.push_back(std::move(difference));
  }
}

// A call for each statement, since of several that fail halfway nobody could say which have been run.
pb::Intent statement_intent(const Context& context, const json::object& live, const Diff& diff,
                            const Difference& difference) {
  Request request{.method = call_labelled(context.kind, "ddl"), .differences = {difference}};
  auto statement = parse_json(difference.change.to()).value_or(json::value());
  const bool sets_retention = difference.change.path() == kVersionRetention;
  if (sets_retention) {
    statement = json::string(retention_statement(context, diff.resource));
    request.live = &live;
    request.witnesses = {"versionRetentionPeriod"};
  }
  request.body.emplace()["statements"].emplace_array().push_back(std::move(statement));
  auto intent = intent_of(context, request);
  intent.set_repeatable(sets_retention);
  return intent;
}

class SpannerDatabaseFamily : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    const auto period = text_at(manifest, kVersionRetention);
    if (!period.empty() && !retention_seconds(period))
      problems.error(std::string(kVersionRetention), quote(period) + " is not a period such as 7d, 24h, 90m or 3600s");
  }

  void prepare(const Context& /*context*/, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    // The diff then hands on what is remembered of it, for `judge`.
    ownership.ignored.emplace_back(kDdl);
    const auto period = live ? text_at(*live, "versionRetentionPeriod") : "";
    if (const auto seconds = retention_seconds(text_at(desired, kVersionRetention));
        seconds && seconds == retention_seconds(period))
      put(desired, kVersionRetention, json::string(period));
  }

  void judge(const Context& context, const json::object* live, Diff& diff) const override {
    for (auto& difference : diff.differences) {
      if (live && difference.change.path() == kVersionRetention &&
          retention_seconds(text_at(diff.resource, "versionRetentionPeriod")) <
              retention_seconds(text_at(*live, "versionRetentionPeriod")))
        difference.change.set_harm(pb::Risk::SHORTENS_RETENTION);
    }
    judge_statements(context, live, diff);
  }

  // The create of a PostgreSQL database takes no statements, so updates follow it.
  Writes create(Context& context, const Diff& diff) const override {
    auto request = create_request(context, diff);
    request.body->erase("versionRetentionPeriod");
    auto statements = array_of(find(diff.resource, "ddl"));
    if (!text_at(diff.resource, "versionRetentionPeriod").empty())
      statements.emplace_back(retention_statement(context, diff.resource));
    if (!statements.empty() && !speaks_postgres(diff.resource))
      (*request.body)["extraStatements"] = std::move(statements);
    return Intents{intent_of(context, request)};
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    const auto takes_statement = [](const Difference& difference) {
      return covers(kDdl, difference.change.path()) || difference.change.path() == kVersionRetention;
    };
    auto own = diff;
    std::erase_if(own.differences, takes_statement);
    auto intents = Family::update(context, live, own);
    for (const auto& difference : diff.differences) {
      if (intents && takes_statement(difference)) intents->push_back(statement_intent(context, live, diff, difference));
    }
    return intents;
  }

  Writes remove(Context& context, const json::object& live) const override {
    if (!is_true(find(live, "enableDropProtection"))) return Family::remove(context, live);
    return std::unexpected(Obstacle{reason::kDeleteFailed,
                                    "The database is protected. To delete it, delete this object with --abandon, apply "
                                    "it with enableDropProtection: false, and delete it again"});
  }
};

}  // namespace

const Family& spanner_database_family() {
  static const SpannerDatabaseFamily kFamily;
  return kFamily;
}

}  // namespace kedge::data
