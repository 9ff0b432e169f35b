// Which of a kind's update calls a diff takes, and the body and the mask of each.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reconcilers/core/requests.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"

namespace kedge {
namespace {

json::value patch_between(const json::value* from, const json::value& to) {
  if (!from || !from->is_object() || !to.is_object()) return to;
  json::object patch;
  for (const auto& pair : to.get_object()) {
    const auto* old = member(from, pair.key());
    if (!old || *old != pair.value()) patch[pair.key()] = patch_between(old, pair.value());
  }
  for (const auto& pair : from->get_object()) {
    if (!to.get_object().contains(pair.key())) patch[pair.key()] = nullptr;
  }
  return patch;
}

// Sorts the differences among the kind's update calls.
class Updates {
 public:
  Updates(const Context& context, const json::object& live, const Diff& diff)
      : context_(context),
        kind_(context.kind),
        live_(live),
        diff_(diff),
        current_(in_api_form(context, writable_part(kind_.fields(), live))),
        final_(in_api_form(context, diff.resource)) {}

  std::expected<std::vector<Request>, Obstacle> requests() {
    for (const auto& difference : diff_.differences) {
      if (!method_for(difference)) {
        return std::unexpected(
            Obstacle{reason::kUpdateFailed, difference.change.path() + " cannot change: the API has no call for it"});
      }
    }
    std::vector<Request> requests;
    auto left = diff_.differences.size();
    for (const auto& method : kind_.api().update()) {
      Request request{.method = method, .live = &live_};
      std::ranges::copy_if(diff_.differences, std::back_inserter(request.differences),
                           [&](const Difference& difference) { return method_for(difference) == &method; });
      if (request.differences.empty()) continue;
      left -= request.differences.size();
      fill(request, left == 0);
      requests.push_back(std::move(request));
    }
    return requests;
  }

 private:
  // The API's own field behind a field or a view.
  std::string in_api(const std::string& dotted) const {
    for (const auto& view : kind_.file().views()) {
      if (covers(view.in_place() ? view.of() : view.field().name(), dotted) && !view.of().empty()) return view.of();
    }
    return dotted;
  }

  json::value new_value(const std::string& dotted) const {
    const auto* value = find(final_, dotted);
    const auto* field = find_api_field(kind_.api().fields(), dotted);
    if (value || !field) return value ? *value : json::value();
    return field->type() == pb::ApiField::BOOL && field->default_().empty() ? json::value(false) : default_of(*field);
  }

  const pb::Method* method_for(const Difference& difference) const {
    const pb::Method* general = nullptr;
    for (const auto& method : kind_.api().update()) {
      const auto names_it = [&](const std::string& field) {
        return (covers(field, in_api(difference.api_field)) || covers(field, difference.api_field)) &&
               (method.when().empty() ||
                parse_json(method.when()) == std::optional<json::value>(std::in_place, new_value(field)));
      };
      if (std::ranges::any_of(method.fields(), names_it)) return &method;
      if (method.fields().empty() && !general) general = &method;
    }
    return general;
  }

  // What the mask names, and what is sent whole, when something at that path changes.
  std::string unit_of(const pb::Method& method, const std::string& path) const {
    for (const auto& field : method.fields()) {
      if (covers(field, path) && field.contains('.')) return field;
    }
    auto end = path.find('.');
    while (end != std::string::npos) {
      const auto* field = find_api_field(kind_.api().fields(), path.substr(0, end));
      if (!field || !field->masked_within()) break;
      end = path.find('.', end + 1);
    }
    return path.substr(0, end);
  }

  void fill(Request& request, bool is_last) {
    const auto& method = request.method;
    std::set<std::string> paths;
    std::set<std::string> witnesses;
    for (const auto& difference : request.differences) {
      paths.insert(in_api(difference.api_field));
      if (!difference.field || !difference.field->write_only) witnesses.insert(difference.api_field);
    }
    for (const auto& [by, displaced] : diff_.displaced) {
      if (std::ranges::any_of(request.differences,
                              [&](const auto& difference) { return covers(by, difference.api_field); })) {
        paths.insert(in_api(displaced));
      }
    }
    // Each call starts from what those before it will have left.
    auto next = is_last ? final_ : current_;
    std::set<std::string> units;
    for (const auto& path : paths) {
      copy_at(final_, next, path);
      units.insert(unit_of(method, path));
    }
    request.mask.assign(units.begin(), units.end());
    request.witnesses.assign(witnesses.begin(), witnesses.end());
    const auto value = new_value(*paths.begin());
    request.parameters["value"] = value.is_string() ? text_of(&value) : to_text(value);
    if (method.body() != pb::Method::NONE) request.body = body(method, units, next);
    current_ = std::move(next);
  }

  json::object body(const pb::Method& method, const std::set<std::string>& units, const json::object& next) const {
    auto body = method.body() == pb::Method::WHOLE ? next : json::object();
    for (const auto& unit : units) {
      const auto* value = find(next, unit);
      if (method.body() != pb::Method::MERGE_PATCH) {
        copy_at(next, body, unit);
      } else if (value || !object_of(find(current_, unit)).empty()) {
        // A map that is emptied loses its keys one by one, since null for all of it is not what every API takes.
        const auto* field = find_api_field(kind_.api().fields(), unit);
        const bool is_map = field && field->shape() == pb::ApiField::MAP;
        put(body, unit,
            value || is_map ? patch_between(find(current_, unit), value ? *value : json::object()) : json::value());
      } else {
        put(body, unit, nullptr);
      }
    }
    carry(method, next, body);
    carry(method, in_api_form(context_, live_), body);
    body.erase("name");
    return body;
  }

  const Context& context_;
  const Kind& kind_;
  const json::object& live_;
  const Diff& diff_;
  json::object current_;
  const json::object final_;
};

}  // namespace

std::expected<std::vector<Request>, Obstacle> update_requests(const Context& context, const json::object& live,
                                                              const Diff& diff) {
  if (diff.differences.empty()) return {};
  return Updates(context, live, diff).requests();
}

}  // namespace kedge
