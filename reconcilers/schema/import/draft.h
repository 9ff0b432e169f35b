#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "proto/kind.pb.h"
#include "reconcilers/schema/kind.h"

namespace kedge::importing {

// A kind as the steps of an import build it up: first its calls, then its API fields, then its manifest.
struct Draft {
  pb::Kind kind;
  // What the source says of each API field, by dotted path. It is read for facts, and never written out.
  std::map<std::string, std::string, std::less<>> prose;
  std::vector<std::string> notes;  // what a person has to look at

  pb::Api& api() { return *kind.mutable_api(); }
};

// Null if there is none.
inline pb::ApiField* field_named(ApiFields& fields, std::string_view name) {
  for (auto& field : fields) {
    if (field.name() == name) return &field;
  }
  return nullptr;
}

inline bool is_list(const pb::ApiField& field) {
  return field.shape() == pb::ApiField::LIST || field.shape() == pb::ApiField::SET;
}

inline bool is_one_text(const pb::ApiField& field) {
  return field.type() == pb::ApiField::STRING && field.shape() == pb::ApiField::SINGLE;
}

}  // namespace kedge::importing
