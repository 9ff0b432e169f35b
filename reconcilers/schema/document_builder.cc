#include "reconcilers/schema/document_builder.h"

#include <fmt/format.h>

#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// What lies below a longer path is located by that path, or else each small value would cost a copy of it.
constexpr std::size_t kPathBytes = 256;

// About what a value and the note of its line take, without their text.
constexpr std::size_t kValueBytes = 128;

}  // namespace

bool DocumentBuilder::notes_next() const {
  constexpr std::size_t kItemDepth = 2;  // of a List's items
  if (noted_ == Lines::kOfObjects && open_.size() > kItemDepth) return false;
  return open_.empty() || open_.back().path.size() <= kPathBytes;
}

std::string DocumentBuilder::next_path() const {
  if (open_.empty()) return {};
  const auto& frame = open_.back();
  if (!notes_next()) return frame.path;
  if (frame.value.is_array()) return index_path(frame.path, frame.value.get_array().size());
  return child_path(frame.path, frame.key.value_or(""));
}

bool DocumentBuilder::expects_key() const {
  return !open_.empty() && open_.back().value.is_object() && !open_.back().key;
}

bool DocumentBuilder::fail(int line, std::string_view message) {
  if (error_.empty()) error_ = fmt::format("{}:{}: {}", file_, line, message);
  return false;
}

bool DocumentBuilder::open(json::value empty, int line) {
  if (expects_key()) return fail(line, "a key must be text; if this is a {{ template }}, render it first");
  if (open_.size() >= limits::kNesting) {
    return fail(line, fmt::format("nested deeper than {} levels", limits::kNesting));
  }
  auto path = next_path();
  const int noted_line = notes_next() ? lines_.emplace(path, line).first->second : 0;
  open_.push_back({std::move(empty), std::move(path), noted_line});
  return true;
}

bool DocumentBuilder::key(std::string name, int line) {
  if (name.size() > limits::kKeyBytes)
    return fail(line, fmt::format("a key is longer than {} bytes", limits::kKeyBytes));
  if (!spend(2 * name.size(), line)) return false;
  auto& frame = open_.back();
  frame.key = std::move(name);
  if (!notes_next()) {
    return !frame.value.get_object().contains(*frame.key) || fail(line, quote(*frame.key) + ": duplicate key");
  }
  const auto [first, is_new] = lines_.emplace(next_path(), line);
  if (is_new) return true;
  const bool starts_manifest = open_.size() == 1 && (frame.key == "apiVersion" || frame.key == "kind");
  return fail(line, fmt::format("{}: duplicate key, first given on line {}{}", first->first, first->second,
                                starts_manifest ? "; is a --- missing between two manifests?" : ""));
}

bool DocumentBuilder::merge_key(int line) {
  open_.back().merging = true;
  return key("<<", line);
}

bool DocumentBuilder::merge(Frame& frame, const json::value& value, int line) {
  if (const auto* sources = value.if_array()) {
    return std::ranges::all_of(*sources, [&](const auto& source) { return merge(frame, source, line); });
  }
  if (!value.is_object()) return fail(line, "<< takes a mapping, or a list of them");
  for (const auto& pair : value.get_object()) frame.merged.emplace(pair.key(), pair.value());
  return true;
}

bool DocumentBuilder::spend(std::size_t bytes, int line) {
  allowance_.bytes += bytes;
  return allowance_.bytes <= allowance_.most_bytes ||
         fail(line, fmt::format("what is read up to here takes more than {} MiB of memory; give it in parts",
                                allowance_.most_bytes >> 20));
}

bool DocumentBuilder::count(const json::value& value, int line) {
  if (++object_values_ > allowance_.most_object_values) {
    return fail(line, fmt::format("the object has more than {} values", allowance_.most_object_values));
  }
  const bool is_item = !open_.empty() && open_.back().value.is_array() &&
                       (open_.size() == 1 || (open_.size() == 2 && open_.front().key == "items"));
  if (is_item || open_.empty()) {
    const bool is_object = is_item || (!has_items_ && !value.is_null());
    has_items_ = is_item;
    object_values_ = 0;
    if (is_object && ++allowance_.objects > allowance_.most_objects) return fail(line, allowance_.too_many_objects());
  }
  const auto path_bytes = !open_.empty() && notes_next() ? open_.back().path.size() : 0;
  return spend(kValueBytes + path_bytes + (value.is_string() ? value.get_string().size() : 0), line);
}

bool DocumentBuilder::add(json::value value, int line) {
  if (!count(value, line)) return false;
  if (open_.empty()) {
    lines_.emplace("", line);
    if (!value.is_null()) documents_.push_back({std::move(value), file_, std::move(lines_)});
    lines_.clear();
    return true;
  }
  auto& frame = open_.back();
  if (auto* array = frame.value.if_array()) {
    // What has no note is located by what holds it.
    if (notes_next() && line != frame.noted_line) lines_.emplace(next_path(), line);
    array->push_back(std::move(value));
    return true;
  }
  const auto name = *std::exchange(frame.key, std::nullopt);
  if (std::exchange(frame.merging, false)) return merge(frame, value, line);
  frame.value.get_object().emplace(name, std::move(value));
  return true;
}

json::value DocumentBuilder::close() {
  auto frame = std::move(open_.back());
  open_.pop_back();
  // A key that is spelt out wins over a merged one, wherever it stands.
  for (auto& pair : frame.merged) frame.value.get_object().emplace(pair.key(), std::move(pair.value()));
  return std::move(frame.value);
}

}  // namespace kedge
