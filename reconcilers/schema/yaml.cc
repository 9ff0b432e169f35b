#include <fmt/format.h>
#include <re2/re2.h>
#include <yaml.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "reconcilers/schema/document_builder.h"
#include "reconcilers/schema/limits.h"

namespace kedge {
namespace {

std::string text_of(const yaml_char_t* text) { return text ? reinterpret_cast<const char*>(text) : ""; }

std::optional<json::value> number_of(std::string text) {
  // A leading zero is octal to one YAML version and decimal to the next. It stays text, which a number field refuses.
  static const RE2 kWhole(R"([-+]?(0|[1-9][0-9_]*)|0x[0-9a-fA-F]+)");
  static const RE2 kReal(R"([-+]?(\.[0-9]+|(0|[1-9][0-9_]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?)");
  if (text.find_first_of("0123456789") > 2) return std::nullopt;
  const bool is_digits = text.front() != '0' && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
  const bool whole = is_digits || RE2::FullMatch(text, kWhole);
  if (!whole && !RE2::FullMatch(text, kReal)) return std::nullopt;
  std::erase(text, '_');
  const bool hex = text.starts_with("0x");
  const char* first = text.data() + (hex ? 2 : text.starts_with('+') ? 1 : 0);
  const char* last = text.data() + text.size();
  if (std::int64_t n = 0; whole && std::from_chars(first, last, n, hex ? 16 : 10).ec == std::errc()) return n;
  if (std::uint64_t n = 0; whole && std::from_chars(first, last, n, hex ? 16 : 10).ec == std::errc()) return n;
  if (double x = 0; !hex && std::from_chars(first, last, x).ec == std::errc()) return x;
  return std::nullopt;
}

// What an unquoted scalar means.
json::value resolve(const std::string& text) {
  static const std::set<std::string_view> kNull = {"", "~", "null", "Null", "NULL"};
  static const std::set<std::string_view> kTrue = {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"};
  static const std::set<std::string_view> kFalse = {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"};
  if (auto number = number_of(text)) return std::move(*number);
  if (text.size() > std::string_view("false").size()) return json::string(text);
  if (kNull.contains(text)) return nullptr;
  if (kTrue.contains(text) || kFalse.contains(text)) return kTrue.contains(text);
  return json::string(text);
}

bool fits_tag(const json::value& value, std::string_view tag) {
  if (tag == YAML_INT_TAG) return value.is_int64() || value.is_uint64();
  if (tag == YAML_FLOAT_TAG) return value.is_number();
  if (tag == YAML_BOOL_TAG) return value.is_bool();
  return tag == YAML_NULL_TAG ? value.is_null() : tag != YAML_MAP_TAG && tag != YAML_SEQ_TAG;
}

// A value's size with every alias in it expanded, and its depth.
struct Extent {
  std::size_t bytes = sizeof(json::value);
  std::size_t depth = 0;
};

Extent extent_of(const json::value& value) {
  Extent extent;
  const auto include = [&](const json::value& inner, std::size_t key_bytes) {
    const auto part = extent_of(inner);
    extent.bytes += part.bytes + key_bytes;
    extent.depth = std::max(extent.depth, part.depth + 1);
  };
  for (const auto& pair : object_of(&value)) include(pair.value(), pair.key().size());
  for (const auto& item : array_of(&value)) include(item, 0);
  if (value.is_string()) extent.bytes += value.get_string().size();
  return extent;
}

class YamlReader {
 public:
  YamlReader(std::string_view text, const std::string& file, Lines lines, Allowance& allowance)
      : text_(text), builder_(file, lines, allowance) {
    yaml_parser_initialize(&parser_);
    // libyaml asserts that its input is not null, which an empty view's may be.
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data()),
                                 text.size());
  }
  ~YamlReader() { yaml_parser_delete(&parser_); }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;

  Documents read() {
    for (bool more = true; more;) {
      yaml_event_t event;
      if (yaml_parser_parse(&parser_, &event) == 0) {
        report_syntax();
        break;
      }
      more = event.type != YAML_STREAM_END_EVENT && take(event, static_cast<int>(event.start_mark.line) + 1);
      yaml_event_delete(&event);
    }
    if (!builder_.error().empty()) return std::unexpected(builder_.error());
    return builder_.take();
  }

 private:
  void report_syntax() {
    const std::string problem = parser_.problem ? parser_.problem : "out of memory";
    if (parser_.error == YAML_READER_ERROR) {
      const auto line = std::ranges::count(text_.substr(0, parser_.problem_offset), '\n') + 1;
      builder_.fail(static_cast<int>(line), problem + "; save the file as plain UTF-8 text");
      return;
    }
    auto message = problem;
    if (parser_.context) message += fmt::format(" {} from line {}", parser_.context, parser_.context_mark.line + 1);
    if (problem.contains("cannot start any token")) message += "; indent with spaces, not tabs, and quote @, ` and %";
    builder_.fail(static_cast<int>(parser_.problem_mark.line) + 1, message);
  }

  bool take(const yaml_event_t& event, int line) {
    switch (event.type) {
      case YAML_DOCUMENT_START_EVENT:
        anchors_.clear();
        return true;
      case YAML_MAPPING_START_EVENT:
        open_anchors_.push_back(text_of(event.data.mapping_start.anchor));
        return check_tag(text_of(event.data.mapping_start.tag), line) && builder_.open(json::object(), line);
      case YAML_SEQUENCE_START_EVENT:
        open_anchors_.push_back(text_of(event.data.sequence_start.anchor));
        return check_tag(text_of(event.data.sequence_start.tag), line) && builder_.open(json::array(), line);
      case YAML_MAPPING_END_EVENT:
      case YAML_SEQUENCE_END_EVENT: {
        const auto anchor = std::move(open_anchors_.back());
        open_anchors_.pop_back();
        return add(builder_.close(), anchor, line);
      }
      case YAML_SCALAR_EVENT:
        return scalar(event, line);
      case YAML_ALIAS_EVENT:
        return alias(text_of(event.data.alias.anchor), line);
      default:
        return true;
    }
  }

  // Errors repeat neither a tag nor an alias: either may be a password that lacks its quotes.
  bool check_tag(const std::string& tag, int line) {
    static const RE2 kCore("!|tag:yaml.org,2002:(str|int|float|bool|null|map|seq|merge)");
    return tag.empty() || RE2::FullMatch(tag, kCore) ||
           builder_.fail(line, "this tag is not supported; put text that starts with ! in quotes");
  }

  bool scalar(const yaml_event_t& event, int line) {
    const auto& scalar = event.data.scalar;
    std::string text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const auto tag = text_of(scalar.tag);
    const auto anchor = text_of(scalar.anchor);
    if (!check_tag(tag, line)) return false;
    const bool typed = tag.empty() ? scalar.style == YAML_PLAIN_SCALAR_STYLE : tag != "!" && tag != YAML_STR_TAG;
    if (!builder_.expects_key()) {
      auto value = typed ? resolve(text) : json::value(json::string(text));
      if (!fits_tag(value, tag)) return builder_.fail(line, "the value is not what its tag says");
      return add(std::move(value), anchor, line);
    }
    if (!anchor.empty()) anchors_[anchor] = json::string(text);
    return typed && text == "<<" ? builder_.merge_key(line) : builder_.key(std::move(text), line);
  }

  bool alias(const std::string& anchor, int line) {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      return builder_.fail(line,
                           "this alias has no anchor before it in its document; put text that starts with * in quotes");
    }
    if (!afford(found->second, line)) return false;
    if (!builder_.expects_key()) return builder_.add(found->second, line);
    if (!found->second.is_string()) return builder_.fail(line, "a key must be text");
    return builder_.key(std::string(found->second.get_string()), line);
  }

