#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>
#include <vector>

// A kind file as it is written, with its order and its comments, which protobuf's own parser drops.
namespace kedge::importing {

// A key with its values, or with the entries between its braces. The file itself is one with no key.
struct Entry {
  std::string key;
  std::vector<std::string> values;  // as they are spelt
  std::vector<Entry> entries;
  bool is_message = false;
  bool is_repeated = false;  // known only to `entry_of`

  std::vector<std::string> comments;       // the lines above it
  std::string remark;                      // the comment after it, on its line
  std::vector<std::string> last_comments;  // above its closing brace

  bool operator==(const Entry&) const = default;
};

Entry entry_of(const google::protobuf::Message& message);
// For a text that protobuf's parser takes.
Entry read_entries(std::string_view text);
// In the layout of the built-in kinds.
std::string write_entries(const Entry& file);

}  // namespace kedge::importing
