#include "reconcilers/schema/import/calls.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "reconcilers/schema/import/api_fields.h"
#include "reconcilers/schema/import/behaviour.h"
#include "reconcilers/schema/import/words.h"
#include "reconcilers/schema/text.h"

namespace kedge::importing {
namespace {

using Members = std::map<std::string, const json::value*>;

// Sorted, since Google serves the keys of a document in any order.
Members sorted(const json::object& object) {
  Members members;
  for (const auto& pair : object) members.emplace(pair.key(), &pair.value());
  return members;
}

Members parameters_at(const json::object& method, std::string_view location) {
  auto found = sorted(object_of(method.if_contains("parameters")));
  std::erase_if(found, [&](const auto& pair) { return text_in(pair.second, "location") != location; });
  return found;
}

bool is_mask(const Members::value_type& entry) {
  return entry.first == "updateMask" ||
         (text_in(entry.second, "format") == "google-fieldmask" && !entry.first.starts_with("read"));
}

class ApiReader {
 public:
  ApiReader(const Discovery& discovery, const Discovery::Resource& resource, ResourceName name)
      : discovery_(discovery),
        resource_(resource),
        name_(std::move(name)),
        type_(resource.method("get").if_contains("response")),
        is_named_whole_(parameters_at(resource.method("get"), "path").size() == 1) {}

  std::expected<Draft, std::string> read(const Placement& placement, const Descriptors* descriptors) {
    static const RE2 kHost("https://([^/]+)/(.*)");
    std::string root;
    RE2::FullMatch(text_at(discovery_.root(), "rootUrl"), kHost, api().mutable_host(), &root);
    api().set_base_path("/" + root + text_at(discovery_.root(), "servicePath") + name_.prefix());
    api().set_name(name_.text());
    take_places(placement);
    import_fields(discovery_, *type_, descriptors, draft_);
    operations();
    if (placement.in_any_scope && api().operations() == pb::COMPUTE) join_scopes();
    *api().mutable_get() = call("get").value_or(pb::Method());
    if (!api().has_get() || api().get().verb() != "GET") return unfit("get", "is no plain GET of the resource's name");
    list();
    if (auto made = create(); !made) return std::unexpected(made.error());
    updates();
    if (auto remove = call("delete"); remove && remove->path().starts_with("{name}")) {
      *api().mutable_delete_() = std::move(*remove);
    } else {
      draft_.notes.emplace_back("api.delete: there is no call that takes only a name, so resources are abandoned");
    }
    iam();
    return std::move(draft_);
  }

 private:
  pb::Api& api() { return draft_.api(); }
  pb::ApiField* field(std::string_view name) { return field_named(*api().mutable_fields(), name); }
  const json::object& method(std::string_view name) const { return resource_.method(name); }
  std::string create_name() const { return method("create").empty() ? "insert" : "create"; }

  std::unexpected<std::string> unfit(const std::string& method_name, std::string_view why) const {
    return std::unexpected(discovery_.fault_at(resource_.place + ".methods." + method_name,
                                               fmt::format("{}, so kedge cannot reconcile it", why)));
  }

  bool is_resource(const json::value* type) const { return ref_of(type) == ref_of(type_); }

  pb::Dialect dialect_of(const json::object& of) const {
    const auto* answer = of.if_contains("response");
    const auto& has = discovery_.properties(answer);
    if (is_resource(answer)) return pb::SYNCHRONOUS;
    if (has.contains("done") && has.contains("name")) return pb::LONGRUNNING;
    if (has.contains("targetLink") && has.contains("httpErrorStatusCode")) return pb::COMPUTE;
    if (has.contains("targetLink") && has.contains("clusterConditions")) return pb::CONTAINER;
    return has.contains("targetLink") && has.contains("targetProject") ? pb::SQL_ADMIN : pb::SYNCHRONOUS;
  }

  void operations() {
    bool is_foreign = false;
    for (const auto* name : {"create", "insert", "patch", "update", "delete"}) {
      const auto* answer = method(name).if_contains("response");
      if (dialect_of(method(name)) != pb::SYNCHRONOUS) {
        api().set_operations(dialect_of(method(name)));
      } else if (!is_resource(answer) && ref_of(answer).ends_with("Operation")) {
        is_foreign = true;
      }
    }
    if (!is_foreign) return;
    draft_.notes.emplace_back(
        "api.operations: kedge cannot poll this service's operations, so only a later read shows how a write ended");
  }

