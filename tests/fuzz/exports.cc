// A journal's export, as `replay --verify` and `history` read it.
#include <re2/re2.h>

#include <algorithm>

#include "daemon/engine/export.h"
#include "daemon/engine/history.h"
#include "daemon/engine/replay.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/text.h"
#include "tests/fuzz/target.h"

namespace kedge {
namespace {

// Gives each body its right hash, wherever it is named, and each event none. Otherwise no changed manifest, answer or
// event would get past the reader.
std::string with_right_hashes(std::string_view input) {
  static const RE2 kChain(R"(,"chain":"[^"]*")");
  std::string text(input);
  RE2::GlobalReplace(&text, kChain, "");
  for (const auto& line : split(input, '\n')) {
    if (!line.starts_with(R"({"body":)")) continue;
    const auto body = parse_object(line).value_or(json::object());
    const auto given = text_at(body, "body");
    const auto right = to_base64(State().put_body(text_at(body, "text")));
    if (given.size() == right.size()) RE2::GlobalReplace(&text, RE2::QuoteMeta(given), right);
  }
  return text;
}

}  // namespace

void fuzz(std::string_view input) {
  const auto file = read_export(with_right_hashes(input));
  if (!file) return;
  const auto& events = (*file)->events;
  Replay replay((*file)->tables, true, (*file)->subjects);
  std::ignore = std::ranges::all_of(events, [&](const pb::Event& event) { return replay.add(event); });
  const auto world = replay.world();
  world.state.objects("", [&](const pb::ObjectState& state) {
    if (!state.manifest().empty()) object_view(load_object(world, state));
  });
  if (events.empty()) return;
  const auto events_of = [&](std::string_view key, const Journal::VisitEvent& visit) {
    std::ignore =
        std::ranges::all_of(events, [&](const pb::Event& event) { return event.key() != key || visit(event); });
  };
  history_of({(*file)->tables, world.catalog, world.settings}, Key::parse(events.back().key()), events_of);
}

}  // namespace kedge
