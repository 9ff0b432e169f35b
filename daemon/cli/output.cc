#include "daemon/cli/output.h"

#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "daemon/cli/commands.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/document.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

void put_text(std::FILE* to, const std::string& text) { std::fwrite(text.data(), 1, text.size(), to); }

void indent_json(const json::value& value, std::size_t depth, std::string& text) {
  if (object_of(&value).empty() && array_of(&value).empty()) {
    text += printable(to_text(value));  // JSON itself lets DEL and the C1 controls through.
    return;
  }
  const char* separator = value.is_object() ? "{\n" : "[\n";
  const auto add = [&](const std::string& label, const json::value& inner) {
    text.append(std::exchange(separator, ",\n")).append(2 * (depth + 1), ' ').append(label);
    indent_json(inner, depth + 1, text);
  };
  for (const auto& pair : object_of(&value)) add(printable(to_text(json::value(pair.key()))) + ": ", pair.value());
  for (const auto& item : array_of(&value)) add("", item);
  text.append("\n").append(2 * depth, ' ').append(value.is_object() ? "}" : "]");
}

}  // namespace

void print_line(std::string_view text, Colour colour) {
  static const bool kColours = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  const auto line = printable(text);
  put_text(stdout, kColours && colour != Colour::kNone
                       ? fmt::format("\033[{}m{}\033[0m\n", static_cast<int>(colour), line)
                       : line + "\n");
}

void print_progress(std::string_view text) {
  std::fflush(stdout);
  put_text(stderr, printable(text) + "\n");
}

int fail(std::string_view message) {
  const char* prefix = "kedge: ";
  for (const auto& line : split(message, '\n')) print_progress(std::exchange(prefix, "") + line);
  return kFailure;
}

std::string data_text(const json::value& value, std::string_view format) {
  if (format == "yaml") return write_yaml(value);
  std::string text;
  indent_json(value, 0, text);
  return text + "\n";
}

void print_data(const json::value& value, std::string_view format) { put_text(stdout, data_text(value, format)); }

void print_documents(const json::array& objects, std::string_view format) {
  if (format == "json" && objects.size() != 1) {
    return print_data({{"apiVersion", "v1"}, {"kind", "List"}, {"items", objects}}, format);
  }
  const char* separator = "";
  for (const auto& object : objects) put_text(stdout, std::exchange(separator, "---\n") + data_text(object, format));
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      fmt::format_to(std::back_inserter(line), "{:{}}", row[i], widths[i] + 3);
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

ObjectTable::ObjectTable(bool with_namespace, bool wide, std::int64_t now_ms)
    : with_namespace_(with_namespace), wide_(wide), now_ms_(now_ms) {
  add_row({"NAMESPACE", "KIND", "NAME", "READY", "STATUS", "AGE", "MESSAGE"});
}

void ObjectTable::add(const json::object& object) {
  const auto& conditions = array_of(find(object, "status.conditions"));
  const auto& ready = object_of(conditions.empty() ? nullptr : &conditions.front());
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  add_row({or_dash(text_at(object, "metadata.namespace")), text_at(object, "kind"), text_at(object, "metadata.name"),
           or_dash(text_at(ready, "status")), or_dash(text_at(ready, "reason") + text_at(object, "status.phase")),
           age_text(text_at(object, "metadata.creationTimestamp"), now_ms_), text_at(ready, "message")});
}

void ObjectTable::add_row(std::vector<std::string> row) {
  if (!wide_) row.pop_back();
  if (!with_namespace_) row.erase(row.begin());
  rows_.push_back(std::move(row));
}

void ObjectTable::print() const {
  if (rows_.size() > 1) print_table(rows_);
}

void print_objects(const json::array& objects, bool with_namespace, bool wide) {
  using google::protobuf::util::TimeUtil;
  ObjectTable table(with_namespace, wide, TimeUtil::TimestampToMilliseconds(TimeUtil::GetCurrentTime()));
  for (const auto& object : objects) table.add(object_of(&object));
  table.print();
}

std::string change_text(const json::value& change) {
  const auto* from = member(&change, "from");
  const auto* to = member(&change, "to");
  const auto path = text_in(&change, "path");
  if (!from && to) return fmt::format("+ {}: {}", path, to_text(*to));
  if (!to) return fmt::format("- {}: {}", path, from ? to_text(*from) : "unset");
  return fmt::format("~ {}: {} -> {}", path, to_text(*from), to_text(*to));
}

Key key_of(const json::value& entry) {
  return {text_in(&entry, "kind"), text_in(&entry, "namespace"), text_in(&entry, "name")};
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace kedge
