#include "reconcilers/schema/import/kind_text.h"

#include <fmt/format.h>
#include <google/protobuf/text_format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "reconcilers/schema/text.h"

namespace kedge::importing {
namespace {

constexpr std::size_t kColumns = 120;

// JSON in a string reads better between single quotes.
std::string requoted(std::string value) {
  if (!value.contains("\\\"") || value.contains('\'') || value.contains("\\\\")) return value;
  std::erase(value, '\\');
  value.front() = value.back() = '\'';
  return value;
}

class EntryReader {
 public:
  explicit EntryReader(std::string_view text) : rest_(text) {}

  void body(Entry& message) {
    for (auto token = next(); !token.empty() && token != "}" && token != ">"; token = next()) {
      if (token != "," && token != ";") entry(token, message);
    }
    message.last_comments = std::exchange(comments_, {});
  }

 private:
  // "" at the end. Comments on the way are kept for the entry that they precede.
  std::string next() {
    static const RE2 kToken(R"([\s\v]*(#[^\n]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\w.+-]+|[^\s]))", RE2::Latin1);
    for (std::string token; RE2::Consume(&rest_, kToken, &token);) {
      if (!token.starts_with('#')) return token;
      comments_.push_back(trim(token));
    }
    return "";
  }

  std::string remark() {
    static const RE2 kRemark(R"([ \t,;]*(#[^\n]*))", RE2::Latin1);
    std::string text;
    RE2::Consume(&rest_, kRemark, &text);
    return trim(text);
  }

  // Strings that follow one another are one value.
  std::string value(std::string token) {
    for (auto ahead = *this; token.ends_with('"') || token.ends_with('\'') || token == "-"; *this = ahead) {
      const auto more = ahead.next();
      if (token != "-" && !more.starts_with('"') && !more.starts_with('\'')) break;
      token += " " + more;
    }
    return token;
  }

  void entry(const std::string& key, Entry& message) {
    auto token = next();
    if (token == ":") token = next();
    if (token != "[") return item(key, token, message);
    for (token = next(); !token.empty() && token != "]"; token = next()) {
      if (token != ",") item(key, token, message);
    }
    if (auto text = remark(); !text.empty())
      (message.entries.empty() ? message : message.entries.back()).comments.push_back(text);
  }

  void item(const std::string& key, const std::string& token, Entry& message) {
    const bool is_message = token == "{" || token == "<";
    auto found = is_message ? message.entries.end() : std::ranges::find(message.entries, key, &Entry::key);
    if (found == message.entries.end()) found = message.entries.insert(found, {.key = key, .is_message = is_message});
    std::ranges::move(std::exchange(comments_, {}), std::back_inserter(found->comments));
    if (is_message) {
      body(*found);
    } else {
      found->values.push_back(value(token));
    }
    if (auto text = remark(); !text.empty()) found->remark += (found->remark.empty() ? "" : " ") + text;
  }

  re2::StringPiece rest_;
  std::vector<std::string> comments_;
};

bool has_comment(const Entry& entry) { return !entry.comments.empty() || !entry.remark.empty(); }

bool is_field_list(const Entry& entry) { return entry.is_message && entry.key == "fields"; }

// Nothing if it takes lines of its own.
std::optional<std::string> on_one_line(const Entry& entry) {
  if (!entry.is_message) {
    return entry.values.size() == 1 ? fmt::format("{}: {}", entry.key, entry.values.front())
                                    : fmt::format("{}: [{}]", entry.key, fmt::join(entry.values, ", "));
  }
  if (!entry.last_comments.empty()) return std::nullopt;
  auto line = entry.key + " {";
  for (const auto& inner : entry.entries) {
    const auto part = has_comment(inner) || is_field_list(inner) ? std::nullopt : on_one_line(inner);
    if (!part) return std::nullopt;
    line += " " + *part;
  }
  return line + (entry.entries.empty() ? "}" : " }");
}

class EntryWriter {
 public:
  // The file and its `api` are read as a page, with a key to a line and a gap between parts.
  void body(const Entry& message, const std::string& indent) {
    const bool is_page = message.key.empty() || (message.key == "api" && indent.size() == 2);
    const Entry* last = nullptr;
    for (const auto& each : message.entries) {
      if (is_page && last && part_of(*last) != part_of(each)) text += '\n';
      entry(each, indent, !is_page && last && !last->is_message && last->remark.empty());
      last = &each;
    }
    for (const auto& comment : message.last_comments) text += indent + comment + '\n';
  }

  std::string text;

 private:
  static std::string part_of(const Entry& entry) {
    if (entry.key == "labels") return "spec";
    if (!entry.is_message) return "";
    const bool stands_apart = entry.key == "api" || entry.key == "fields" || entry.key == "spec" ||
                              entry.key == "status" || entry.key == "views";
    return stands_apart ? entry.key : "calls";
  }

  void add(const std::string& piece, const std::string& indent, bool may_join) {
    const auto used = text.size() - (text.size() < 2 ? 0 : text.rfind('\n', text.size() - 2) + 1);
    if (may_join && used + piece.size() <= kColumns) {
      text.back() = ' ';
    } else {
      text += indent;
    }
    text += piece + '\n';
  }

  void entry(const Entry& each, const std::string& indent, bool may_join) {
    for (const auto& comment : each.comments) text += indent + comment + '\n';
    const auto line = on_one_line(each);
    if (line && (indent.size() + line->size() <= kColumns || each.values.size() == 1)) {
      add(*line, indent, may_join && !each.is_message && each.comments.empty());
    } else if (each.is_message) {
      add(each.key + " {", indent, false);
      body(each, indent + "  ");
      add("}", indent, false);
    } else {
      add(each.key + ": [", indent, false);
      for (std::size_t i = 0; i < each.values.size(); ++i)
        add(each.values[i] + (i + 1 < each.values.size() ? "," : ""), indent + "  ", i > 0);
      add("]", indent, false);
    }
    if (!each.remark.empty()) text.insert(text.size() - 1, "  " + each.remark);
  }
};

}  // namespace

Entry entry_of(const google::protobuf::Message& message) {
  Entry result{.is_message = true};
  const auto& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    const bool is_repeated = field->is_repeated();
    if (!field->message_type()) result.entries.push_back({.key = field->name(), .is_repeated = is_repeated});
    for (int i = 0; i < (is_repeated ? reflection.FieldSize(message, field) : 1); ++i) {
      if (field->message_type()) {
        const auto& inner =
            is_repeated ? reflection.GetRepeatedMessage(message, field, i) : reflection.GetMessage(message, field);
        result.entries.push_back(entry_of(inner));
        result.entries.back().key = field->name();
      } else {
        std::string value;
        google::protobuf::TextFormat::PrintFieldValueToString(message, field, is_repeated ? i : -1, &value);
        result.entries.back().values.push_back(requoted(std::move(value)));
      }
    }
  }
  // What is short comes first, but labels stay with the spec.
  std::ranges::stable_sort(result.entries, {}, [](const Entry& entry) {
    return is_field_list(entry) ? 3 : entry.is_message || entry.key == "labels" ? 2 : entry.key == "values" ? 1 : 0;
  });
  return result;
}

Entry read_entries(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Entry file{.is_message = true};
  EntryReader(text).body(file);
  return file;
}

std::string write_entries(const Entry& file) {
  EntryWriter writer;
  writer.body(file, "");
  return std::move(writer.text);
}

}  // namespace kedge::importing
