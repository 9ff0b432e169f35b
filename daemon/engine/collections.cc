#include "daemon/engine/collections.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "reconcilers/core/fault.h"
#include "reconcilers/core/fold.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// A page that keeps failing is tried for one resync interval, but within these bounds.
constexpr std::int64_t kLeastPatienceMs = 1'000;
constexpr std::int64_t kMostPatienceMs = 60'000;
// For how many intervals the members are read one by one, after a listing that was refused or saved no calls.
constexpr std::int64_t kIntervalsBarred = 10;
// A list that leaves out a field looks unchanged when someone sets it. So each member is read again after about this
// many.
constexpr std::int64_t kIntervalsTrusted = 256;

// The order of an object's keys and the spaces between them do not count.
std::pair<std::uint64_t, std::uint64_t> digest_of_item(const json::value& item) {
  std::array<std::uint64_t, 2> halves{};
  const auto bytes = digest(canonical(item));
  std::memcpy(halves.data(), bytes.data(), std::min(bytes.size(), sizeof halves));
  return {halves[0], halves[1]};
}

}  // namespace

std::string Collections::Source::id() const {
  return fmt::format("{} {} {} {} {}", url, kind->name(), space, credentials, interval_ms);
}

bool Collections::join(const State& state, const std::string& key, const Source& source, const Entry& entry,
                       std::int64_t now_ms) {
  auto id = source.id();
  if (const auto known = members_.find(key); known != members_.end()) {
    auto& member = known->second;
    // By its own clock it may be long overdue, since it does not know of the listings that have confirmed it.
    if (member.collection->id == id && member.seq == entry.seq && member.name == entry.name)
      return member.collection->is_listed() || (entry.is_due && await(key, now_ms));
    leave(key);
  }
  auto& collection = collections_[id];
  if (collection.members.contains(entry.name)) return false;
  if (collection.id.empty()) collection = {.source = source, .id = std::move(id)};
  auto& joined = *members_.try_emplace(key, Member{&collection, entry.name, entry.seq}).first;
  auto& member = joined.second;
  member.digest = digest_of_item(parse_json(state.body(entry.body)).value_or(json::value()));
  member.trusted_until_ms = entry.read_ms + kIntervalsTrusted * jittered(source.interval_ms, key);
  member.round = collection.rounds;
  collection.members.emplace(member.name, &joined);
  if (entry.is_due) begin_waiting(member, now_ms);
  schedule(collection);
  return entry.is_due || collection.is_listed();
}

void Collections::leave(const std::string& key) {
  const auto member = members_.find(key);
  if (member == members_.end()) return;
  auto& collection = *member->second.collection;
  remove(*member);
  schedule(collection);
}

bool Collections::await(const std::string& key, std::int64_t now_ms) {
  const auto member = members_.find(key);
  if (member == members_.end()) return false;
  begin_waiting(member->second, now_ms);
  schedule(*member->second.collection);
  return true;
}

Collections::Work Collections::advance(std::int64_t due_ms, std::int64_t now_ms) {
  Work work;
  while (wake_ms() <= due_ms) {
    auto& collection = collections_.at(std::string(agenda_.begin()->second));
    take_up(collection, now_ms, work);
    schedule(collection);
  }
  return work;
}

void Collections::take_up(Collection& collection, std::int64_t now_ms, Work& work) {
  if (collection.round) {
    collection.round->retry_ms = kNever;
    return work.to_list.push_back(collection.id);
  }
  if (collection.barred_until_ms <= now_ms) collection.barred_until_ms = 0;
  if (collection.members.empty()) {
    collection.was_vain = false;
    return;
  }
  const bool is_time = collection.next_round_ms <= now_ms;
  // A round that is not yet due must save calls for those alone that cannot wait for it.
  const auto served = is_time || !collection.is_listed() ? collection.members.size() : collection.waiting.size();
  if (served >= least_listed_ && served > collection.last_pages && collection.barred_until_ms == 0) {
    collection.round = Round{};
    work.to_list.push_back(collection.id);
  } else if (is_time) {
    give_up(collection, 1, now_ms, work);
  } else {
    while (!collection.waiting.empty()) {
      auto& member = *collection.members.at(*collection.waiting.begin());
      work.to_read.push_back(member.first);
      remove(member);
    }
  }
}

const Collections::Source* Collections::source(const std::string& id) const {
  const auto found = collections_.find(id);
  return found == collections_.end() ? nullptr : &found->second.source;
}

// An object leaves before it writes, and joins again only after a read. So a round, which judges only those that were
// members when its first page left, never judges a resource by what it was before one of our writes.
std::optional<std::string> Collections::send_page(const std::string& id) {
  auto& collection = collections_.at(id);
  if (collection.members.empty()) {
    collection.round.reset();
    schedule(collection);
    return std::nullopt;
  }
  auto& round = *collection.round;
  if (!std::exchange(round.has_begun, true)) {
    ++collection.rounds;
    round.unjudged = collection.members.size();
  }
  return round.token.empty() ? collection.source.url : with_query(collection.source.url, "pageToken", round.token);
}