  bool add(json::value value, const std::string& anchor, int line) {
    if (!anchor.empty()) {
      if (!afford(value, line)) return false;
      anchors_[anchor] = value;
    }
    return builder_.add(std::move(value), line);
  }

  // Whether the budget allows one more copy of the value.
  bool afford(const json::value& value, int line) {
    const auto extent = extent_of(value);
    copied_bytes_ += extent.bytes;
    if (open_anchors_.size() + extent.depth > limits::kNesting) {
      return builder_.fail(line, fmt::format("nested deeper than {} levels", limits::kNesting));
    }
    if (copied_bytes_ > limits::kAliasBytes) {
      return builder_.fail(line, fmt::format("aliases expand to more than {} MiB", limits::kAliasBytes >> 20));
    }
    // An extent leaves out the tables of objects, and what the allocator adds.
    return builder_.spend(3 * extent.bytes, line);
  }

  std::string_view text_;
  yaml_parser_t parser_{};
  DocumentBuilder builder_;
  std::map<std::string, json::value> anchors_;
  std::vector<std::string> open_anchors_;
  std::size_t copied_bytes_ = 0;
};

class YamlWriter {
 public:
  explicit YamlWriter(const json::value& value) {
    yaml_emitter_initialize(&emitter_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
    const auto append = [](void* text, unsigned char* bytes, std::size_t size) {
      static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
      return 1;
    };
    yaml_emitter_set_output(&emitter_, append, &text_);
    emit(yaml_stream_start_event_initialize, YAML_UTF8_ENCODING);
    emit(yaml_document_start_event_initialize, nullptr, nullptr, nullptr, 1);
    write(value);
    emit(yaml_document_end_event_initialize, 1);
    emit(yaml_stream_end_event_initialize);
  }
  ~YamlWriter() { yaml_emitter_delete(&emitter_); }
  YamlWriter(const YamlWriter&) = delete;
  YamlWriter& operator=(const YamlWriter&) = delete;

  const std::string& text() const { return text_; }

 private:
  template <class Initialise, class... Arguments>
  void emit(Initialise initialise, Arguments... arguments) {
    yaml_event_t event;
    if (initialise(&event, arguments...) != 0) yaml_emitter_emit(&emitter_, &event);
  }

  void scalar(std::string text, yaml_scalar_style_t style) {
    emit(yaml_scalar_event_initialize, nullptr, nullptr, reinterpret_cast<yaml_char_t*>(text.data()),
         static_cast<int>(text.size()), 1, 1, style);
  }

  void string(const std::string& text) {
    // Other readers also take these for something other than text: dates, binary, octal, sexagesimal, y and n.
    static const RE2 kDoubtful(R"([-+.]?[0-9][-+0-9_:.boTZ]*|[yYnN=]|<<|[-+]?\.(?i:inf|nan))");
    const bool needs_quotes = !resolve(text).is_string() || RE2::FullMatch(text, kDoubtful);
    scalar(text, needs_quotes          ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                 : text.contains('\n') ? YAML_LITERAL_SCALAR_STYLE
                                       : YAML_ANY_SCALAR_STYLE);
  }

  void write(const json::value& value) {
    if (const auto* object = value.if_object()) {
      emit(yaml_mapping_start_event_initialize, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE);
      for (const auto& pair : *object) {
        string(pair.key());
        write(pair.value());
      }
      emit(yaml_mapping_end_event_initialize);
    } else if (const auto* array = value.if_array()) {
      emit(yaml_sequence_start_event_initialize, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE);
      for (const auto& item : *array) write(item);
      emit(yaml_sequence_end_event_initialize);
    } else if (value.is_string()) {
      string(std::string(value.get_string()));
    } else if (const auto* real = value.if_double()) {
      // JSON's 5E1 is text to a reader of YAML 1.1, which wants a point.
      scalar(fmt::format("{:#}", *real), YAML_PLAIN_SCALAR_STYLE);
    } else {
      scalar(to_text(value), YAML_PLAIN_SCALAR_STYLE);
    }
  }

  yaml_emitter_t emitter_{};
  std::string text_;
};

}  // namespace

Documents read_yaml(std::string_view text, const std::string& file, Lines lines, Allowance& allowance) {
  return YamlReader(text, file, lines, allowance).read();
}

std::string write_yaml(const json::value& value) { return YamlWriter(value).text(); }

}  // namespace kedge