  void take_places(const Placement& placement) {
    static const RE2 kOnlyGlobal("/locations/global/");
    if (placement.in_any_scope) RE2::Replace(api().mutable_name(), kOnlyGlobal, "/locations/{location}/");
    const auto is_regional = [&](const json::value& endpoint) {
      return text_in(&endpoint, "endpointUrl") ==
             fmt::format("https://{}-{}/", text_in(&endpoint, "location"), api().host());
    };
    if (api().name().contains("{location}") &&
        std::ranges::any_of(array_of(find(discovery_.root(), "endpoints")), is_regional))
      api().set_host("{location}-" + api().host());
  }

  void join_scopes() {
    api().set_name(name_.scoped());
    for (const auto& other : discovery_.resources()) {
      if (!is_resource(other.method("get").if_contains("response"))) continue;
      const auto name = ResourceName::of(other.method("get"), {});
      if (name && name->scoped() == name_.scoped()) twins_.push_back(other);
    }
  }

  // Nothing if it lies elsewhere, or wants a parameter that kedge has no value for.
  std::optional<pb::Method> call(std::string_view name, bool takes_query = false) const {
    const auto& source = method(name);
    const auto path = source.empty() ? std::nullopt : name_.path_of(source);
    if (!path) return std::nullopt;
    pb::Method made;
    made.set_verb(text_at(source, "httpMethod"));
    made.set_path(*path);
    for (const auto& entry : parameters_at(source, "query")) {
      if (!takes_query && is_true(member(entry.second, "required")) && !is_mask(entry)) return std::nullopt;
    }
    if (made.verb() == "GET") return made;
    const auto takes_id = [&](const Discovery::Resource& each) {
      return each.method(name).empty() || find(each.method(name), "parameters.requestId") != nullptr;
    };
    made.set_request_id(takes_id(resource_) && std::ranges::all_of(twins_, takes_id));
    made.set_synchronous(draft_.kind.api().operations() != pb::SYNCHRONOUS && dialect_of(source) == pb::SYNCHRONOUS);
    return made;
  }

  // Says where in the request the resource goes; false if it has no place there.
  bool wrap(const json::object& source, pb::Method& made) const {
    if (is_resource(source.if_contains("request"))) return true;
    for (const auto& [name, type] : sorted(discovery_.properties(source.if_contains("request")))) {
      if (!is_resource(type)) continue;
      made.set_envelope(name);
      return true;
    }
    return false;
  }

  Members beside_envelope(const json::object& source, const pb::Method& made) const {
    return made.envelope().empty() ? Members() : sorted(discovery_.properties(source.if_contains("request")));
  }

  void list() {
    const auto made = call("list");
    if (!made || made->verb() != "GET" || made->path() != "{collection}") return;
    for (const auto& [name, type] : sorted(discovery_.properties(method("list").if_contains("response")))) {
      const auto* item = member(type, "items");
      if (!item || (!is_resource(item) && name != name_.collection() && name != "items")) continue;
      api().mutable_list()->set_path(made->path());
      api().mutable_list()->set_items(name);
    }
  }

  std::expected<void, std::string> create() {
    const auto& source = method(create_name());
    auto made = call(create_name(), true);
    if (!made) return unfit(create_name(), "does not go to the URL of the resource or of its collection");
    if (!wrap(source, *made)) return unfit(create_name(), "does not take the resource that get returns");
    auto query = parameters_at(source, "query");
    const auto beside = beside_envelope(source, *made);
    if (const auto id = id_among(query); !id.empty()) {
      made->set_path(fmt::format("{}?{}={{id}}", made->path(), id));
      query.erase(id);
    } else if (const auto key = id_among(beside); !key.empty()) {
      fill(*made, key, "{id}");
      if (field("name") && field("name")->required()) made->set_name_value(name_value());
    } else if (!made->path().starts_with("{name}")) {
      id_in_resource(*made);
    }
    for (const auto& [name, type] : beside) {
      pb::ApiField other;
      take_stated_behaviour(text_in(type, "description"), other);
      if (other.required() && name != made->envelope() && name != id_among(beside) && name != "parent")
        return unfit(create_name(), fmt::format("requires {} beside the resource", quote(name)));
    }
    *api().mutable_create() = std::move(*made);
    query_fields(query);
    if (auto* name = field("name")) {
      name->clear_required();
      name->clear_server_picks();
    }
    return {};
  }

