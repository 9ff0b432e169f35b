#include "reconcilers/core/state.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

template <class Message>
Message parse(std::string_view bytes) {
  Message message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw std::runtime_error("the store holds a " + message.GetTypeName() + " that cannot be read");
  }
  return message;
}

std::string link_prefix(Link link, std::string_view target) {
  return static_cast<char>(link) + std::string(target) + '\0';
}

std::set<std::string> links_of(const pb::ObjectState* object) {
  std::set<std::string> links;
  if (!object) return links;
  for (const auto& target : object->references()) links.insert(link_prefix(Link::kRefers, target) + object->key());
  if (const auto& target = object->findings().target(); !target.empty())
    links.insert(link_prefix(Link::kRefers, target) + object->key());
  for (const auto* claims : {&object->claims(), &object->findings().claims()}) {
    for (const auto& claim : *claims) links.insert(link_prefix(Link::kClaims, claim) + object->key());
  }
  return links;
}

bool have_same_links(const pb::ObjectState& a, const pb::ObjectState& b) {
  return std::ranges::equal(a.references(), b.references()) && std::ranges::equal(a.claims(), b.claims()) &&
         std::ranges::equal(a.findings().claims(), b.findings().claims()) &&
         a.findings().target() == b.findings().target();
}

}  // namespace

std::optional<std::string> State::get(pb::Table table, std::string_view key) const {
  const auto& rows = tables_.at(table);
  if (const auto found = rows.find(key); found != rows.end()) return found->second.value;
  if (!below_) return std::nullopt;
  if (!recent_) return below_->get(table, key);
  auto& recent = recent_->at(table);
  const auto* known = recent.find(key);
  return known ? *known : recent.put(std::string(key), below_->get(table, key));
}

void State::scan(pb::Table table, std::string_view prefix, const Visit& visit) const {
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
  tables_.at(table).insert_or_assign(std::move(key), Row{std::move(value)});
}

void State::take_rows(pb::Commit& commit) {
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

std::optional<pb::ObjectState> State::object(std::string_view key) const {
  const auto bytes = get(pb::OBJECTS, key);
  if (!bytes) return std::nullopt;
  return parse<pb::ObjectState>(*bytes);
}

void State::objects(std::string_view key_prefix, const std::function<void(const pb::ObjectState&)>& visit) const {
  scan(pb::OBJECTS, key_prefix, [&](std::string_view, std::string_view bytes) {
    visit(parse<pb::ObjectState>(bytes));
    return true;
  });
}

void State::replace_object(const pb::ObjectState* before, const pb::ObjectState* after) {
  if (!before || !after || !have_same_links(*before, *after)) {
    auto gone = links_of(before);
    for (const auto& link : links_of(after)) {
      if (gone.erase(link) == 0) put(pb::LINKS, link, "");
    }
    for (const auto& link : gone) put(pb::LINKS, link, std::nullopt);
  }
  if (after) {
    put(pb::OBJECTS, after->key(), after->SerializeAsString());
  } else if (before) {
    put(pb::OBJECTS, before->key(), std::nullopt);
  }
}

std::vector<std::string> State::linked(Link link, std::string_view target) const {
  const auto prefix = link_prefix(link, target);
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
