#include "ops/sandbox/methods.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ops/sandbox/document.h"
#include "ops/sandbox/fields.h"
#include "ops/sandbox/scalars.h"
#include "ops/sandbox/update.h"

namespace kedge::sandbox {
namespace {

constexpr std::uint64_t kMadeIdBase = 7'000'000'000'000'000'000;  // Google's are decimal numbers of about this size.

const json::object& nothing() {
  static const json::object kNothing;
  return kNothing;
}

Subject subject_of(Store& store, const Kind& kind, const Parameters& parameters) {
  std::string name = expand(kind.api.name(), parameters);
  const json::object* before = store.table(kind.type).find(name);
  return {store, std::move(name), parameters, before == nullptr ? nothing() : *before};
}

bool exists(const Subject& subject) { return &subject.before != &nothing(); }

// An id that no resource could have is refused rather than not found.
std::unexpected<Error> missing(const Call& call) {
  const Verdict verdict = call.kind->check_id(parameter(call.parameters, "id"));
  return verdict || call.kind->rules.makes_ids ? not_found(call.name) : std::unexpected(verdict.error());
}

Verdict check_parent(const Kind& kind, const Subject& subject) {
  return kind.rules.check_parent == nullptr ? Verdict() : kind.rules.check_parent(subject);
}

// Checks the id that the caller chose, or makes one.
Verdict settle_id(Store& store, Call& call, Parameters& parameters) {
  const Kind& kind = *call.kind;
  if (parameters.contains("id")) return kind.check_id(parameters["id"]);
  if (!kind.rules.makes_ids) return invalid("the id of the new resource is required");
  if (call.made_id.empty()) call.made_id = std::to_string(kMadeIdBase + store.next_serial());
  parameters["id"] = call.made_id;
  return {};
}

Verdict check_vacant(const Kind& kind, const Subject& subject) {
  if (exists(subject)) return already_exists(fmt::format("{} already exists", subject.name));
  return check_parent(kind, subject);
}

Verdict check_unique(Store& store, const Kind& kind, const std::string& name, const json::object& resource,
                     std::string_view own_name) {
  if (kind.api.unique_by().empty()) return {};
  for (const std::string& holder : store.table(kind.type).holders(kind.unique_key(name, resource))) {
    if (holder == own_name) continue;
    return already_exists(fmt::format("{} already has the same {}", holder, fmt::join(kind.api.unique_by(), ", ")));
  }
  return {};
}

void complete(const Kind& kind, const Subject& subject, json::object& resource) {
  if (find_field(kind.api.fields(), "name") != nullptr) resource["name"] = kind.name_value(subject.parameters);
  if (kind.rules.complete != nullptr) {
    kind.rules.complete(subject, resource);
  } else {
    pick_values(kind.api.fields(), resource);
  }
}

// The end that a create and an update share.
Answer commit(const Kind& kind, const Subject& subject, json::object after) {
  const bool is_update = exists(subject);
  complete(kind, subject, after);
  Verdict verdict = kind.rules.check_write == nullptr ? Verdict() : kind.rules.check_write(subject, after);
  if (verdict) verdict = check_unique(subject.store, kind, subject.name, after, subject.name);
  if (!verdict) return std::unexpected(verdict.error());
  subject.store.table(kind.type).write(subject.name, after);
  return present(subject.store, kind, std::move(after), is_update);
}

json::object read(Store& store, const Call& call, const json::object& resource) {
  json::object shown = present(store, *call.kind, resource);
  const std::string_view view = call.kind->rules.has_views ? parameter(call.query, "view") : "";
  if (view.empty() ? call.route->action == Action::kList : view == "BASIC") {
    for (const std::string& field : call.kind->api.list().omits()) shown.erase(field);
  }
  return shown;
}

Answer get(Store& store, const Call& call) {
  const json::object* resource = store.table(call.kind->type).find(call.name, Table::View::kLagging);
  if (resource == nullptr) return missing(call);
  return read(store, call, *resource);
}

// A token is the last name of its page, percent-encoded, so a caller that does not encode it again is found out.
std::string page_token(std::string_view name) {
  std::string token;
  for (const char c : name) {
    token += c == '/' || c == '%' ? fmt::format("%{:02X}", static_cast<int>(c)) : std::string(1, c);
  }
  return token;
}

Result<std::size_t> page_size_of(const Call& call, std::int64_t configured) {
  const std::string_view key = call.kind->page_size_key();
  const auto asked = call.query.contains(key) ? parse_integer(parameter(call.query, key)) : 0;
  if (!asked || *asked < 0) return invalid(fmt::format("{} must be a whole number", key));
  if (*asked == 0) return configured == 0 ? kDefaultPageSize : configured;
  return std::min(*asked, configured == 0 ? kMaxPageSize : configured);
}

bool is_listed(const Call& call, std::string_view name) {
  return std::ranges::includes(match(call.kind->api.name(), name).value_or(Parameters()), call.parameters);
}

Answer list(Store& store, const Call& call, std::int64_t configured_size) {
  const Kind& kind = *call.kind;
  const Subject parent = subject_of(store, kind, call.parameters);
  const std::string& prefix = parent.name;
  if (const Verdict verdict = check_parent(kind, parent); !verdict) return std::unexpected(verdict.error());
  const auto size = page_size_of(call, configured_size);
  if (!size) return std::unexpected(size.error());
  const std::string_view token = parameter(call.query, "pageToken");
  const std::string after = percent_decode(token).value_or("");
  if (!token.empty() && (!after.starts_with(prefix) || page_token(after) != token)) {
    return invalid("pageToken is not one that this listing gave out");
  }

  json::object page;
  json::array items;
  std::string_view last;
  const auto visit = [&](const std::string& name, const json::object& resource) {
    if (!is_listed(call, name)) return true;
    if (items.size() == *size) {
      page["nextPageToken"] = page_token(last);
      return false;
    }
    items.emplace_back(read(store, call, resource));
    last = name;
    return true;
  };
  store.table(kind.type).scan(prefix, after, Table::View::kLagging, visit);
  if (!items.empty()) page[kind.api.list().items()] = std::move(items);
  return page;
}

Verdict add_query_fields(Call& call) {
  for (const pb::ApiField& field : call.kind->api.fields()) {
    if (!field.in_query() || !call.query.contains(field.name())) continue;
    auto value = decode_parameter(field, parameter(call.query, field.name()));
    if (!value) return std::unexpected(value.error());
    call.body[field.name()] = *std::move(value);
  }
  return {};
}

Answer create(Store& store, Call& call) {
  const Kind& kind = *call.kind;
  Verdict verdict = decode(kind.api.fields(), call.body, Nulls::kInFields);
  if (verdict) verdict = add_query_fields(call);
  if (verdict) verdict = settle_id(store, call, call.parameters);
  if (!verdict) return std::unexpected(verdict.error());
  if (find_field(kind.api.fields(), "name") != nullptr) call.body["name"] = kind.name_value(call.parameters);

  const Subject subject = subject_of(store, kind, call.parameters);
  verdict = normalise(kind.api.fields(), call.body, true);
  if (verdict) verdict = check_vacant(kind, subject);
  if (!verdict) return std::unexpected(verdict.error());
  Answer answer = commit(kind, subject, std::move(call.body));
  if (answer) call.name = subject.name;
  return answer;
}

Answer update(const Subject& subject, Call& call) {
  const pb::Api& api = call.kind->api;
  const pb::Method& method = call.route->method;
  const bool merges = method.body() == pb::Method::MERGE_PATCH && method.mask() == pb::Method::NO_MASK;
  const Verdict verdict = decode(api.fields(), call.body, merges ? Nulls::kInMapsToo : Nulls::kInFields);
  if (!verdict) return std::unexpected(verdict.error());
  Answer after = updated(api, method, subject.before, call.body, call.mask);
  return after ? commit(*call.kind, subject, *std::move(after)) : after;
}

void erase(const Kind& kind, const Subject& subject) {
  if (kind.rules.on_delete != nullptr) kind.rules.on_delete(subject);
  subject.store.table(kind.type).write(subject.name, std::nullopt);
}

Answer destroy(const Subject& subject, const Kind& kind) {
  const Verdict verdict = kind.rules.check_delete == nullptr ? Verdict() : kind.rules.check_delete(subject);
  if (!verdict) return std::unexpected(verdict.error());
  erase(kind, subject);
  return json::object();
}

Result<Parameters> destination_of(const Call& call) {
  const pb::Move& move = call.kind->api.move();
  for (const auto& [key, value] : call.body) {
    if ((key != move.destination_field() && key != move.id_field()) || !value.is_string()) {
      return invalid(fmt::format("a move takes only the strings {} and {}", move.destination_field(), move.id_field()));
    }
  }
  const std::string& name = call.kind->api.name();
  const std::string format = name.substr(0, name.find('}', name.find(fmt::format("{{{}}}", move.parameter()))) + 1);
  auto parameters = match(format, text_at(call.body, move.destination_field()));
  if (!parameters) return invalid(fmt::format("{} must have the form {}", move.destination_field(), format));
  for (const std::string& key : move.fixed()) {
    if (parameter(*parameters, key) != parameter(call.parameters, key)) {
      return invalid(fmt::format("a move cannot change the {}", key));
    }
  }
  Parameters kept = call.parameters;
  if (!move.id_field().empty()) kept.erase("id");
  if (const auto id = text_at(call.body, move.id_field()); !id.empty()) kept["id"] = id;
  parameters->merge(kept);
  return *std::move(parameters);
}

Answer move_resource(const Subject& source, Call& call) {
  const Kind& kind = *call.kind;
  Store& store = source.store;
  auto parameters = destination_of(call);
  if (!parameters) return std::unexpected(parameters.error());
  Verdict verdict = settle_id(store, call, *parameters);
  const Subject target = subject_of(store, kind, *parameters);
  if (verdict) verdict = check_vacant(kind, target);
  if (verdict) verdict = check_unique(store, kind, target.name, source.before, source.name);
  if (!verdict) return std::unexpected(verdict.error());

  json::object resource = source.before;
  complete(kind, target, resource);
  store.table(kind.type).write(source.name, std::nullopt);
  store.table(kind.type).write(target.name, resource);
  return present(store, kind, std::move(resource));
}

Answer call_verb(const Subject& subject, Call& call) {
  const auto name = call.route->verb(subject, call.body);
  if (!name) return std::unexpected(name.error());
  call.name = *name;
  return present(subject.store, *call.kind, *subject.store.table(call.kind->type).find(*name));
}

}  // namespace

Answer perform(Store& store, Call& call, std::int64_t page_size) {
  const Action action = call.route->action;
  if (action == Action::kGet) return get(store, call);
  if (action == Action::kList) return list(store, call, page_size);
  if (action == Action::kCreate) return create(store, call);

  const Subject subject = subject_of(store, *call.kind, call.parameters);
  if (action == Action::kOther) return call_verb(subject, call);
  if (!exists(subject)) return missing(call);
  if (action == Action::kUpdate) return update(subject, call);
  return action == Action::kMove ? move_resource(subject, call) : destroy(subject, *call.kind);
}

json::object present(Store& store, const Kind& kind, json::object resource, bool answers_update) {
  hide_write_only(kind.api.fields(), resource);
  if (kind.rules.present != nullptr) kind.rules.present(store, resource, answers_update);
  return resource;
}

json::object write_by_hand(Store& store, const Kind& kind, const std::string& name, json::object patch, bool afresh) {
  const Fields& fields = kind.api.fields();
  const Subject found = subject_of(store, kind, *match(kind.api.name(), name));
  const Subject subject{store, name, found.parameters, afresh ? nothing() : found.before};
  json::object resource = subject.before;
  std::ignore = decode(fields, patch, Nulls::kInMapsToo);
  const auto apply = [&] {
    merge_patch(resource, patch);
    std::ignore = normalise(fields, resource, afresh);
  };
  apply();
  complete(kind, subject, resource);
  apply();  // The patch has the last word, even on the server's own values.
  store.table(kind.type).write(name, resource);
  return present(store, kind, std::move(resource));
}

void delete_by_hand(Store& store, const Kind& kind, const std::string& name) {
  erase(kind, subject_of(store, kind, *match(kind.api.name(), name)));
}

}  // namespace kedge::sandbox
