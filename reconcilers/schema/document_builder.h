#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reconcilers/schema/document.h"

namespace kedge {

// Builds documents from a parser's events. It refuses duplicate keys and deep nesting, and notes each line.
// A call that returns false has failed, and `error` says why.
class DocumentBuilder {
 public:
  DocumentBuilder(std::string file, Lines lines) : file_(std::move(file)), noted_(lines) {}

  bool open(json::value empty, int line);
  bool key(std::string name, int line);
  bool merge_key(int line);  // YAML's <<
  bool add(json::value value, int line);

  // The object or array that was opened last. Give it to `add`.
  json::value close();

  bool expects_key() const;
  bool fail(int line, std::string_view message);

  const std::string& error() const { return error_; }
  std::vector<Document> take() { return std::move(documents_); }

 private:
  struct Frame {
    json::value value;
    std::string path;
    std::optional<std::string> key;
    bool merging = false;
    json::object merged;
  };

  bool notes_next() const;
  std::string next_path() const;
  bool merge(Frame& frame, const json::value& value, int line);

  std::string file_;
  Lines noted_;
  std::vector<Frame> open_;
  std::map<std::string, int, std::less<>> lines_;
  std::vector<Document> documents_;
  std::string error_;
};

}  // namespace kedge
