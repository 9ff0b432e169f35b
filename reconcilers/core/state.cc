#include "reconcilers/core/state.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <stdexcept>

#include "reconcilers/core/link_filter.h"
#include "reconcilers/core/recent.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::string_view kHeadRow = "head";
constexpr std::size_t kRecentBytes = std::size_t{8} << 20;  // of rows
constexpr std::size_t kParsedBodyBytes = std::size_t{4} << 20;
constexpr std::size_t kBytesPerEntry = 128;
constexpr std::size_t kParsedBytesPerByte = 4;

void parse_into(google::protobuf::MessageLite& message, std::string_view bytes) {
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw std::runtime_error("the store holds a " + message.GetTypeName() + " that cannot be read");
  }
}

template <class Message>
Message parse(std::string_view bytes) {
  Message message;
  parse_into(message, bytes);
  return message;
}

void add_link_prefix(std::string& text, Link link, std::string_view target) {
  text.append(1, static_cast<char>(link)).append(target).append(1, '\0');
}

// The prefixes of the object's links, each after its size.
std::string ties_of(const pb::ObjectState& object) {
  constexpr std::size_t kUsualBytes = 256;
  std::string ties;
  ties.reserve(kUsualBytes);
  const auto add = [&](Link link, const std::string& target) {
    const std::size_t size = target.size() + 2;
    ties.append(reinterpret_cast<const char*>(&size), sizeof size);
    add_link_prefix(ties, link, target);
  };
  for (const auto& target : object.references()) add(Link::kRefers, target);
  if (const auto& target = object.findings().target(); !target.empty()) add(Link::kRefers, target);
  for (const auto* claims : {&object.claims(), &object.findings().claims()}) {
    for (const auto& claim : *claims) add(Link::kClaims, claim);
  }
  return ties;
}

std::set<std::string_view> prefixes_in(std::string_view ties) {
  std::set<std::string_view> prefixes;
  for (std::size_t size = 0; !ties.empty(); ties.remove_prefix(sizeof size + size)) {
    std::memcpy(&size, ties.data(), sizeof size);
    prefixes.insert(ties.substr(sizeof size, size));
  }
  return prefixes;
}

using Scan = std::function<void(const Tables::Visit&)>;

// Visits the changed rows of that prefix, in order with those of `below` that they do not hide.
void scan_over(const ChangedRows& rows, std::string_view prefix, const Scan& below, const Tables::Visit& visit) {
  auto ours = rows.lower_bound(prefix);
  bool going = true;
  const auto has_more = [&] { return going && ours != rows.end() && ours->first.starts_with(prefix); };
  const auto visit_ours = [&] {
    if (ours->second) going = visit(ours->first, *ours->second);
    ++ours;
  };
  below([&](std::string_view key, std::string_view value) {
    while (has_more() && ours->first < key) visit_ours();
    if (has_more() && ours->first == key) {
      visit_ours();
    } else if (going) {
      going = visit(key, value);
    }
    return going;
  });
  while (has_more()) visit_ours();
}

}  // namespace

struct State::Kept {
  using Row = std::optional<std::string>;

  explicit Kept(std::size_t most_parsed) : objects(most_parsed) {}

  const Row& keep(pb::Table table, std::string key, Row value) {
    const auto bytes = kBytesPerEntry + key.size() + (value ? value->size() : 0);
    key.push_back(static_cast<char>(table));
    return *rows.put(std::move(key), std::move(value), bytes);
  }

  const Row* find(pb::Table table, std::string_view key) {
    return rows.find(sought.assign(key).append(1, static_cast<char>(table)));
  }

  // These are ahead of their rows.
  ByText<std::shared_ptr<pb::ObjectState>> changed;
  std::optional<pb::Head> head;
  bool has_head_changed = false;

  Recent<std::shared_ptr<pb::ObjectState>> objects;  // null for one that does not exist
  Recent<SharedBody> bodies{kParsedBodyBytes};
  Recent<Row> rows{kRecentBytes};  // Those that are stored, or known to be absent.
  Row last_read;
  std::string sought;
};

State::State(const Tables* below, std::size_t most_parsed)
    : below_(below), most_parsed_(most_parsed), kept_(std::make_unique<Kept>(most_parsed)) {}

State::~State() = default;

std::optional<std::string> State::get(pb::Table table, std::string_view key) const {
  update_row(table, key);
  return row(table, key);
}

const std::optional<std::string>* State::own_row(pb::Table table, std::string_view key) const {
  for (const auto* tables : {&open_, taken_.get()}) {
    if (!tables) continue;
    const auto& rows = tables->at(table);
    if (const auto found = rows.find(key); found != rows.end()) return &found->second;
  }
  return nullptr;
}

