#include <boost/json/basic_parser_impl.hpp>
#include <cmath>

#include "reconcilers/schema/document_builder.h"
#include "reconcilers/schema/limits.h"

namespace kedge {
namespace {

// Boost.JSON's own tree keeps the last of two equal keys in silence, and knows no lines.
struct Handler {
  using Error = json::error_code;
  static constexpr std::size_t max_object_size = json::object::max_size();
  static constexpr std::size_t max_array_size = json::array::max_size();
  static constexpr std::size_t max_key_size = limits::kFileBytes;
  static constexpr std::size_t max_string_size = limits::kFileBytes;

  Handler(const std::string& file, Lines lines, Allowance& allowance) : builder(file, lines, allowance) {}

  static bool check(bool fine, Error& error) {
    if (!fine) error = json::error::syntax;
    return fine;
  }
  bool add(json::value value, Error& error) { return check(builder.add(std::move(value), line), error); }
  bool keep(json::string_view part) {
    text += part;
    return true;
  }
  std::string whole(json::string_view last) { return std::exchange(text, {}).append(last); }

  bool on_object_begin(Error& error) { return check(builder.open(json::object(), line), error); }
  bool on_array_begin(Error& error) { return check(builder.open(json::array(), line), error); }
  bool on_object_end(std::size_t, Error& error) { return add(builder.close(), error); }
  bool on_array_end(std::size_t, Error& error) { return add(builder.close(), error); }
  bool on_key_part(json::string_view part, std::size_t, Error&) { return keep(part); }
  bool on_string_part(json::string_view part, std::size_t, Error&) { return keep(part); }
  bool on_key(json::string_view last, std::size_t, Error& error) {
    return check(builder.key(whole(last), line), error);
  }
  bool on_string(json::string_view last, std::size_t, Error& error) { return add(json::string(whole(last)), error); }
  bool on_int64(std::int64_t number, json::string_view, Error& error) { return add(number, error); }
  bool on_uint64(std::uint64_t number, json::string_view, Error& error) { return add(number, error); }
  bool on_double(double number, json::string_view, Error& error) {
    return std::isfinite(number) ? add(number, error) : check(builder.fail(line, "a number is too large"), error);
  }
  bool on_bool(bool truth, Error& error) { return add(truth, error); }
  bool on_null(Error& error) { return add(nullptr, error); }
  static bool on_document_begin(Error&) { return true; }
  static bool on_document_end(Error&) { return true; }
  static bool on_number_part(json::string_view, Error&) { return true; }
  static bool on_comment_part(json::string_view, Error&) { return true; }
  static bool on_comment(json::string_view, Error&) { return true; }

  DocumentBuilder builder;
  std::string text;
  int line = 0;
};

}  // namespace

Documents read_json(std::string_view text, const std::string& file, Lines lines, Allowance& allowance) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  json::parse_options options;
  options.max_depth = limits::kNesting + 1;
  json::basic_parser<Handler> parser(options, file, lines, allowance);
  auto& handler = parser.handler();
  json::error_code error;
  bool inside = false;
  // Line by line, so that the handler knows where it is. One value may follow another, as jq prints them.
  while (!text.empty() && !error) {
    auto line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    ++handler.line;
    while (!error && !line.empty() && (inside || line.find_first_not_of(" \t\r\n") != std::string_view::npos)) {
      line.remove_prefix(parser.write_some(true, line.data(), line.size(), error));
      inside = !parser.done();
      if (!inside && !error) parser.reset();
    }
  }
  if (!error && inside) parser.write_some(false, nullptr, 0, error);
  if (!error) return handler.builder.take();
  handler.builder.fail(handler.line, "not valid JSON (UTF-8, with no comments or trailing commas): " + error.message());
  return std::unexpected(handler.builder.error());
}

}  // namespace kedge
