#include "reconcilers/schema/changes/formats.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using FormatTest = std::function<bool(const std::string&)>;

FormatTest format_matching(const std::string& pattern) {
  return
      [compiled = std::make_shared<RE2>(pattern)](const std::string& text) { return RE2::FullMatch(text, *compiled); };
}

FormatTest uuid_of(std::string_view version, std::string_view variant) {
  return format_matching(
      fmt::format("(?i){0}{{8}}-?{0}{{4}}-?{1}{0}{{3}}-?{2}{0}{{3}}-?{0}{{12}}", "[0-9a-f]", version, variant));
}

bool is_date(const std::string& text) {
  static const RE2 kDate(R"((\d{4})-(\d\d)-(\d\d))");
  int year = 0;
  int month = 0;
  int day = 0;
  return RE2::FullMatch(text, kDate, &year, &month, &day) && (std::chrono::year(year) / month / day).ok();
}

bool is_date_time(const std::string& text) {
  static const RE2 kTime(R"((?i)(.{10})t([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d))");
  std::string date;
  return RE2::FullMatch(text, kTime, &date) && is_date(date);
}

// Go's "1h30m", or anything with a number and a unit in it, such as "3 days".
bool is_duration(const std::string& text) {
  static const RE2 kGo(R"([-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+))");
  static const RE2 kWords(
      R"((?i)\d\s*((ns|us|µs|ms|s|m|h|hr|d|w|wk)([^a-zµ]|$)|nano|micro|milli|sec|min|hour|day|week))");
  return RE2::FullMatch(text, kGo) || RE2::PartialMatch(text, kWords);
}

// Unlike inet_pton, Kubernetes takes leading zeros here.
bool is_dotted_quad(const std::string& text) {
  static const RE2 kQuad(R"(0*(25[0-5]|2[0-4]\d|1?\d?\d)(\.0*(25[0-5]|2[0-4]\d|1?\d?\d)){3})");
  return RE2::FullMatch(text, kQuad);
}

bool is_ipv6(const std::string& text) {
  in6_addr address{};
  return !text.contains('\0') && inet_pton(AF_INET6, text.c_str(), &address) == 1;
}

bool is_ipv4(const std::string& text) { return is_dotted_quad(text) || (is_ipv6(text) && text.contains('.')); }

bool is_cidr(const std::string& text) {
  static const RE2 kBlock(R"(([^/]+)/(\d+))");
  std::string address;
  int bits = 0;
  return RE2::FullMatch(text, kBlock, &address, &bits) &&
         (is_dotted_quad(address) ? bits <= 32 : is_ipv6(address) && bits <= 128);
}

bool is_hostname(const std::string& text) {
  static const RE2 kHost(R"([\pL\pS0-9]-?[\pL\pS0-9]*|([\pL\pS0-9]([-\pL\pS0-9]*[\pL\pS0-9])?\.)+\pL{2,})");
  return text.size() <= 255 && RE2::FullMatch(text, kHost) &&
         std::ranges::all_of(split(text, '.'), [](const auto& label) { return label.size() <= 63; });
}

// An absolute URI, or an absolute path.
bool is_uri(const std::string& text) {
  static const RE2 kUri(R"(\*|([a-zA-Z][-+.a-zA-Z0-9]*:|/)[^\x00-\x1f\x7f]*)");
  static const RE2 kBadHost(
      R"(^[^:/]+://([^/?]*@)?([^/?@]*[ \\^`{|}#][^/?@]*|[^/?@\[]*:[^/?@:]*[^/?@:\d][^/?@:]*)([/?]|$))");
  static const RE2 kBadEscape(R"(^([^:/]+:)?/[^?]*%([[:xdigit:]]?([^[:xdigit:]]|$)))");
  return RE2::FullMatch(text, kUri) && !RE2::PartialMatch(text, kBadHost) && !RE2::PartialMatch(text, kBadEscape);
}

// "a@b", or "Name <a@b>".
FormatTest email_test() {
  const std::string atoms = R"([^\x00-\x20\x7f()<>\[\]:;@\\,."]+(\.[^\x00-\x20\x7f()<>\[\]:;@\\,."]+)*)";
  const auto address = fmt::format(R"(({0}|"([^"\\]|\\.)+")@({0}|\[[\d.:a-fA-F]+\]))", atoms);
  return format_matching(fmt::format(R"([ \t]*({0}|([^<>@,;:"]|"[^"]*")*<{0}>)[ \t]*(\(.*\)[ \t]*)?)", address));
}