  std::string id_among(const Members& members) const {
    const auto own = stem_of(name_.collection());
    const auto type = stem_of(ref_of(type_));
    std::vector<std::string> others;
    for (const auto& [name, value] : members) {
      auto words = words_of(name.substr(name.rfind('.') + 1));
      if (words.back() != "id" || text_in(value, "type") != "string") continue;
      words.pop_back();
      const auto stem = fmt::to_string(fmt::join(words, ""));
      if (own.ends_with(stem) || stem.ends_with(own) || type.ends_with(stem)) return name;
      static const RE2 kOfTheName("(?i)(final|last) (component|segment|part)|ID to (use|assign)");
      if (RE2::PartialMatch(text_in(value, "description"), kOfTheName)) others.push_back(name);
    }
    return others.size() == 1 ? others.front() : "";
  }

  static void fill(pb::Method& made, const std::string& path, const std::string& value) {
    auto& entry = *made.add_fill();
    entry.set_path(path);
    entry.set_value(value);
  }

  // The field that holds a part of the name, under one of its usual names.
  static const pb::ApiField* holder_of(const ApiFields& fields, const std::string& part) {
    const auto found = std::ranges::find_if(fields, [&](const pb::ApiField& each) {
      return is_one_text(each) && !each.output_only() && (each.name() == part + "Id" || each.name() == part + "Name");
    });
    return found == fields.end() ? nullptr : &*found;
  }

  void id_in_resource(pb::Method& made) {
    const auto own = singular(name_.collection());
    const auto prefix = made.envelope().empty() ? "" : made.envelope() + ".";
    const auto* name = field("name");
    const auto* id = field("id");
    if (name && !name->output_only() && is_named_by_client(draft_.prose["name"], is_named_whole_)) {
      made.set_name_value(name_value());
      return take_id_pattern();
    }
    const auto* reference = field(own + "Reference");
    const auto& holders = reference ? reference->fields() : api().fields();
    const auto outer = prefix + (reference ? reference->name() + "." : "");
    if (const auto* holder = holder_of(holders, own); holder && !is_made_by_server(draft_.prose[holder->name()])) {
      fill(made, outer + holder->name(), "{id}");
      for (const auto& hole : parameters_in(name_.text())) {
        if (const auto* part = holder_of(holders, hole)) fill(made, outer + part->name(), "{" + hole + "}");
      }
    } else if (name && id && is_one_text(*id) && !id->output_only() && !is_made_by_server(draft_.prose["id"])) {
      fill(made, prefix + "id", "{id}");
    } else {
      api().set_server_id(true);
      draft_.notes.emplace_back(
          "api.server_id: the create has no sure place for an id, so the server is taken to pick it");
    }
  }

  // Where a URL takes the name whole, the resource mostly holds it whole.
  std::string name_value() {
    static const RE2 kWhole("(?i)resource name|^identifier|full(y.qualified)? name");
    const auto& prose = draft_.prose["name"];
    const auto parameters = parameters_at(method("get"), "path");
    const bool shows_path = prose.contains(name_.collection() + "/");
    if (!is_named_whole_) return "{id}";
    if (parameters.contains("name")) return shows_path || RE2::PartialMatch(prose, kWhole) ? "{name}" : "{id}";
    return shows_path && !parameters.begin()->first.ends_with("Name") ? "{name}" : "{id}";
  }

  void take_id_pattern() {
    const auto pattern = text_in(discovery_.properties(type_).if_contains("name"), "pattern");
    if (!is_named_whole_ && RE2(pattern, RE2::Quiet).ok()) api().set_id_pattern(pattern);
  }

  void query_fields(const Members& query) {
    // These steer one call, and say nothing of the resource.
    static const RE2 kOfTheCall(
        "requestId|validateOnly|clientOperationId|dryRun|userProject|projection|parent|.*\\W.*");
    for (const auto& [name, parameter] : query) {
      if (RE2::FullMatch(name, kOfTheCall) || field(name) || is_true(member(parameter, "repeated"))) continue;
      *api().add_fields() = query_field(name, object_of(parameter));
      draft_.prose[name] = text_in(parameter, "description");
    }
  }

  void updates() {
    if (api().operations() == pb::COMPUTE) {
      for (const auto& entry : sorted(*resource_.methods)) setter(entry.first);
    }
    if (general_update("patch") || general_update("update")) return;
    for (auto& each : *api().mutable_fields()) {
      const auto sets_it = [&](const pb::Method& update) { return update.fields(0) == each.name(); };
      if (!each.output_only() && std::ranges::none_of(api().update(), sets_it)) each.set_immutable(true);
    }
  }

