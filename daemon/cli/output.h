#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/key.h"

// Results go to standard output and all else to standard error. No control character in the text reaches either.
namespace kedge {

enum class Colour { kNone = 0, kRed = 31, kGreen = 32, kYellow = 33, kCyan = 36 };

// Coloured only on a terminal.
void print_line(std::string_view text, Colour colour = Colour::kNone);
void print_progress(std::string_view text);
// Returns the exit status for a failure.
int fail(std::string_view message);

// `format` is "json" or "yaml".
std::string data_text(const json::value& value, std::string_view format);
void print_data(const json::value& value, std::string_view format);
// As kubectl takes them: YAML documents, or in JSON the one object or else a List.
void print_documents(const json::array& objects, std::string_view format);
void print_table(const std::vector<std::vector<std::string>>& rows);

// Objects as the API shows them, one to a row. With none it prints nothing.
class ObjectTable {
 public:
  // Ages are as of `now_ms`.
  ObjectTable(bool with_namespace, bool wide, std::int64_t now_ms);
  void add(const json::object& object);
  void print() const;

 private:
  void add_row(std::vector<std::string> row);

  bool with_namespace_;
  bool wide_;
  std::int64_t now_ms_;
  std::vector<std::vector<std::string>> rows_;
};

void print_objects(const json::array& objects, bool with_namespace, bool wide);

// "~ spec.slotCapacity: 0 -> 50"
std::string change_text(const json::value& change);
// Of anything with a kind, a namespace and a name.
Key key_of(const json::value& entry);
std::string count_of(std::size_t count, std::string_view noun);

}  // namespace kedge