// It is good until the next call.
const std::optional<std::string>& State::row(pb::Table table, std::string_view key) const {
  if (const auto* own = own_row(table, key)) return *own;
  // Links are scanned, and seldom asked for one by one.
  if (!below_ || !keeps_recent_rows() || table == pb::LINKS)
    return kept_->last_read = below_ ? below_->get(table, key) : std::nullopt;
  const auto* known = kept_->find(table, key);
  return known ? *known : kept_->keep(table, std::string(key), below_->get(table, key));
}

void State::scan(pb::Table table, std::string_view prefix, const Visit& visit) const {
  if (table == pb::LINKS && links_ && prefix.contains('\0') && !links_->may_hold(prefix)) return;
  table == pb::OBJECTS ? update_rows() : update_row(table, kHeadRow);
  scan_rows(table, prefix, visit);
}

// The rows as they are, which may be behind what is parsed.
void State::scan_rows(pb::Table table, std::string_view prefix, const Visit& visit) const {
  const auto stored = [&](const Visit& each) {
    if (below_) below_->scan(table, prefix, each);
  };
  const auto taken = [&](const Visit& each) {
    taken_ ? scan_over(taken_->at(table), prefix, std::cref(stored), each) : stored(each);
  };
  scan_over(open_.at(table), prefix, std::cref(taken), visit);
}

void State::put(pb::Table table, std::string key, std::optional<std::string> value) {
  if (table == pb::OBJECTS) {
    kept_->changed.erase(key);
    kept_->objects.erase(key);
  } else if (table == pb::BODIES) {
    kept_->bodies.erase(key);
  } else if (table == pb::LINKS && links_) {
    links_->add(key);
  } else if (table == pb::META && key == kHeadRow) {
    kept_->head.reset();
    kept_->has_head_changed = false;
  }
  open_.at(table).insert_or_assign(std::move(key), std::move(value));
}

void State::put_rows(const ChangedTables& changes) {
  for (std::size_t table = 0; table < changes.size(); ++table) {
    for (const auto& [key, value] : changes[table]) put(static_cast<pb::Table>(table), key, value);
  }
}

std::shared_ptr<const ChangedTables> State::take_rows() {
  if (taken_) throw std::logic_error("rows were taken before the last ones were stored");
  update_rows();
  return taken_ = std::make_shared<ChangedTables>(std::exchange(open_, {}));
}

void State::release() {
  const auto stored = std::exchange(taken_, nullptr);
  if (!keeps_recent_rows()) return shed();
  for (std::size_t table = 0; stored && table < stored->size(); ++table) {
    for (auto& rows = stored->at(table); !rows.empty();) {
      auto row = rows.extract(rows.begin());
      if (table != pb::LINKS) kept_->keep(static_cast<pb::Table>(table), std::move(row.key()), std::move(row.mapped()));
    }
  }
}

void State::keep_recent_rows() {
  links_ = std::make_unique<LinkFilter>();
  scan(pb::LINKS, "", [&](std::string_view key, std::string_view) {
    links_->add(key);
    return true;
  });
}

void State::shed() const {
  update_rows();
  kept_ = std::make_unique<Kept>(most_parsed_);
}

void State::update_row(pb::Table table, std::string_view key) const {
  if (table == pb::META && key == kHeadRow && std::exchange(kept_->has_head_changed, false))
    open_[pb::META].insert_or_assign(std::string(key), kept_->head->SerializeAsString());
  const auto found = table == pb::OBJECTS ? kept_->changed.find(key) : kept_->changed.end();
  if (found == kept_->changed.end()) return;
  open_[pb::OBJECTS].insert_or_assign(found->first, found->second->SerializeAsString());
  kept_->objects.put(found->first, std::move(found->second), 1);
  kept_->changed.erase(found);
}

void State::update_rows() const {
  update_row(pb::META, kHeadRow);
  if (kept_->changed.empty()) return;
  for (auto& [key, object] : std::exchange(kept_->changed, {})) {
    open_[pb::OBJECTS].insert_or_assign(key, object->SerializeAsString());
    kept_->objects.put(key, std::move(object), 1);
  }
}

std::shared_ptr<pb::ObjectState> State::parse_row(std::string_view key) const {
  const auto& bytes = row(pb::OBJECTS, key);
  if (!bytes) return nullptr;
  auto object = std::make_shared<pb::ObjectState>();
  parse_into(*object, *bytes);
  return object;
}

SharedObject State::object(std::string_view key) const {
  if (const auto found = kept_->changed.find(key); found != kept_->changed.end()) return found->second;
  if (const auto* known = kept_->objects.find(key)) return *known;
  auto object = parse_row(key);
  // What lies below a fork may change.
  if (keeps_recent_rows() || !below_ || own_row(pb::OBJECTS, key)) kept_->objects.put(std::string(key), object, 1);
  return object;
}