  // setLabels and its like. The method's own name must say which field it sets: several share one type of request.
  void setter(const std::string& name) {
    auto made = name.starts_with("set") ? call(name) : std::nullopt;
    if (!made || !made->path().starts_with("{name}/")) return;
    for (const auto& [key, type] : sorted(discovery_.properties(method(name).if_contains("request")))) {
      if (!field(key)) return;
      if (name == "set" + capitalized(key)) {
        made->add_fields(key);
      } else if (lower(key).ends_with("fingerprint")) {
        made->add_carry(key);
      } else {
        return;
      }
    }
    if (made->fields().empty()) return;
    field(made->fields(0))->clear_output_only();
    field(made->fields(0))->clear_immutable();
    made->set_repeatable(true);
    *api().add_update() = std::move(*made);
  }

  bool general_update(std::string_view name) {
    const auto& source = method(name);
    auto made = call(name);
    if (!made || !made->path().starts_with("{name}") || !wrap(source, *made)) return false;
    for (const auto& [members, place] : {std::pair(beside_envelope(source, *made), pb::Method::IN_BODY),
                                         std::pair(parameters_at(source, "query"), pb::Method::IN_QUERY)}) {
      const auto mask = std::ranges::find_if(members, is_mask);
      if (mask == members.end()) continue;
      made->set_mask(place);
      made->set_mask_name(mask->first == "updateMask" ? "" : mask->first);
    }
    // Only the older APIs merge. A newer one with no mask may take what is left out as cleared.
    if (made->verb() != "PATCH" || made->mask() == pb::Method::NO_MASK) {
      made->set_body(made->verb() == "PATCH" && !is_named_whole_ ? pb::Method::MERGE_PATCH : pb::Method::WHOLE);
    }
    if (field("name") && (made->body() == pb::Method::WHOLE || !made->envelope().empty())) {
      const auto& at_create = api().create().name_value();
      made->set_name_value(!at_create.empty() ? at_create : is_named_whole_ ? "{name}" : "");
    }
    for (const auto* token : {"etag", "fingerprint"}) {
      if (field(token)) made->add_carry(token);
    }
    *api().add_update() = std::move(*made);
    return true;
  }

  void iam() {
    const auto get = call("getIamPolicy");
    const auto set = call("setIamPolicy");
    if (!get || !set || !get->path().starts_with("{name}")) return;
    auto& made = *api().mutable_iam();
    auto path = get->path();
    // Without the version, a policy comes back with its conditions hidden, and a write would lose them.
    for (const auto& entry : parameters_at(method("getIamPolicy"), "query")) {
      if (entry.first.ends_with("equestedPolicyVersion")) path += "?" + entry.first + "=3";
    }
    if (discovery_.properties(method("getIamPolicy").if_contains("request")).contains("options"))
      made.set_get_body(R"({"options": {"requestedPolicyVersion": 3}})");
    made.mutable_get()->set_verb(get->verb());
    made.mutable_get()->set_path(path);
    made.mutable_set()->set_verb(set->verb());
    made.mutable_set()->set_path(set->path());
    if (discovery_.properties(method("setIamPolicy").if_contains("request")).contains("policy"))
      made.mutable_set()->set_envelope("policy");
  }

  const Discovery& discovery_;
  const Discovery::Resource& resource_;
  const ResourceName name_;
  const json::value* type_;
  const bool is_named_whole_;               // A URL takes the name as one parameter, as in Google's newer APIs.
  std::vector<Discovery::Resource> twins_;  // the same collection in each scope
  Draft draft_;
};

}  // namespace

std::expected<Draft, std::string> import_api(const Discovery& discovery, const Discovery::Resource& resource,
                                             const Placement& placement, const Descriptors* descriptors) {
  const auto unfit = [&](const std::string& place, std::string_view why) {
    return std::unexpected(
        discovery.fault_at(resource.place + place, fmt::format("{}, so kedge cannot reconcile it", why)));
  };
  const auto& get = resource.method("get");
  if (get.empty()) return unfit("", "has no get method");
  if (resource.method("create").empty() && resource.method("insert").empty())
    return unfit("", "has no create or insert method");
  const auto* type = get.if_contains("response");
  if (ref_of(type).empty() || discovery.properties(type).empty()) return unfit(".methods.get", "returns no fields");
  if (discovery.properties(type).size() > kMostFields)
    return unfit(".methods.get", fmt::format("returns more than {} fields", kMostFields));
  auto name = ResourceName::of(get, placement);
  if (!name) return std::unexpected(discovery.fault_at(resource.place + ".methods.get", name.error()));
  return ApiReader(discovery, resource, std::move(*name)).read(placement, descriptors);
}

}  // namespace kedge::importing
