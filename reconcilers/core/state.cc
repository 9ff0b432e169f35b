#include "reconcilers/core/state.h"

#include <cstring>
#include <set>
#include <stdexcept>

#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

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

}  // namespace

std::optional<std::string> State::get(pb::Table table, std::string_view key) const {
  if (table == pb::OBJECTS && ahead_ != 0) {
    if (const auto found = parsed_.find(key); found != parsed_.end()) update_row(found->first, found->second);
  }
  return row(table, key);
}

std::optional<std::string> State::row(pb::Table table, std::string_view key) const {
  const auto& rows = tables_.at(table);
  if (const auto found = rows.find(key); found != rows.end()) return found->second.value;
  if (!below_) return std::nullopt;
  if (!recent_) return below_->get(table, key);
  auto& recent = recent_->at(table);
  const auto* known = recent.find(key);
  return known ? *known : recent.put(std::string(key), below_->get(table, key));
}

void State::scan(pb::Table table, std::string_view prefix, const Visit& visit) const {
  if (table == pb::OBJECTS) update_rows();
  const auto& rows = tables_.at(table);
  auto ours = rows.lower_bound(prefix);
  bool going = true;
  const auto visit_ours = [&](std::optional<std::string_view> up_to) {
    for (; going && ours != rows.end() && ours->first.starts_with(prefix) && (!up_to || ours->first <= *up_to);
         ++ours) {
      if (ours->second.value) going = visit(ours->first, *ours->second.value);
    }
  };
  if (below_) {
    below_->scan(table, prefix, [&](std::string_view key, std::string_view value) {
      visit_ours(key);
      if (going && !rows.contains(key)) going = visit(key, value);
      return going;
    });
  }
  visit_ours(std::nullopt);
}

void State::put(pb::Table table, std::string key, std::optional<std::string> value) {
  if (const auto found = table == pb::OBJECTS ? parsed_.find(key) : parsed_.end(); found != parsed_.end()) {
    ahead_ -= found->second.is_ahead ? 1 : 0;
    parsed_.erase(found);
  }
  tables_.at(table).insert_or_assign(std::move(key), Row{std::move(value)});
}

void State::take_rows(pb::Commit& commit) {
  update_rows();
  for (std::size_t table = 0; table < tables_.size(); ++table) {
    for (auto& [key, row] : tables_[table]) {
      if (std::exchange(row.taken, true)) continue;
      auto* out = commit.add_rows();
      out->set_table(static_cast<pb::Table>(table));
      out->set_key(key);
      if (row.value) out->set_value(*row.value);
    }
  }
}

void State::release() {
  if (!recent_) shed();
  for (std::size_t table = 0; table < tables_.size(); ++table) {
    auto& rows = tables_[table];
    for (auto next = rows.begin(); next != rows.end();) {
      const auto place = next++;
      if (!place->second.taken) continue;
      auto row = rows.extract(place);
      if (recent_) recent_->at(table).put(std::move(row.key()), std::move(row.mapped().value));
    }
  }
}

void State::shed() const {
  update_rows();
  parsed_.clear();
  if (recent_) recent_.emplace();
}

void State::update_row(const std::string& key, Parsed& parsed) const {
  if (!std::exchange(parsed.is_ahead, false)) return;
  --ahead_;
  tables_[pb::OBJECTS].insert_or_assign(key, Row{parsed.object->SerializeAsString()});
}

void State::update_rows() const {
  for (auto next = parsed_.begin(); ahead_ != 0; ++next) update_row(next->first, next->second);
}

State::Parsed& State::keep_parsed(std::string_view key, std::shared_ptr<pb::ObjectState> object) const {
  if (parsed_.size() >= most_parsed_) {
    update_rows();
    parsed_.clear();
  }
  return parsed_.emplace(key, Parsed{std::move(object)}).first->second;
}

SharedObject State::object(std::string_view key) const {
  if (const auto found = parsed_.find(key); found != parsed_.end()) return found->second.object;
  const auto bytes = row(pb::OBJECTS, key);
  if (!bytes) return nullptr;
  auto object = std::make_shared<pb::ObjectState>();
  parse_into(*object, *bytes);
  // What lies below a fork may change.
  if (recent_ || tables_[pb::OBJECTS].contains(key)) keep_parsed(key, object);
  return object;
}

void State::objects(std::string_view key_prefix, const std::function<void(const pb::ObjectState&)>& visit) const {
  pb::ObjectState object;
  scan(pb::OBJECTS, key_prefix, [&](std::string_view key, std::string_view bytes) {
    const auto found = parsed_.find(key);
    const SharedObject known = found == parsed_.end() ? nullptr : found->second.object;
    if (!known) parse_into(object, bytes);
    visit(known ? *known : object);
    return true;
  });
}

SharedObject State::change_object(const std::string& key, const std::function<void(pb::ObjectState&)>& change) {
  const auto found = parsed_.find(key);
  auto* parsed = found == parsed_.end() ? nullptr : &found->second;
  if (!parsed) {
    auto object = std::make_shared<pb::ObjectState>();
    if (const auto bytes = row(pb::OBJECTS, key)) parse_into(*object, *bytes);
    parsed = &keep_parsed(key, std::move(object));
  } else if (parsed->object.use_count() > 1) {
    parsed->object = std::make_shared<pb::ObjectState>(*parsed->object);
  }
  ahead_ += std::exchange(parsed->is_ahead, true) ? 0 : 1;
  const auto ties = ties_of(*parsed->object);
  change(*parsed->object);
  relink(key, ties, ties_of(*parsed->object));
  return parsed->object;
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
  auto text = get(pb::BODIES, hash);
  if (!text) throw std::runtime_error("the store lacks the body " + to_hex(hash));
  return std::move(*text);
}

std::string State::put_body(std::string text) {
  if (text.empty()) return {};
  auto hash = digest(text);
  if (!get(pb::BODIES, hash)) put(pb::BODIES, hash, std::move(text));
  return hash;
}

pb::Head State::head() const { return parse<pb::Head>(get(pb::META, "head").value_or("")); }
void State::put_head(const pb::Head& head) { put(pb::META, "head", head.SerializeAsString()); }
pb::Started State::started() const { return parse<pb::Started>(get(pb::META, "started").value_or("")); }
void State::put_started(const pb::Started& started) { put(pb::META, "started", started.SerializeAsString()); }

}  // namespace kedge
