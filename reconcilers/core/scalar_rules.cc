#include "reconcilers/core/scalar_rules.h"

#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "reconcilers/core/leaves.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// A spelling may leave parts out; those that both have must agree.
bool same_reference(const Field& field, const std::string& desired, const std::string& live, ProjectNumbers& numbers) {
  const auto parsed = field.parse_reference(desired);
  const auto other = field.parse_reference(live);
  // The API marks a target that is gone with a word between underscores, which could pass for a short name.
  if (!parsed || !other || live.starts_with('_')) return false;
  if (parsed->parameters.contains(kAnyPath) || other->parameters.contains(kAnyPath)) {
    if (desired.contains('/') && live.contains('/')) return numbers.same_name(desired, live);
    return desired.substr(desired.rfind('/') + 1) == live.substr(live.rfind('/') + 1);
  }
  if (parsed->format != other->format) return false;
  const auto& ours = parsed->parameters;
  const auto& theirs = other->parameters;
  const auto agrees = [&](const auto& part) {
    const auto twin = theirs.find(part.first);
    return part.first == "project" || twin == theirs.end() || twin->second == part.second ||
           (part.first == "location" && lower(twin->second) == lower(part.second));
  };
  if (!std::ranges::all_of(ours, agrees)) return false;
  return !ours.contains("project") || !theirs.contains("project") ||
         numbers.same(ours.at("project"), theirs.at("project"));
}

// Of a number, a duration, a time, a truth or a collection.
double amount(const json::value& value) {
  if (value.is_number()) return value.to_number<double>();
  if (google::protobuf::Timestamp time; google::protobuf::util::TimeUtil::FromString(text_of(&value), &time))
    return static_cast<double>(time.seconds());
  if (value.is_string()) return std::strtod(value.get_string().c_str(), nullptr);
  return is_true(&value) ? 1 : static_cast<double>(array_of(&value).size() + object_of(&value).size());
}

}  // namespace

bool same_value(const Field& field, const json::value* desired, const json::value* live, ProjectNumbers& numbers) {
  const auto ours = meaning_of(*field.api, desired);
  const auto theirs = meaning_of(*field.api, live);
  if (ours == theirs) return true;
  return field.is_reference() && ours.is_string() && theirs.is_string() &&
         same_reference(field, text_of(&ours), text_of(&theirs), numbers);
}

json::value shown_live(const Field& field, const json::value* live) {
  const auto& api = *field.api;
  if (live && api.type() == pb::ApiField::OBJECT) {
    auto copy = *live;
    visit_sensitive(api.fields(), copy,
                    [](json::value& value, const auto&, const auto&) { value = json::string(kSensitive); });
    return copy;
  }
  if (live) return from_wire(api, *live);
  if (api.shape() != pb::ApiField::SINGLE || field.write_only || api.keeps_zero()) return nullptr;
  if (auto fallback = default_of(api); !fallback.is_null()) return fallback;
  if (api.type() == pb::ApiField::BOOL) return false;
  const bool is_number =
      api.type() == pb::ApiField::INT32 || api.type() == pb::ApiField::INT64 || api.type() == pb::ApiField::NUMBER;
  return is_number ? json::value(0) : json::value();
}

std::string why_refused(const Field& field, const json::value& from, const json::value& to,
                        const json::object& resource, const Parameters& parameters) {
  const auto show = [](const json::value& value) { return value.is_null() ? "unset" : to_text(value); };
  if (field.immutable || field.output_only) {
    return fmt::format("cannot change: it is {}, and the manifest wants it {}; kedge never deletes and recreates",
                       show(from), show(to));
  }
  if (const auto& guard = field.spec->guard(); !guard.api().empty()) {
    const auto actual = text_at(resource, guard.api());
    if (!actual.empty() && lower(actual) != lower(expand(guard.equals(), parameters))) {
      return fmt::format("cannot change while {} is {}: {}", guard.api(), quote(actual), guard.advice());
    }
  }
  if (field.api->grows_only() && amount(to) < amount(from)) {
    return fmt::format("cannot shrink: it is {}, and the manifest wants it {}", show(from), show(to));
  }
  if (field.api->set_or_clear() && !is_zero(*field.api, &from) && !is_zero(*field.api, &to)) {
    return fmt::format("cannot go from {} straight to {}: remove it, apply, and then set it", show(from), show(to));
  }
  return {};
}

pb::Risk::Harm harm_of(const Field& field, const json::value& from, const json::value& to, bool at_create) {
  const auto& risk = field.spec->risk();
  // What does not exist yet has no data to lose, and no service to interrupt.
  if (at_create && risk.harm() != pb::Risk::BUYS_CAPACITY) return pb::Risk::NO_HARM;
  const bool applies = risk.when() == pb::Risk::ON_CHANGE ||
                       (risk.when() == pb::Risk::ON_INCREASE && amount(to) > amount(from)) ||
                       (risk.when() == pb::Risk::ON_DECREASE && (to.is_null() || amount(to) < amount(from)));
  return applies ? risk.harm() : pb::Risk::NO_HARM;
}

}  // namespace kedge