void State::objects(std::string_view key_prefix, const std::function<void(const pb::ObjectState&)>& visit) const {
  // To bring the rows of these up to date would take longer than to visit them.
  std::vector<std::pair<std::string, SharedObject>> ahead;
  for (const auto& [key, changed] : kept_->changed) {
    if (key.starts_with(key_prefix)) ahead.emplace_back(key, changed);
  }
  std::ranges::sort(ahead);
  auto next = ahead.begin();
  pb::ObjectState object;
  scan_rows(pb::OBJECTS, key_prefix, [&](std::string_view key, std::string_view bytes) {
    for (; next != ahead.end() && next->first < key; ++next) visit(*next->second);
    if (next != ahead.end() && next->first == key) return true;
    const auto* found = kept_->objects.find(key);
    const SharedObject known = found ? *found : nullptr;
    if (!known) parse_into(object, bytes);
    visit(known ? *known : object);
    return true;
  });
  for (; next != ahead.end(); ++next) visit(*next->second);
}

SharedObject State::change_object(const std::string& key, const std::function<void(pb::ObjectState&)>& change) {
  auto found = kept_->changed.find(key);
  if (found == kept_->changed.end()) {
    if (kept_->changed.size() >= most_parsed_) update_rows();
    auto* known = kept_->objects.find(key);
    auto loaded = known ? std::move(*known) : parse_row(key);
    kept_->objects.erase(key);
    found = kept_->changed.try_emplace(key, loaded ? std::move(loaded) : std::make_shared<pb::ObjectState>()).first;
  }
  auto& object = found->second;
  if (object.use_count() > 1) object = std::make_shared<pb::ObjectState>(*object);
  const auto ties = ties_of(*object);
  change(*object);
  relink(key, ties, ties_of(*object));
  return object;
}

void State::replace_object(const pb::ObjectState* before, const pb::ObjectState* after) {
  const auto key = (after ? after : before)->key();
  relink(key, before ? ties_of(*before) : "", after ? ties_of(*after) : "");
  put(pb::OBJECTS, key, after ? std::optional(after->SerializeAsString()) : std::nullopt);
}

void State::relink(const std::string& key, std::string_view ties_before, std::string_view ties_after) {
  if (ties_before == ties_after) return;
  auto gone = prefixes_in(ties_before);
  for (const auto prefix : prefixes_in(ties_after)) {
    if (gone.erase(prefix) == 0) put(pb::LINKS, std::string(prefix) + key, "");
  }
  for (const auto prefix : gone) put(pb::LINKS, std::string(prefix) + key, std::nullopt);
}

std::vector<std::string> State::linked(Link link, std::string_view target) const {
  std::string prefix;
  add_link_prefix(prefix, link, target);
  std::vector<std::string> keys;
  scan(pb::LINKS, prefix, [&](std::string_view entry, std::string_view) {
    keys.emplace_back(entry.substr(prefix.size()));
    return true;
  });
  return keys;
}

std::string State::body(std::string_view hash) const {
  if (hash.empty()) return {};
  const auto& text = row(pb::BODIES, hash);
  if (!text) throw std::runtime_error("the store lacks the body " + to_hex(hash));
  return *text;
}

SharedBody State::parsed_body(std::string_view hash) const {
  if (const auto* known = kept_->bodies.find(hash)) return *known;
  const auto text = body(hash);
  return *kept_->bodies.put(std::string(hash), std::make_shared<const json::object>(parse_or_empty(text)),
                            kBytesPerEntry + kParsedBytesPerByte * text.size());
}

std::string State::put_body(std::string text) {
  if (text.empty()) return {};
  auto hash = digest(text);
  if (!row(pb::BODIES, hash)) put(pb::BODIES, hash, std::move(text));
  return hash;
}

void State::put_bodies(ChangedRows bodies) {
  while (!bodies.empty()) {
    auto body = bodies.extract(bodies.begin());
    put(pb::BODIES, std::move(body.key()), std::move(body.mapped()));
  }
}

pb::Head State::head() const {
  return kept_->head ? *kept_->head : parse<pb::Head>(row(pb::META, kHeadRow).value_or(""));
}

void State::put_head(const pb::Head& head) {
  kept_->head = head;
  kept_->has_head_changed = true;
}

pb::Started State::started() const { return parse<pb::Started>(get(pb::META, "started").value_or("")); }
void State::put_started(const pb::Started& started) { put(pb::META, "started", started.SerializeAsString()); }

}  // namespace kedge
