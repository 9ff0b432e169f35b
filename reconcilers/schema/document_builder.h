#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reconcilers/schema/allowance.h"

namespace kedge {

// Builds documents from a parser's events. It notes each line, and refuses duplicate keys and what is past a limit.
// A call that returns false has failed, and `error` says why.
class DocumentBuilder {
 public:
  DocumentBuilder(std::string file, Lines lines, Allowance& allowance)
      : file_(std::move(file)), noted_(lines), allowance_(allowance) {}

  bool open(json::value empty, int line);
  bool key(std::string name, int line);
  bool merge_key(int line);  // YAML's <<
  bool add(json::value value, int line);

  // The object or array that was opened last. Give it to `add`.
  json::value close();

  // For memory that `add` does not see: the inside of a value that was not built here.
  bool spend(std::size_t bytes, int line);

  bool expects_key() const;
  bool fail(int line, std::string_view message);

  const std::string& error() const { return error_; }
  std::vector<Document> take() { return std::move(documents_); }

 private:
  struct Frame {
    json::value value;
    std::string path;
    int noted_line = 0;
    std::optional<std::string> key;
    bool merging = false;
    json::object merged;
  };

  bool notes_next() const;
  std::string next_path() const;
  bool count(const json::value& value, int line);
  bool merge(Frame& frame, const json::value& value, int line);

  std::string file_;
  Lines noted_;
  Allowance& allowance_;
  std::size_t object_values_ = 0;
  bool has_items_ = false;  // The document is a list of objects.
  std::vector<Frame> open_;
  std::map<std::string, int, std::less<>> lines_;
  std::vector<Document> documents_;
  std::string error_;
};

}  // namespace kedge
