#pragma once

#include <string>
#include <string_view>
#include <vector>

// Names as the words that they are made of, so that two spellings of one name can be told to be one.
namespace kedge::importing {

using Words = std::vector<std::string>;

// "policies" gives "policy". Only the end of the text changes.
std::string singular(std::string_view text);
std::string capitalized(std::string_view text);
// "kms_key" gives "kmsKey".
std::string camel(std::string_view snake);

// In lower case and in the singular: "sourceIPRanges" gives source, ip and range.
Words words_of(std::string_view name);
// Those words run together.
std::string stem_of(std::string_view name);
// Without a last "Ref" or "Refs".
std::string without_ref(std::string_view name);

}  // namespace kedge::importing
