#include "daemon/engine/replay.h"

#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/export_file.h"
#include "daemon/cli/output.h"
#include "daemon/engine/stored.h"
#include "reconcilers/core/status.h"
#include "reconcilers/core/step.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

struct Until {
  std::int64_t seq = kNever;
  std::int64_t time_ms = kNever;
};

std::optional<Until> parse_until(const std::string& text) {
  using google::protobuf::util::TimeUtil;
  if (text.empty()) return Until{};
  if (const auto seq = parse_integer(text)) return *seq >= 0 ? std::optional(Until{.seq = *seq}) : std::nullopt;
  google::protobuf::Timestamp time;
  if (!TimeUtil::FromString(text, &time)) return std::nullopt;
  return Until{.time_ms = TimeUtil::TimestampToMilliseconds(time)};
}

json::object disagreement_view(const Disagreement& found) {
  return {{"seq", found.seq}, {"key", found.key}, {"version", found.version}, {"difference", found.what}};
}

void print_disagreement(const Disagreement& found) {
  print_line(fmt::format("Event {}{}, written by kedge {}:", found.seq,
                         found.key.empty() ? "" : " of " + title_of(found.key), found.version));
  for (const auto& line : split(found.what, '\n')) print_line("    " + line);
}

json::array objects_of(const World& world) {
  json::array objects;
  world.state.objects("", [&](const pb::ObjectState& state) {
    if (!state.manifest().empty()) objects.push_back(object_view(load_object(world, state)));
  });
  return objects;
}

// The table shows nothing that only a manifest has, so none is read.
void print_state(const World& world) {
  ObjectTable table(true, true, world.state.head().time_ms());
  world.state.objects("", [&](const pb::ObjectState& state) {
    if (state.manifest().empty()) return;
    const auto key = Key::parse(state.key());
    const auto names = std::make_shared<json::object>();
    (*names)["kind"] = key.kind;
    (*names)["metadata"] = {{"name", key.name}, {"namespace", key.space}};
    table.add(object_view(
        {.shared = world.state.object(state.key()), .key = key, .kind = world.catalog.find(key.kind), .body = names}));
  });
  table.print();
}

void print_json(const Replay& replay, const Arguments& arguments) {
  const auto head = replay.world().state.head();
  json::object result = {
      {"seq", head.seq()}, {"time", time_text(head.time_ms(), true)}, {"items", objects_of(replay.world())}};
  if (arguments.verify) {
    result["verified"] = !replay.failure();
    result["decisions"] = replay.decisions();
    auto& others = result["otherVersions"].emplace_array();
    for (const auto& found : replay.others()) others.push_back(disagreement_view(found));
  }
  if (replay.failure()) result["failure"] = disagreement_view(*replay.failure());
  print_data(result, arguments.output);
}

void print_text(const Replay& replay, const Arguments& arguments) {
  const auto head = replay.world().state.head();
  if (replay.other_count() > 0) {
    print_line(fmt::format("This version would have made {} of other versions differently:",
                           count_of(replay.other_count(), "decision")));
    for (const auto& found : replay.others()) print_disagreement(found);
  }
  if (replay.failure()) {
    print_line("The replay differs from the journal.", Colour::kRed);
    print_disagreement(*replay.failure());
  } else if (arguments.verify) {
    print_line(fmt::format("Verified: {} folded, {} made again, and {}.", count_of(replay.events(), "event"),
                           count_of(replay.decisions(), "decision"),
                           replay.other_count() > 0 ? "none of this version's differs" : "none differs"),
               Colour::kGreen);
  } else {
    print_line(fmt::format("The state after event {}, at {}:", head.seq(), time_text(head.time_ms(), true)));
    print_state(replay.world());
  }
}

// It is never freed: that takes a third as long as all the rest, and the process is about to end.
Replay& lasting_replay(const Tables& stored, bool verify, std::set<std::string> subjects = {}) {
  // To parse an object again costs more than to fold an event into it. This many take about 500 MiB.
  constexpr std::size_t kMostParsed = 128'000;
  static Replay* volatile last = nullptr;
  last = new Replay(stored, verify, std::move(subjects), kMostParsed);
  return *last;
}

int replay_events(Replay& replay, const std::function<void(const Journal::VisitEvent&)>& events, const Until& until,
                  const Arguments& arguments) {
  const auto is_within = [&](const auto& point) {
    return std::cmp_less_equal(point.seq(), until.seq) && point.time_ms() <= until.time_ms;
  };
  if (const auto checkpoint = replay.world().state.head(); checkpoint.seq() != 0 && !is_within(checkpoint)) {
    return fail(fmt::format("retention has dropped the events up to {}, at {}; --until cannot be earlier",
                            checkpoint.seq(), time_text(checkpoint.time_ms(), true)));
  }
  bool is_whole = true;
  events([&](const pb::Event& event) { return (is_whole = is_within(event)) && replay.add(event); });
  replay.finish(is_whole && arguments.verify, arguments.export_file.empty());
  arguments.output.empty() ? print_text(replay, arguments) : print_json(replay, arguments);
  return replay.failure() ? kFailure : kSuccess;
}

}  // namespace

int run_replay(const Arguments& arguments) {
  const auto until = parse_until(arguments.until);
  if (!until) {
    fail("--until takes an event's number, or a time such as 2030-01-31T12:00:00Z");
    return kMisuse;
  }
  if (!arguments.export_file.empty()) {
    const auto file = load_export(arguments.export_file);
    if (!file) return fail(file.error());
    const auto events = [&](const Journal::VisitEvent& visit) {
      std::ignore = std::ranges::all_of((*file)->events, visit);
    };
    return replay_events(lasting_replay((*file)->tables, arguments.verify, (*file)->subjects), events, *until,
                         arguments);
  }
  const auto journal = Journal::open_read_only(arguments.data_dir);
  if (!journal) return fail(journal.error());
  const StoredTables stored(**journal);
  const auto events = [&](const Journal::VisitEvent& visit) { (*journal)->events(visit); };
  return replay_events(lasting_replay(stored, arguments.verify), events, *until, arguments);
}

}  // namespace kedge
