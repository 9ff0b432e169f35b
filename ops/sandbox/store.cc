#include "ops/sandbox/store.h"

#include <boost/json/value.hpp>

namespace kedge::sandbox {

const Table::Resource* Table::find(std::string_view name, View view) const {
  const auto row = rows_.find(name);
  return row == rows_.end() ? nullptr : shown(row->second, view);
}

void Table::scan(std::string_view prefix, std::string_view after, View view, const Visitor& visit) const {
  auto row = after < prefix ? rows_.lower_bound(prefix) : rows_.upper_bound(after);
  for (; row != rows_.end() && row->first.starts_with(prefix); ++row) {
    const Resource* resource = shown(row->second, view);
    if (resource != nullptr && !visit(row->first, *resource)) return;
  }
}

std::vector<std::string> Table::names(std::string_view prefix) const {
  std::vector<std::string> found;
  scan(prefix, "", View::kCurrent, [&](const std::string& name, const Resource&) {
    found.push_back(name);
    return true;
  });
  return found;
}

std::vector<std::string> Table::holders(const std::string& key) const {
  std::vector<std::string> names;
  for (auto entry = index_.lower_bound({key, ""}); entry != index_.end() && entry->first == key; ++entry) {
    names.push_back(entry->second);
  }
  return names;
}

void Table::write(const std::string& name, std::optional<Resource> resource) {
  if (moment_->writes == Moment::Writes::kDiscarded) {
    const Resource* current = find(name);
    if (current == nullptr ? resource.has_value() : resource != *current) moment_->changed = true;
    return;
  }
  forget_formers();
  Row& row = rows_[name];
  if (moment_->writes == Moment::Writes::kImmediate) row.formers.clear();
  if (row.current != resource) {
    moment_->changed = true;
    for (const std::string& key : keys_of(name, row)) index_.erase({key, name});
    if (moment_->writes == Moment::Writes::kLag && moment_->stale_ms > 0) {
      row.formers.push_back({moment_->now_ms, std::move(row.current)});
      lagging_.emplace_back(moment_->now_ms, name);
    }
    row.current = std::move(resource);
    for (const std::string& key : keys_of(name, row)) index_.emplace(key, name);
    const auto cause = moment_->writes == Moment::Writes::kImmediate ? Change::Cause::kHand : moment_->cause;
    if (*watcher_) (*watcher_)({host_, name, shown(row, View::kCurrent), cause, moment_->now_ms});
  }
  if (!row.current && row.formers.empty()) rows_.erase(name);
}

bool Table::lags(std::int64_t written_ms) const { return moment_->now_ms - written_ms < moment_->stale_ms; }

const Table::Resource* Table::shown(const Row& row, View view) const {
  if (view == View::kLagging) {
    for (const Former& former : row.formers) {
      if (!lags(former.replaced_ms)) continue;
      moment_->lagged = true;
      return former.resource ? &*former.resource : nullptr;
    }
  }
  return row.current ? &*row.current : nullptr;
}

std::vector<std::string> Table::keys_of(const std::string& name, const Row& row) const {
  return indexer_ && row.current ? indexer_(name, *row.current) : std::vector<std::string>();
}

void Table::forget_formers() {
  for (; !lagging_.empty() && !lags(lagging_.front().first); lagging_.pop_front()) {
    const auto row = rows_.find(lagging_.front().second);
    if (row == rows_.end()) continue;
    std::erase_if(row->second.formers, [this](const Former& former) { return !lags(former.replaced_ms); });
    if (!row->second.current && row->second.formers.empty()) rows_.erase(row);
  }
}

Table& Store::table(std::string_view type) {
  const auto found = tables_.find(type);
  return found != tables_.end() ? found->second : tables_.emplace(type, Table(type, moment_, watcher)).first->second;
}

}  // namespace kedge::sandbox
