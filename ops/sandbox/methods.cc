#include "ops/sandbox/methods.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/json/parse.hpp>
#include <utility>

#include "ops/sandbox/document.h"
#include "ops/sandbox/fields.h"
#include "ops/sandbox/links.h"
#include "ops/sandbox/policies.h"
#include "ops/sandbox/scalars.h"
#include "ops/sandbox/tokens.h"
#include "ops/sandbox/update.h"

namespace kedge::sandbox {
namespace {

constexpr std::uint64_t kMadeIdBase = 7'000'000'000'000'000'000;  // Google's are decimal numbers of about this size.

const json::object& nothing() {
  static const json::object kNothing;
  return kNothing;
}

// An id that no resource could have is refused rather than not found.
std::unexpected<Error> missing(const Call& call) {
  const Verdict verdict = call.kind->check_id(parameter(call.parameters, "id"));
  return verdict || call.kind->rules.makes_ids ? not_found(call.name) : std::unexpected(verdict.error());
}

Verdict check_parent(const Kind& kind, const Subject& subject) {
  return kind.rules.check_parent == nullptr ? Verdict() : kind.rules.check_parent(subject);
}

std::string new_id(const Subject& parent) {
  const Kind& kind = parent.kind;
  if (kind.rules.make_id != nullptr) return kind.rules.make_id(parent);
  // Where a resource can go, its id is never given again.
  if (!kind.api.server_id() || kind.api.has_delete_()) return std::to_string(kMadeIdBase + parent.store.next_serial());
  std::int64_t last = 0;
  parent.store.table(kind.type).scan(parent.name, "", Table::View::kCurrent, [&](const std::string& name, const auto&) {
    last = std::max(last, parse_integer(name.substr(parent.name.size())).value_or(0));
    return true;
  });
  return std::to_string(last + 1);
}

// Checks the id that the caller chose, or makes one.
Verdict settle_id(Store& store, Call& call, Parameters& parameters) {
  const Kind& kind = *call.kind;
  if (parameters.contains("id")) return kind.check_id(parameters["id"]);
  if (!kind.rules.makes_ids) return invalid("the id of the new resource is required");
  if (call.made_id.empty()) call.made_id = new_id(subject_of(store, kind, parameters, &call));
  parameters["id"] = call.made_id;
  return {};
}

Verdict check_vacant(const Kind& kind, const Subject& subject) {
  if (exists(subject)) return already_exists(fmt::format("{} already exists", subject.name));
  if (!kind.api.claim().empty() &&
      !subject.store.table(kind.type).holders(kind.claim_key(subject.parameters)).empty()) {
    return already_exists(fmt::format("{} is taken", expand(kind.api.claim(), subject.parameters)));
  }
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

// Adds the fields that follow from the name.
void stamp(const Subject& subject, json::object& resource) {
  const Kind& kind = subject.kind;
  if (find_field(kind.api.fields(), "name") != nullptr) resource["name"] = kind.name_value(subject.parameters);
  for (const auto& fill : kind.own_fills()) {
    const std::string value = expand(kind.in_full(fill.value()), subject.parameters);
    if (!value.empty() && value != kEmptyParameter)
      place_at(resource, fill.path()) = boost::replace_all_copy(value, kSlashInParameter, "/");
  }
}

void complete(const Kind& kind, const Subject& subject, json::object& resource) {
  stamp(subject, resource);
  if (kind.rules.complete != nullptr) {
    kind.rules.complete(subject, resource);
  } else {
    if (find_field(kind.api.fields(), "selfLink") != nullptr && kind.api.operations() == pb::COMPUTE)
      resource["selfLink"] = full_link(subject, subject.name);
    pick_values(kind.api.fields(), resource);
  }
}

// The end that a create and an update share.
Answer commit(const Kind& kind, const Subject& subject, json::object after) {
  complete(kind, subject, after);
  Verdict verdict = kind.rules.check_write == nullptr ? Verdict() : kind.rules.check_write(subject, after);
  if (verdict) verdict = check_unique(subject.store, kind, subject.name, after, subject.name);
  if (!verdict) return std::unexpected(verdict.error());
  renew_tokens(subject, after);
  if (kind.rules.on_write != nullptr) kind.rules.on_write(subject, after);
  subject.store.table(kind.type).write(subject.name, after);
  return present(subject, std::move(after));
}

json::object read(Store& store, Call& call, const std::string& name, const json::object& resource) {
  const Kind& kind = *call.kind;
  // Only a rule looks at the parameters, and taking each name of a long listing apart is slow.
  const auto parameters = kind.rules.show == nullptr ? std::nullopt : match(kind.api.name(), name);
  json::object shown = present({store, name, parameters.value_or(Parameters()), resource, call, kind, &call}, resource);
  shuffle_sets(kind.api.fields(), shown, store.moment());
  const std::string_view view = call.kind->rules.has_views ? parameter(call.query, "view") : "";
  if (view.empty() ? call.route->action == Action::kList : view == "BASIC") {
    for (const std::string& field : call.kind->api.list().omits()) erase_at(shown, field);
  }
  return shown;
}

Answer get(Store& store, Call& call) {
  const json::object* resource = store.table(call.kind->type).find(call.name, Table::View::kLagging);
  const auto tombstone = store.tombstones.find({call.kind->type, call.name});
  if (resource == nullptr && tombstone != store.tombstones.end()) resource = &tombstone->second;
  if (resource == nullptr) return missing(call);
  return read(store, call, call.name, *resource);
}

// A token is the last name of its page, percent-encoded, so a caller that does not encode it again is found out.
std::string page_token(std::string_view name) {
  std::string token;
  for (const char c : name) {
    token += c == '/' || c == '%' ? fmt::format("%{:02X}", static_cast<int>(c)) : std::string(1, c);
  }
  return token;
}

Result<std::size_t> page_size_of(const Call& call) {
  const std::int64_t configured = call.page_size;
  const std::string_view key = call.kind->page_size_key();
  const auto asked = call.query.contains(key) ? parse_integer(parameter(call.query, key)) : 0;
  if (!asked || *asked < 0) return invalid(fmt::format("{} must be a whole number", key));
  if (*asked == 0) return configured == 0 ? kDefaultPageSize : configured;
  return std::min(*asked, configured == 0 ? kMaxPageSize : configured);
}

// A parameter that is no part of the name is a field to filter by.
bool is_listed(const Call& call, std::string_view name, const json::object& resource) {
  const Parameters own = match(call.kind->api.name(), name).value_or(Parameters());
  return std::ranges::all_of(call.parameters, [&](const auto& pair) {
    return (own.contains(pair.first) ? parameter(own, pair.first) : text_at(resource, pair.first)) == pair.second;
  });
}

// Compute's listing across zones and regions has its items as {"zones/Z": {"disks": [...]}}.
void add_by_scope(json::object& scopes, std::string_view name, const json::value& item) {
  const auto segments = split(name, '/');
  const auto scope = fmt::to_string(fmt::join(segments.begin() + 2, segments.end() - 2, "/"));
  auto& lists = scopes.emplace(scope, json::object()).first->value().get_object();
  lists.emplace(segments[segments.size() - 2], json::array()).first->value().get_array().push_back(item);
}

Answer list(Store& store, Call& call) {
  const Kind& kind = *call.kind;
  const Subject parent = subject_of(store, kind, call.parameters, &call);
  const std::string& prefix = parent.name;
  if (const Verdict verdict = check_parent(kind, parent); !verdict) return std::unexpected(verdict.error());
  const auto size = page_size_of(call);
  if (!size) return std::unexpected(size.error());
  const std::string_view token = parameter(call.query, "pageToken");
  const std::string after = percent_decode(token).value_or("");
  if (!token.empty() && (!after.starts_with(prefix) || page_token(after) != token)) {
    return invalid("pageToken is not one that this listing gave out");
  }

  if (store.moment().partial) return json::object{{"nextPageToken", page_token(token.empty() ? prefix : after)}};

  json::object page;
  json::array items;
  json::object scopes;
  std::string_view last;
  const auto visit = [&](const std::string& name, const json::object& resource) {
    if (!is_listed(call, name, resource)) return true;
    if (items.size() == *size) {
      page["nextPageToken"] = page_token(last);
      return false;
    }
    items.emplace_back(read(store, call, name, resource));
    if (call.route->method.label() == "aggregated") add_by_scope(scopes, name, items.back());
    last = name;
    return true;
  };
  store.table(kind.type).scan(prefix, after, Table::View::kLagging, visit);
  shuffle(items, store.moment());
  if (!items.empty()) page[kind.api.list().items()] = std::move(items);
  if (!scopes.empty()) page[kind.api.list().items()] = std::move(scopes);
  return page;
}

Verdict add_query_fields(const Subject& subject, json::object& body) {
  const Parameters& query = subject.request.query;
  for (const pb::ApiField& field : subject.kind.api.fields()) {
    if (!field.in_query() || !query.contains(field.name())) continue;
    auto value = decode_parameter(field, parameter(query, field.name()));
    if (!value) return std::unexpected(value.error());
    body[field.name()] = *std::move(value);
  }
  return {};
}

bool is_rehearsal(const Subject& subject) { return subject.store.moment().writes == Moment::Writes::kDiscarded; }

// Nothing if the call is a plain create, and no tombstone is in its way.
std::optional<Answer> revive(const Subject& subject) {
  const pb::Api& api = subject.kind.api;
  const bool revives = subject.request.path == api.tombstone().revive().path();
  const auto tombstone = subject.store.tombstones.find({subject.kind.type, subject.name});
  // Where one call does both, it may be repeated.
  if (revives && exists(subject) && subject.request.path == api.create().path())
    return present(subject, subject.before);
  if (tombstone == subject.store.tombstones.end() || exists(subject)) {
    if (!revives || subject.request.path == api.create().path()) return std::nullopt;
    return exists(subject) ? already_exists(fmt::format("{} is not deleted", subject.name)) : not_found(subject.name);
  }
  if (!revives) return already_exists(fmt::format("{} is deleted, and its id is still taken", subject.name));
  json::object resource = tombstone->second;
  erase_at(resource, api.tombstone().api());
  if (!is_rehearsal(subject)) subject.store.tombstones.erase(tombstone);
  return save(subject, std::move(resource));
}

Answer create(Store& store, Call& call, json::object body) {
  if (const Verdict verdict = settle_id(store, call, call.parameters); !verdict)
    return std::unexpected(verdict.error());
  const Subject subject = subject_of(store, *call.kind, call.parameters, &call);
  auto revived = revive(subject);
  Answer answer = revived ? *std::move(revived) : insert(subject, std::move(body));
  if (answer) call.name = subject.name;
  return answer;
}

Answer update(const Subject& subject, const pb::Method& method, json::object body) {
  const bool merges = method.body() == pb::Method::MERGE_PATCH && method.mask() == pb::Method::NO_MASK;
  Verdict verdict = check_carried(subject, method, body);
  for (const std::string& path : method.carry()) {
    if (subject.kind.rules.tokens.contains(path)) erase_at(body, path);
  }
  if (verdict) {
    verdict = decode_body(subject, subject.kind.api.fields(), body, merges ? Nulls::kInMapsToo : Nulls::kInFields);
  }
  if (!verdict) return std::unexpected(verdict.error());
  Answer after = updated(subject, method, body);
  return after ? commit(subject.kind, subject, *std::move(after)) : after;
}

Answer destroy(const Subject& subject, const Kind& kind) {
  const Verdict verdict = kind.rules.check_delete == nullptr ? Verdict() : kind.rules.check_delete(subject);
  if (!verdict) return std::unexpected(verdict.error());
  if (const auto& mark = kind.api.tombstone(); kind.api.has_tombstone() && !is_rehearsal(subject)) {
    json::object& tombstone = subject.store.tombstones[{kind.type, subject.name}] = subject.before;
    place_at(tombstone, mark.api()) = json::parse(mark.value());
  }
  erase(subject);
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
  const Subject target = subject_of(store, kind, *parameters, &call);
  if (verdict) verdict = check_vacant(kind, target);
  if (verdict) verdict = check_unique(store, kind, target.name, source.before, source.name);
  if (!verdict) return std::unexpected(verdict.error());

  json::object resource = source.before;
  complete(kind, target, resource);
  store.moment().cause = Change::Cause::kMove;
  store.table(kind.type).write(source.name, std::nullopt);
  store.table(kind.type).write(target.name, resource);
  return present(target, std::move(resource));
}

Answer call_verb(const Subject& subject, Call& call) {
  const auto name = call.route->verb(subject, call.body);
  if (!name) return std::unexpected(name.error());
  call.name = *name;
  return present(subject, *subject.store.table(call.kind->type).find(*name));
}

Verdict check_parent_exists(const Subject& subject) {
  const std::string& type = subject.kind.rules.parent;
  if (type.empty()) return {};
  // The type has the host before the name, so one slash for each segment.
  const std::string_view name = leading_segments(subject.name, static_cast<int>(std::ranges::count(type, '/')));
  const bool is_wide = name.size() == subject.name.size() || name.ends_with('/');
  return is_wide || subject.store.table(type).find(name) != nullptr ? Verdict() : not_found(name);
}

json::object write_unchecked(const Subject& subject, json::object patch) {
  const Fields& fields = subject.kind.api.fields();
  json::object resource = subject.before;
  std::ignore = decode_body(subject, fields, patch, Nulls::kInMapsToo);
  const auto apply = [&] {
    merge_patch(resource, patch);
    std::ignore = normalise(fields, resource, !exists(subject));
  };
  apply();
  complete(subject.kind, subject, resource);
  apply();  // The patch has the last word, even on the server's own values.
  renew_tokens(subject, resource);
  subject.store.tombstones.erase({subject.kind.type, subject.name});
  subject.store.table(subject.kind.type).write(subject.name, resource);
  return present(subject, std::move(resource));
}

}  // namespace

Subject subject_of(Store& store, const Kind& kind, const Parameters& parameters, Call* call) {
  static const Request kByHand;
  std::string name = expand(kind.api.name(), parameters);
  const json::object* before = store.table(kind.type).find(name);
  const Request* request = call == nullptr ? &kByHand : call;
  return {store, std::move(name), parameters, before == nullptr ? nothing() : *before, *request, kind, call};
}

Answer perform(Store& store, Call& call) {
  const Route& route = *call.route;
  const Subject subject = subject_of(store, *call.kind, call.parameters, &call);
  if (const Verdict verdict = check_parent_exists(subject); !verdict) return std::unexpected(verdict.error());
  if (route.verb != nullptr) return call_verb(subject, call);

  const bool is_labelled = call.action == Action::kOther || call.action == Action::kRead;
  const bool may_be_absent = is_labelled ? !route.path.contains("{id}") : call.action <= Action::kCreate;
  if (!exists(subject) && !may_be_absent && !call.kind->is_container) return missing(call);
  if (is_labelled) {
    if (const Verdict verdict = check_carried(subject, route.method, call.body); !verdict) {
      return std::unexpected(verdict.error());
    }
  }
  return route.handler == nullptr ? standard(subject, call.body) : route.handler(subject);
}

json::object present(const Subject& subject, json::object resource) {
  const Rules& rules = subject.kind.rules;
  hide_write_only(subject.kind.api.fields(), resource);
  if (rules.present != nullptr) rules.present(subject.store, resource, subject.request.action == Action::kUpdate);
  if (rules.show != nullptr) rules.show(subject, resource);
  return resource;
}

json::object replace_by_hand(const Subject& subject, json::object patch) {
  return write_unchecked({subject.store, subject.name, subject.parameters, nothing(), subject.request, subject.kind},
                         std::move(patch));
}

bool exists(const Subject& subject) { return &subject.before != &nothing(); }

bool serves(const Subject& subject, std::string_view type) { return subject.store.kinds().contains(type); }

Subject other(const Subject& subject, std::string_view type, const std::string& name) {
  const Kind& kind = *subject.store.kinds().at(std::string(type));
  return subject_of(subject.store, kind, match(kind.api.name(), name).value_or(Parameters()), subject.call);
}

Answer standard(const Subject& subject, json::object body) {
  Call& call = *subject.call;
  switch (call.action) {
    case Action::kGet:
      return get(subject.store, call);
    case Action::kList:
      return list(subject.store, call);
    case Action::kCreate:
      return create(subject.store, call, std::move(body));
    case Action::kUpdate:
      return update(subject, call.route->method, std::move(body));
    case Action::kDelete:
      return destroy(subject, subject.kind);
    case Action::kMove:
      return move_resource(subject, call);
    case Action::kGetPolicy:
      return get_policy(subject);
    case Action::kSetPolicy:
      return set_policy(subject);
    default:
      return std::unexpected(
          Error{501, status_of(501), fmt::format("the sandbox has no rule for \"{}\"", call.route->method.label())});
  }
}

Answer insert(const Subject& subject, json::object body) {
  const Kind& kind = subject.kind;
  Verdict verdict = decode_body(subject, kind.api.fields(), body, Nulls::kInFields);
  if (verdict) verdict = check_creatable(kind.api.fields(), body);
  if (verdict) verdict = add_query_fields(subject, body);
  stamp(subject, body);
  if (verdict) verdict = normalise(kind.api.fields(), body, true);
  if (verdict) verdict = check_vacant(kind, subject);
  if (!verdict) return std::unexpected(verdict.error());
  return commit(kind, subject, std::move(body));
}

Answer save(const Subject& subject, json::object after) {
  stamp(subject, after);
  const Verdict verdict = normalise(subject.kind.api.fields(), after, false);
  if (!verdict) return std::unexpected(verdict.error());
  return commit(subject.kind, subject, std::move(after));
}

json::object amend(const Subject& subject, json::object patch) { return write_unchecked(subject, std::move(patch)); }

void erase(const Subject& subject) {
  const Kind& kind = subject.kind;
  Store& store = subject.store;
  if (kind.rules.on_delete != nullptr) kind.rules.on_delete(subject);
  for (const auto& [type, child] : store.kinds()) {
    if (child->rules.parent != kind.type) continue;
    for (const std::string& name : store.table(type).names(subject.name + "/")) erase(other(subject, type, name));
  }
  if (kind.api.has_iam()) store.table(kPolicyTable).write(subject.name + std::string(kPolicySuffix), std::nullopt);
  store.table(kind.type).write(subject.name, std::nullopt);
}

}  // namespace kedge::sandbox