bool is_isbn(std::string text, std::size_t length) {
  static const RE2 kDigits(R"(\d{9}[\dX]|\d{13})");
  std::erase_if(text, [](unsigned char c) { return c == '-' || std::isspace(c) != 0; });
  if (text.size() != length || !RE2::FullMatch(text, kDigits)) return false;
  std::size_t sum = 0;
  for (std::size_t i = 0; i < length; ++i) {
    sum += (text[i] == 'X' ? 10 : text[i] - '0') * (length == 10 ? i + 1 : 1 + (2 * (i % 2)));
  }
  return sum % (length == 10 ? 11 : 10) == 0;
}

// The number of a known issuer, with Luhn's check digit.
bool is_credit_card(std::string text) {
  static const RE2 kIssued(
      R"(4\d{12}(\d{3})?|5[1-5]\d{14}|6(011|5\d\d)\d{12}|3[47]\d{13}|3(0[0-5]|[68]\d)\d{11}|(2131|1800|35\d{3})\d{11})");
  std::erase_if(text, [](char c) { return c < '0' || c > '9'; });
  int sum = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const int digit = (text[i] - '0') * ((text.size() - i) % 2 == 0 ? 2 : 1);
    sum += (digit / 10) + (digit % 10);
  }
  return sum % 10 == 0 && RE2::FullMatch(text, kIssued);
}

FormatTest mac_test() {
  const auto groups = [](int digits, std::string_view separator, int first, int second, int third) {
    return fmt::format("{0}(({1}{0}){{{2}}}|({1}{0}){{{3}}}|({1}{0}){{{4}}})",
                       fmt::format("[[:xdigit:]]{{{}}}", digits), separator, first - 1, second - 1, third - 1);
  };
  return format_matching(groups(2, ":", 6, 8, 20) + "|" + groups(2, "-", 6, 8, 20) + "|" + groups(4, "\\.", 3, 4, 10));
}

// Dashes in a format's name do not count.
const FormatTest* test_of(std::string_view format) {
  static const std::string kHex = "[0-9a-f]";
  static const std::string kChannel = R"(\s*(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\s*)";
  static const std::map<std::string, FormatTest> kTests = {
      {"bsonobjectid", format_matching("[[:xdigit:]]{24}")},
      {"byte", format_matching("([A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}(==|[A-Za-z0-9+/][A-Za-z0-9+/=])")},
      {"cidr", is_cidr},
      {"creditcard", is_credit_card},
      {"date", is_date},
      {"datetime", is_date_time},
      {"duration", is_duration},
      {"email", email_test()},
      {"hexcolor", format_matching("#?([[:xdigit:]]{3}){1,2}")},
      {"hostname", is_hostname},
      {"ipv4", is_ipv4},
      {"ipv6", is_ipv6},
      {"isbn", [](const std::string& text) { return is_isbn(text, 10) || is_isbn(text, 13); }},
      {"isbn10", [](const std::string& text) { return is_isbn(text, 10); }},
      {"isbn13", [](const std::string& text) { return is_isbn(text, 13); }},
      {"mac", mac_test()},
      {"rgbcolor", format_matching(fmt::format(R"(rgb\({0},{0},{0}\))", kChannel))},
      {"ssn", format_matching(R"(\d{3}[- ]\d\d[- ]\d{4})")},
      {"uri", is_uri},
      {"uuid", uuid_of(kHex, kHex)},
      {"uuid3", uuid_of("3", kHex)},
      {"uuid4", uuid_of("4", "[89ab]")},
      {"uuid5", uuid_of("5", "[89ab]")}};
  std::string name(format);
  std::erase(name, '-');
  const auto found = kTests.find(name);
  return found == kTests.end() ? nullptr : &found->second;
}

}  // namespace

bool is_checked_format(std::string_view format) { return !format.empty() && test_of(format) != nullptr; }

bool has_format(std::string_view text, std::string_view format) {
  return !is_checked_format(format) || (*test_of(format))(std::string(text));
}

}  // namespace kedge
