#pragma once

#include <span>
#include <string_view>

namespace kedge {

// A kind file of this folder, compiled in as text. Its names are at hand without parsing it.
struct BuiltinKind {
  std::string_view kind;
  std::string_view plural;
  std::string_view short_names;  // as the file has them, each in quotes
  std::string_view text;         // a pb::Kind in protobuf's text format
};

std::span<const BuiltinKind> builtin_kinds();

// Changes whenever one of the files does.
std::string_view builtin_kinds_hash();

}  // namespace kedge