Collections::Work Collections::take_page(const std::string& id, const State& bodies, const pb::Reply& answer,
                                         std::int64_t now_ms, pb::Listed& event) {
  Work work;
  auto& collection = collections_.at(id);
  auto& round = *collection.round;
  const auto& source = collection.source;
  event.set_url(source.url);
  event.set_page(round.pages + 1);
  event.set_status(answer.status());

  const auto page = is_success(answer) ? parse_object(bodies.body(answer.body())) : std::nullopt;
  if (page && !page->contains("error")) {
    ++round.pages;
    round.failures = 0;
    round.token = text_at(*page, "nextPageToken");
    const auto& items = array_of(find(*page, source.kind->api().list().items()));
    judge(collection, items, now_ms, work);
    if (round.token.empty() || round.unjudged == 0) {
      end_round(collection, now_ms, work, event);
    } else if (round.pages + 1 >= collection.members.size()) {
      event.set_given_up("it takes as many calls as to read each");
      give_up(collection, kIntervalsBarred, now_ms, work);
    } else {
      work.to_list.push_back(id);
    }
    event.set_items(items.size());
    event.set_unchanged(work.unchanged.size());
    event.set_to_read(work.to_read.size());
  } else {
    const auto fault = fault_of(bodies, answer);
    event.set_error(fault.message);
    if (round.failures == 0) round.failing_since_ms = now_ms;
    const bool may_pass = fault.sort == Fault::Sort::kTransient || fault.sort == Fault::Sort::kToken;
    round.retry_ms = now_ms + fault.backoff_ms(round.failures++, fmt::format("{}{}", id, now_ms));
    const auto patience_ms = std::clamp(source.interval_ms, kLeastPatienceMs, kMostPatienceMs);
    if (!may_pass || round.retry_ms > round.failing_since_ms + patience_ms) {
      event.set_given_up(may_pass ? "it keeps failing" : "it is refused");
      const bool is_first = !std::exchange(collection.has_failed, true);
      give_up(collection, may_pass && is_first ? 1 : kIntervalsBarred, now_ms, work);
    }
  }
  schedule(collection);
  return work;
}

void Collections::judge(Collection& collection, const json::array& items, std::int64_t now_ms, Work& work) {
  auto& round = *collection.round;
  for (const auto& item : items) {
    const auto name = text_in(&item, "name");
    const auto known = collection.members.find(std::string_view(name).substr(name.rfind('/') + 1));
    if (known == collection.members.end() || !collection.is_to_judge(known->second->second)) continue;
    auto& [key, judged] = *known->second;
    if (judged.seq == 0) {
      work.found.emplace_back(key, to_text(item));
      remove(*known->second);
      continue;
    }
    const bool matches = judged.digest == digest_of_item(item);
    ++(matches ? round.matched : round.differing);
    if (matches && now_ms < judged.trusted_until_ms) {
      judged.round = collection.rounds;
      --round.unjudged;
      collection.waiting.erase(judged.name);
      work.unchanged.push_back(key);
    } else {
      work.to_read.push_back(key);
      remove(*known->second);
    }
  }
}

void Collections::end_round(Collection& collection, std::int64_t now_ms, Work& work, pb::Listed& event) {
  const auto round = *collection.round;
  if (round.unjudged != 0)
    expel(collection, [&](const Member& member) { return collection.is_to_judge(member); }, work.to_read);
  collection.last_pages = round.pages;
  collection.has_failed = false;
  collection.round.reset();
  const auto interval_ms = collection.source.interval_ms;
  if (interval_ms == 0) return;
  const bool is_vain = round.matched <= round.pages && round.differing + round.unjudged >= least_listed_;
  // One such round may only mean that all its members have changed. By the next, they have been read again.
  if (std::exchange(collection.was_vain, is_vain) && is_vain) {
    event.set_given_up("it shows hardly any as they were last read");
    return give_up(collection, kIntervalsBarred, now_ms, work);
  }
  collection.next_round_ms = now_ms + 1 + jittered(interval_ms, fmt::format("{}{}", collection.id, now_ms));
}

void Collections::give_up(Collection& collection, std::int64_t intervals, std::int64_t now_ms, Work& work) {
  expel(collection, [](const Member&) { return true; }, work.released);
  collection.round.reset();
  collection.next_round_ms = kNever;
  collection.last_pages = 0;
  const auto interval_ms = collection.source.interval_ms;
  collection.barred_until_ms = interval_ms == 0 ? kNever : now_ms + intervals * interval_ms;
}

template <class Test>
void Collections::expel(Collection& collection, Test test, std::vector<std::string>& keys) {
  for (auto next = collection.members.begin(); next != collection.members.end();) {
    auto& member = *(next++)->second;
    if (!test(member.second)) continue;
    keys.push_back(member.first);
    remove(member);
  }
}

void Collections::remove(Members::value_type& member) {
  auto& collection = *member.second.collection;
  if (collection.is_to_judge(member.second)) --collection.round->unjudged;
  collection.waiting.erase(member.second.name);
  collection.members.erase(member.second.name);
  members_.erase(members_.find(member.first));
}

void Collections::begin_waiting(const Member& member, std::int64_t now_ms) {
  auto& collection = *member.collection;
  if (collection.waiting.empty()) collection.waiting_since_ms = now_ms;
  collection.waiting.insert(member.name);
}

void Collections::schedule(Collection& collection) {
  // After a vain round all may have left to be read, and it must be remembered until they are back.
  const bool expects_round = !collection.members.empty() || (collection.was_vain && collection.is_listed());
  const auto due_ms = collection.round              ? collection.round->retry_ms
                      : !collection.waiting.empty() ? std::min(collection.waiting_since_ms, collection.next_round_ms)
                      : expects_round               ? collection.next_round_ms
                                                    : collection.barred_until_ms;
  if (due_ms != collection.due_ms) {
    agenda_.erase({collection.due_ms, collection.id});
    collection.due_ms = due_ms;
    if (due_ms != kNever && due_ms != 0) agenda_.emplace(due_ms, collection.id);
  }
  if (due_ms == 0) collections_.erase(collections_.find(collection.id));
}

}  // namespace kedge
