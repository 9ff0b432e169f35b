#include "reconcilers/bigtable/families.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>
#include <map>
#include <utility>

#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"

namespace kedge::bigtable {

std::optional<std::int64_t> parse_span(std::string_view text) {
  static const RE2 kPart(R"(([0-9]{1,15}(?:\.[0-9]{0,9})?|\.[0-9]{1,9})(ns|us|µs|ms|s|m|h|d))");
  static const std::map<std::string, double> kMicros = {{"ns", 1e-3}, {"us", 1},  {"µs", 1},   {"ms", 1e3},
                                                        {"s", 1e6},   {"m", 6e7}, {"h", 36e8}, {"d", 864e8}};
  constexpr double kLongest = 9e15;  // 285 years. Up to here a double holds every microsecond.
  if (text == "0") return 0;
  re2::StringPiece rest(text.data(), text.size());
  double total = 0;
  double count = 0;
  std::string unit;
  while (RE2::Consume(&rest, kPart, &count, &unit)) total += count * kMicros.at(unit);
  if (text.empty() || !rest.empty() || total > kLongest) return std::nullopt;
  return std::llround(total);
}

std::string span_text(std::int64_t micros) {
  return normal_duration(fmt::format("{}.{:06}s", micros / 1'000'000, micros % 1'000'000)).value_or("");
}

void let_go(Ownership& ownership, std::string_view path) {
  std::erase_if(ownership.owned, [&](const std::string& owned) { return covers(path, owned); });
}

void make_way(Ownership& ownership, std::string path) {
  if (std::exchange(ownership.keep_on_remove, false)) ownership.owned.clear();
  ownership.owned.insert(std::move(path));
}

void add_to_body(pb::Intent& intent, std::string_view key, json::value value) {
  auto body = parse_or_empty(intent.http().body());
  body[key] = std::move(value);
  intent.mutable_http()->set_body(to_text(body));
}

}  // namespace kedge::bigtable

namespace kedge {

const Family* bigtable_family(std::string_view code) {
  if (code == "bigtable-instance") return &bigtable::instance_family();
  if (code == "bigtable-table") return &bigtable::table_family();
  if (code == "bigtable-gc-policy") return &bigtable::gc_policy_family();
  return code == "bigtable-app-profile" ? &bigtable::app_profile_family() : nullptr;
}

}  // namespace kedge
