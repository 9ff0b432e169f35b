#pragma once

#include "reconcilers/core/state.h"
#include "store/journal.h"

namespace kedge {

// The journal's tables, for a State to stand on.
class StoredTables : public Tables {
 public:
  explicit StoredTables(const Journal& journal) : journal_(journal) {}

  std::optional<std::string> get(pb::Table table, std::string_view key) const override {
    return journal_.get(table, key);
  }
  void scan(pb::Table table, std::string_view prefix, const Visit& visit) const override {
    journal_.scan(table, prefix, visit);
  }

 private:
  const Journal& journal_;
};

}  // namespace kedge
