#include "reconcilers/core/restore.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/pause.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::string_view kRestoredRow = "restored";  // the last such event
constexpr std::string_view kLossRow = "secrets lost";  // the number of the last one without secrets
// No journal takes this many events in a millisecond, so a version that counts from the restore's time is a new one.
constexpr std::uint64_t kVersionsPerMs = 1'000;

pb::Event last_restore(const State& state) {
  pb::Event event;
  if (!event.ParseFromString(state.get(pb::META, kRestoredRow).value_or("")))
    throw std::runtime_error("the store holds a restore that cannot be read");
  return event;
}

pb::Pause pause_for(const pb::Event& event) {
  pb::Pause pause;
  pause.set_caller(event.restored().caller());
  pause.set_since_ms(event.time_ms());
  pause.set_reason(fmt::format("restored{} from a backup of {}; see `kedge plan` before `kedge resume`",
                               event.restored().without_secrets() ? " without secrets" : "",
                               time_text(event.restored().backup_ms())));
  return pause;
}

bool refers_to_vault(std::string_view json) { return json.contains("\"vault:"); }

// Fingerprints under the old key would make each value look changed when it is given again. Without them, one that
// cannot change is taken to be the same, and one that can is sent once.
void forget_fingerprints(const State& state, pb::ObjectState& object) {
  const auto is_secret = [](const std::string& key) { return Key::parse(key).kind == kSecretKind; };
  const bool uses_secrets =
      std::ranges::any_of(object.references(), is_secret) || refers_to_vault(state.body(object.manifest()));
  const auto forget = [&](auto& values) {
    const auto is_void = [&](const pb::Value& value) {
      return refers_to_vault(value.json()) || (uses_secrets && value.path().ends_with(" at create"));
    };
    values.erase(std::remove_if(values.begin(), values.end(), is_void), values.end());
  };
  forget(*object.mutable_findings()->mutable_values());
  if (object.has_write()) forget(*object.mutable_write()->mutable_intent()->mutable_values());
  if (!object.made_secret().empty()) object.set_made_secret(std::string(kLostSecret));
}

}  // namespace

void fold_restored(State& state, const pb::Event& event) {
  auto head = state.head();
  head.set_restored_seq(event.seq());
  state.put_head(head);
  auto kept = event;
  kept.clear_chain();
  state.put(pb::META, std::string(kRestoredRow), kept.SerializeAsString());
  if (event.restored().without_secrets()) state.put(pb::META, std::string(kLossRow), std::to_string(event.seq()));

  auto pauses = pauses_in(state);
  std::erase_if(pauses, is_of_everything);
  pauses.push_back(pause_for(event));
  put_pauses(state, std::move(pauses));

  std::vector<pb::ObjectState> objects;
  state.objects("", [&](const pb::ObjectState& object) { objects.push_back(object); });
  const auto version = resource_version_at(state, head);
  for (auto& object : objects) {
    object.set_asked_seq(event.seq());
    object.set_resumed(false);
    object.set_resource_version(version);
    if (event.restored().without_secrets()) forget_fingerprints(state, object);
    state.replace_object(&object, &object);
  }
}

bool awaits_resume_after_restore(const State& state) {
  const auto pauses = pauses_in(state);
  return state.head().restored_seq() != 0 && !pauses.empty() &&
         pauses.front().SerializeAsString() == pause_for(last_restore(state)).SerializeAsString();
}

std::uint64_t resource_version_at(const State& state, const pb::Head& head) {
  if (head.restored_seq() == 0) return head.seq();
  return static_cast<std::uint64_t>(last_restore(state).time_ms()) * kVersionsPerMs + head.seq();
}

std::string request_id_seed(const State& state, const pb::ObjectState& object) {
  if (state.head().restored_seq() == 0) return object.uid();
  const auto restore = last_restore(state);
  return fmt::format("{} {} {}", object.uid(), restore.seq(), restore.time_ms());
}

bool has_lost_secrets(const State& state, const pb::ObjectState& object) {
  const auto loss_seq = parse_integer(state.get(pb::META, kLossRow).value_or("")).value_or(0);
  return std::cmp_less(object.applied_seq(), loss_seq) && refers_to_vault(state.body(object.manifest()));
}

Obstacle lost_secret(std::string_view what, std::string_view holder_key, std::string path) {
  return {reason::kSecretLost,
          fmt::format("{} was lost in a restore without secrets; apply {} again", what, title_of(holder_key)), true,
          std::move(path)};
}

}  // namespace kedge
