#include "reconcilers/schema/import/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reconcilers/schema/text.h"

namespace kedge::importing {
namespace {

constexpr std::string_view kRecordHeading =
    "# What the import made, in digests, by which the next one tells your changes from its own. Leave these lines be.";
constexpr std::string_view kRecordLine = "#= ";
constexpr std::size_t kMarkBytes = 4;
constexpr std::size_t kBytesPerLine = 21 * kMarkBytes;

using Marks = std::set<std::string>;

std::string mark_of(const std::string& text) { return digest(text).substr(0, kMarkBytes); }

std::string unquoted(const std::string& value) {
  return value.starts_with('"') || value.starts_with('\'') ? value.substr(1, value.size() - 2) : value;
}

// What tells an entry from its siblings: "labels", or "fields[state]".
std::string label_of(const Entry& entry) {
  const bool goes_by_path = entry.key == "update" || entry.key == "fill";
  const auto name = std::ranges::find(entry.entries, goes_by_path ? "path" : "name", &Entry::key);
  if (name == entry.entries.end() || name->values.empty() || entry.key == "api") return entry.key;
  return fmt::format("{}[{}]", entry.key, unquoted(name->values.front()));
}

std::string place_in(const std::string& outer, const Entry& entry) {
  return (outer.empty() ? "" : outer + ".") + label_of(entry);
}

// A flag is only ever written as true, so its place says it all.
std::string value_mark(const std::string& place, const std::string& value) {
  return mark_of(value == "true" ? place : place + "=" + unquoted(value));
}

// The name of an entry is a part of its place.
bool is_label(const std::string& outer, const Entry& entry) { return entry.key == "name" && outer.ends_with(']'); }

void add_marks(const Entry& message, const std::string& outer, Marks& marks) {
  for (const auto& entry : message.entries) {
    if (is_label(outer, entry)) continue;
    const auto place = place_in(outer, entry);
    marks.insert(mark_of(place));
    for (const auto& value : entry.values) marks.insert(value_mark(place, value));
    add_marks(entry, place, marks);
  }
}

std::string record_of(const Entry& made) {
  Marks marks;
  add_marks(made, "", marks);
  const auto bytes = fmt::to_string(fmt::join(marks, ""));
  auto text = fmt::format("\n{}\n", kRecordHeading);
  for (std::size_t at = 0; at < bytes.size(); at += kBytesPerLine)
    text += fmt::format("{}{}\n", kRecordLine, to_base64(bytes.substr(at, kBytesPerLine)));
  return text;
}

struct Recorded {
  std::string text;  // without the record
  Marks marks;
};

std::expected<Recorded, std::string> take_record(std::string_view existing) {
  Recorded file;
  int number = 0;
  for (const auto& line : split(existing, '\n')) {
    ++number;
    const auto bare = trim(line);
    if (!bare.starts_with(kRecordLine)) {
      if (bare != kRecordHeading) file.text += line + '\n';
      continue;
    }
    const auto bytes = from_base64(bare.substr(kRecordLine.size()));
    if (!bytes || bytes->size() % kMarkBytes != 0)
      return std::unexpected(fmt::format("{}: the record of the last import is damaged; restore this line", number));
    for (std::size_t at = 0; at < bytes->size(); at += kMarkBytes) file.marks.insert(bytes->substr(at, kMarkBytes));
  }
  if (file.marks.empty()) {
    return std::unexpected(
        "1: it has no record of an import, so your changes cannot be told apart; move it away, or import elsewhere");
  }
  file.text.erase(file.text.find_last_not_of("\r\n") + 1);
  file.text += '\n';
  return file;
}

class Merge {
 public:
  Merge(const Marks& last, std::vector<std::string>& notes) : last_(last), notes_(notes) {}

  void message(Entry& kept, const Entry& made, const std::string& outer) {
    std::set<std::string> labels;
    for (const auto& entry : made.entries) labels.insert(label_of(entry));
    std::erase_if(kept.entries, [&](Entry& entry) { return !labels.contains(label_of(entry)) && drop(entry, outer); });
    // What is new goes after the entry that precedes it in the import.
    auto at = kept.entries.begin();
    for (const auto& entry : made.entries) {
      const auto place = place_in(outer, entry);
      if (const auto twin = std::ranges::find(kept.entries, label_of(entry), label_of); twin != kept.entries.end()) {
        if (!is_label(outer, entry)) both(*twin, entry, place);
        at = twin + 1;
      } else if (!last_.contains(mark_of(place))) {
        at = kept.entries.insert(at, entry) + 1;
      }
    }
  }

 private:
  bool was_made(const std::string& place, const std::string& value) const {
    return last_.contains(value_mark(place, value));
  }

  bool is_untouched(const Entry& entry, const std::string& outer) const {
    const auto place = place_in(outer, entry);
    return is_label(outer, entry) ||
           (last_.contains(mark_of(place)) &&
            std::ranges::all_of(entry.values, [&](const auto& value) { return was_made(place, value); }) &&
            std::ranges::all_of(entry.entries, [&](const auto& inner) { return is_untouched(inner, place); }));
  }

  // For an entry that this import does not make.
  bool drop(const Entry& entry, const std::string& outer) {
    if (is_untouched(entry, outer)) return true;
    if (const auto place = place_in(outer, entry); last_.contains(mark_of(place)))
      notes_.push_back(place + ": the import no longer makes it, but you changed it, so it stays");
    return false;
  }

  void both(Entry& kept, const Entry& made, const std::string& place) {
    if (made.is_message) return message(kept, made, place);
    const auto holds = [](const Entry& entry, const std::string& value) {
      return std::ranges::count(entry.values, unquoted(value), unquoted) > 0;
    };
    if (made.is_repeated) {
      std::erase_if(kept.values, [&](const auto& value) { return was_made(place, value) && !holds(made, value); });
      for (const auto& value : made.values) {
        if (!was_made(place, value) && !holds(kept, value)) kept.values.push_back(value);
      }
    } else if (holds(kept, made.values.front()) || was_made(place, made.values.front())) {
      return;
    } else if (was_made(place, kept.values.front())) {
      kept.values = made.values;
    } else {
      notes_.push_back(fmt::format("{}: the import now makes it {}, but your {} stays", place, made.values.front(),
                                   kept.values.front()));
    }
  }

  const Marks& last_;
  std::vector<std::string>& notes_;
};

}  // namespace

std::string with_record(const Entry& made) { return write_entries(made) + record_of(made); }

std::expected<std::string, std::string> merged(std::string_view existing, const Entry& made,
                                               std::vector<std::string>& notes) {
  const auto file = take_record(existing);
  if (!file) return std::unexpected(file.error());
  Marks marks;
  add_marks(made, "", marks);
  if (marks == file->marks) return std::string(existing);
  auto kept = read_entries(file->text);
  Merge(file->marks, notes).message(kept, made, "");
  return write_entries(kept) + record_of(made);
}

}  // namespace kedge::importing
