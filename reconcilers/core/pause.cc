#include "reconcilers/core/pause.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/pass.h"
#include "reconcilers/core/status.h"

namespace kedge {
namespace {

constexpr std::string_view kPausesRow = "pauses";

std::int64_t end_of(const pb::Pause& pause) { return pause.until_ms() == 0 ? kNever : pause.until_ms(); }

// A write that failed, or was held back, leaves nothing to be made good.
std::vector<std::string> owed_by(const Pass& pass) {
  std::vector<std::string> owed;
  for (const auto& obligation : pass.context.obligations) {
    if (pass.last.result != Outcome::Result::kFailed ||
        std::ranges::count(pass.last_intent().obliges(), obligation) == 0)
      owed.push_back(obligation);
  }
  return owed;
}

}  // namespace

std::vector<pb::Pause> pauses_in(const State& state) {
  const auto bytes = state.get(pb::META, kPausesRow);
  if (!bytes) return {};
  pb::Pauses row;
  if (!row.ParseFromString(*bytes)) throw std::runtime_error("the store holds pauses that cannot be read");
  return {row.pauses().begin(), row.pauses().end()};
}

void put_pauses(State& state, std::vector<pb::Pause> pauses) {
  std::ranges::sort(pauses, {}, [](const pb::Pause& pause) { return std::tie(pause.object(), pause.namespace_()); });
  pb::Pauses row;
  row.mutable_pauses()->Assign(pauses.begin(), pauses.end());
  state.put(pb::META, std::string(kPausesRow), pauses.empty() ? std::nullopt : std::optional(row.SerializeAsString()));
}

bool applies_to(const pb::Pause& pause, std::string_view key) {
  if (!pause.object().empty()) return pause.object() == key;
  const auto parsed = Key::parse(key);
  if (is_local_kind(parsed.kind) || parsed.kind == kPolicyKind) return false;
  return pause.namespace_().empty() || pause.namespace_() == parsed.space;
}

bool have_same_scope(const pb::Pause& a, const pb::Pause& b) {
  return a.object() == b.object() && a.namespace_() == b.namespace_();
}

std::optional<pb::Pause> pause_on(const State& state, std::string_view key) {
  std::optional<pb::Pause> last;
  for (auto& pause : pauses_in(state)) {
    if (applies_to(pause, key) && (!last || end_of(pause) >= end_of(*last))) last = std::move(pause);
  }
  return last;
}

std::vector<pb::ObjectState> objects_under(const State& state, const pb::Pause& pause) {
  std::vector<pb::ObjectState> objects;
  state.objects(pause.object(), [&](const pb::ObjectState& object) {
    if (applies_to(pause, object.key())) objects.push_back(object);
  });
  return objects;
}

std::string scope_text(const pb::Pause& pause) {
  if (is_of_everything(pause)) return "everything";
  return pause.object().empty() ? "the namespace " + pause.namespace_() : title_of(pause.object());
}

std::string pause_text(const pb::Pause& pause) {
  return fmt::format("{} paused {} until {}{}", pause.caller(), scope_text(pause),
                     pause.until_ms() == 0 ? "it is resumed" : time_text(pause.until_ms()),
                     pause.reason().empty() ? "" : ": " + to_text(json::value(pause.reason())));
}

std::string unpause_text(const pb::Pause& end) {
  return end.caller().empty() ? fmt::format("the pause of {} ended, since its time was up", scope_text(end))
                              : fmt::format("{} resumed {}", end.caller(), scope_text(end));
}

bool holds_still(Pass& pass) {
  const auto pause = pause_on(pass.world.state, pass.object.state.key());
  if (!pause) return false;
  auto message = pause_text(*pause);
  const auto owed = owed_by(pass);
  if (pass.follow_write()) {
    message += ". A write that was sent before is still under way";
  } else {
    pass.then(Wait{});
  }
  if (!owed.empty()) message += fmt::format(". Left undone until then: {}", fmt::join(owed, ", "));
  if (is_deleting(pass.object.state)) message += ". Its deletion waits";
  pass.report(reason::kPaused, std::move(message), !owed.empty() || is_deleting(pass.object.state));
  return true;
}

}  // namespace kedge
