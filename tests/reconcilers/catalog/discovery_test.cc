// Holds the API side of each built-in kind against Google's Discovery documents.
#include "tests/reconcilers/catalog/discovery.h"

#include <fmt/format.h>

#include "reconcilers/schema/path.h"

namespace kedge {
namespace {

// An enum that is longer than this gains values all the time, so a kind may leave it open.
constexpr std::size_t kLongEnum = 12;

pb::ApiField::Type type_of(const json::object& schema) {
  const auto type = text_at(schema, "type");
  const auto format = text_at(schema, "format");
  if (type == "object") return pb::ApiField::OBJECT;
  if (type == "boolean") return pb::ApiField::BOOL;
  if (type == "integer") return pb::ApiField::INT32;
  if (type == "number") return pb::ApiField::NUMBER;
  if (format == "int64" || format == "uint64") return pb::ApiField::INT64;
  if (format == "google-duration") return pb::ApiField::DURATION;
  return format == "google-datetime" || format == "date-time" ? pb::ApiField::TIMESTAMP : pb::ApiField::STRING;
}

bool has_type(const pb::ApiField& field, const json::object& schema) {
  if (field.type() == type_of(schema) || text_at(schema, "type") == "any") return true;
  // It does not fit 32 bits with a sign, and Google takes any whole number as text too.
  if (field.type() == pb::ApiField::INT64 && text_at(schema, "format") == "uint32") return true;
  if (text_at(schema, "type") != "string") return false;
  // An int64 is text on the wire, what is never compared may stay text, and Compute does not mark its times.
  if (field.type() == pb::ApiField::STRING) return type_of(schema) == pb::ApiField::INT64 || field.output_only();
  return field.type() == pb::ApiField::TIMESTAMP && !schema.contains("format");
}

// One API, of a kind or of a part, in one scope.
class Audit {
 public:
  Audit(const Kind& kind, const pb::Api& api, const Service& service, std::string scope, Faults& faults)
      : kind_(kind), api_(api), service_(service), scope_(std::move(scope)), faults_(faults) {}

  bool is_readable() const { return !api_.has_get() || lookup("GET", api_.get().path()) != nullptr; }

  void check_calls() {
    for (const auto& path : {api_.list().path(), api_.list().wide_path()}) {
      if (path.empty()) continue;
      require(is_resource_or_part(listed_by(path)), path + " lists something else");
    }
    for (const auto& field : api_.list().omits()) require_property(resource(), field, "the resource");
    for (const auto* method : {&api_.create(), &api_.delete_(), &api_.tombstone().revive()}) check_write(*method);
    for (const auto& create : api_.create_when()) check_write(create);
    for (const auto& update : api_.update()) check_update(update);
    for (const auto& call : api_.calls()) check_call(call);
    if (api_.has_iam()) check_iam();
    if (api_.has_move()) {
      const auto& request = service_.resolved(find(method_at("POST", api_.move().path()), "request"));
      for (const auto& name : {api_.move().destination_field(), api_.move().id_field()}) {
        require_property(request, name, "the move");
      }
    }
  }

  void check_fields() {
    require(!api_.fields().empty(), api_.name() + " has no fields");
    const auto& read = resource();
    for (const auto& field : api_.fields()) {
      if (field.in_query()) {
        require_parameter(method_of(api_.create()), field.name());  // All in a query is text: no type to compare.
      } else if (field.write_only() && service_.property(read, field.name()).empty()) {
        const auto sends_it = [&](const pb::Method& create) {
          return std::ranges::any_of(create.send(),
                                     [&](const auto& send) { return covers(field.name(), send.from()); });
        };
        if (sends_it(api_.create()) || std::ranges::any_of(api_.create_when(), sends_it)) continue;
        const auto& sent = sent_by(api_.create());
        check_field(field, service_.property(sent, field.name()).empty() ? request_of(api_.create()) : sent, "", false);
      } else {
        check_field(field, read, "", false);
      }
    }
  }

 private:
  void require(bool holds, const std::string& fault) {
    if (!holds) faults_.insert(fault);
  }

  void require_property(const json::object& schema, const std::string& path, const std::string& holder) {
    require(!service_.property(schema, path).empty(), fmt::format("{} has no field {}", holder, path));
  }

  void require_parameter(const json::object& method, const std::string& name) {
    require(method.empty() || !service_.parameter(method, name).empty(), text_at(method, "id") + " takes no ?" + name);
  }

  const json::object* lookup(const std::string& verb, const std::string& url) const {
    auto path = api_.base_path() + split(url, '?').front();
    RE2::GlobalReplace(&path, R"(\{name\})", api_.name());
    RE2::GlobalReplace(&path, R"(\{collection\})", api_.name().substr(0, api_.name().rfind('/')));
    RE2::GlobalReplace(&path, R"(\{(scope|root\*)\})", scope_);
    return service_.method(verb, path);
  }

  // The method that has this verb and path, which must take each parameter of the query.
  const json::object& method_at(const std::string& verb, const std::string& url) {
    const auto* method = url.empty() ? nullptr : lookup(verb, url);
    if (!method) {
      require(url.empty(), trim(fmt::format("the API has no {} {} {}", verb, url, scope_)));
      return object_of(nullptr);
    }
    const auto parts = split(url, '?');
    for (const auto& pair : parts.size() > 1 ? split(parts[1], '&') : std::vector<std::string>()) {
      const auto words = split(pair, '=');
      require_parameter(*method, words.front());
      const auto allowed = names_in(find(service_.parameter(*method, words.front()), "enum"));
      require(allowed.empty() || pair.contains('{') || allowed.contains(words.back()),
              text_at(*method, "id") + " does not take " + pair);
    }
    return *method;
  }

  const json::object& method_of(const pb::Method& method) { return method_at(method.verb(), method.path()); }
  const json::object& request_of(const pb::Method& method) {
    return service_.resolved(find(method_of(method), "request"));
  }
  const json::object& sent_by(const pb::Method& method) {
    return service_.property(request_of(method), method.envelope());
  }

  const json::object& listed_by(const std::string& path) {
    const auto& page = service_.resolved(find(method_at("GET", path), "response"));
    return service_.resolved(find(service_.property(page, api_.list().items()), "items"));
  }

  // An item with a nameless schema of its own must have each field that the listing is not said to omit.
  bool is_resource_or_part(const json::object& item) {
    if (item.contains("id")) return text_at(item, "id") == text_at(resource(), "id");
    return std::ranges::all_of(api_.fields(), [&](const pb::ApiField& field) {
      return service_.property(item, field.name()).empty() ==
             (std::ranges::count(api_.list().omits(), field.name()) > 0);
    });
  }

  // The schema of the resource as it is read. One that only a kind's code reads is known by its fields.
  const json::object& resource() {
    if (api_.has_get()) return service_.resolved(find(method_of(api_.get()), "response"));
    if (api_.has_list()) return listed_by(api_.list().path());
    for (const auto& pair : service_.schemas()) {
      const auto& schema = pair.value().get_object();
      const auto has = [&](const auto& field) { return !service_.property(schema, field.name()).empty(); };
      if (std::ranges::all_of(api_.fields(), has)) return schema;
    }
    return object_of(nullptr);
  }

  void check_call(const pb::Method& ours) {
    const auto& theirs = method_of(ours);
    if (theirs.empty()) return;
    const auto id = text_at(theirs, "id");
    const auto mask = ours.mask_name().empty() ? "updateMask" : ours.mask_name();
    if (ours.mask() == pb::Method::IN_QUERY) require_parameter(theirs, mask);
    if (ours.mask() == pb::Method::IN_BODY) require_property(request_of(ours), mask, id);
    if (ours.request_id()) require_parameter(theirs, "requestId");
    for (const auto& directive : ours.directives()) require_parameter(theirs, directive.parameter());
    if (!ours.envelope().empty()) require_property(request_of(ours), ours.envelope(), id);
    for (const auto& fill : ours.fill()) require_property(request_of(ours), fill.path(), id);
    for (const auto& send : ours.send()) require_property(request_of(ours), send.to(), id);
    for (const auto& path : ours.carry()) require_sent(ours, path);
    // Cloud DNS calls its answer an operation, though the change has been made by then.
    const auto& answer = service_.resolved(find(theirs, "response"));
    const bool starts = text_at(theirs, "response.$ref").ends_with("Operation") &&
                        (find(answer, "properties.done") || find(answer, "properties.targetLink"));
    require(ours.verb() == "GET" || starts == (api_.operations() != pb::SYNCHRONOUS && !ours.synchronous()),
            id + (starts ? " starts an operation" : " is synchronous"));
  }

  void require_sent(const pb::Method& method, const std::string& path) {
    if (path == method.unwrap() || std::ranges::count(method.send(), path, &pb::Method::Send::from) > 0) return;
    const auto inner = path.starts_with(method.unwrap() + ".") ? path.substr(method.unwrap().size() + 1) : path;
    require_property(sent_by(method), inner, text_at(method_of(method), "id"));
  }

  // Unlike a kind's code, the generic reconciler sends only what the file declares.
  void check_write(const pb::Method& ours) {
    check_call(ours);
    const auto& theirs = method_of(ours);
    const auto takes = [&](const char* name) { return !service_.parameter(theirs, name).empty(); };
    const auto id = text_at(theirs, "id");
    const bool masks = takes("updateMask") || !service_.property(request_of(ours), "updateMask").empty();
    // Compute's is optional: without it, a patch merges.
    require(!masks || ours.path().contains("updateMask=") || ours.mask() != pb::Method::NO_MASK ||
                api_.operations() == pb::COMPUTE,
            id + " takes an updateMask");
    // One scope may lack it, and the file has one method for all.
    require(!takes("requestId") || ours.request_id() || !scope_.empty(), id + " takes a requestId");
  }

  void check_update(const pb::Method& update) {
    check_write(update);
    const auto id = text_at(method_of(update), "id");
    if (id.empty() || update.body() == pb::Method::NONE) return;
    for (const auto& path : update.fields()) require_sent(update, path);
    if (!update.fields().empty() && update.unwrap().empty()) return;
    const auto wanted = text_at(service_.property(resource(), update.unwrap()), "id");
    require(text_at(sent_by(update), "id") == wanted, id + " takes no " + wanted);
  }

  void check_iam() {
    const auto& iam = api_.iam();
    require(iam.has_get() && iam.has_set(), "iam needs both get and set");
    for (const auto* method : {&iam.get(), &iam.set()}) {
      require(text_at(method_of(*method), "response.$ref").ends_with("Policy"), method->path() + " gives no policy");
    }
    require(text_at(sent_by(iam.set()), "id").ends_with("Policy"), iam.set().path() + " takes no policy there");
    if (!iam.get_body().empty()) {
      require_property(request_of(iam.get()), "options.requestedPolicyVersion", iam.get().path());
    }
    require((iam.get().path() + iam.get_body()).contains("equestedPolicyVersion"),
            iam.get().path() + " does not ask for version 3, so conditions would be lost");
  }

  bool is_carried(const std::string& path) const {
    return std::ranges::any_of(api_.update(),
                               [&](const auto& update) { return std::ranges::count(update.carry(), path) > 0; });
  }

  bool is_set_by_its_own_call(const std::string& path) const {
    return std::ranges::any_of(api_.update(), [&](const auto& update) {
      return (update.body() == pb::Method::NONE || update.verb() == "POST" || !update.send().empty()) &&
             std::ranges::count(update.fields(), path) > 0;
    });
  }

  void check_field(const pb::ApiField& field, const json::object& holder, const std::string& above, bool is_output) {
    const auto path = above + field.name();
    const auto* declared = member(find(holder, "properties"), field.name());
    if (!field.base_path().empty() && field.base_path() != api_.base_path())
      return require(!declared, fmt::format("{} needs no base_path: {} has it", path, api_.base_path()));
    if (!declared) return require(false, "the API has no field " + path);
    is_output = is_output || field.output_only();
    require(is_output || !is_true(member(declared, "readOnly")) || path == "name" || is_carried(path) ||
                is_set_by_its_own_call(path),
            path + " is read-only");
    const auto& schema = service_.resolved(declared);
    const auto* items = find(schema, "items");
    const auto* entries = find(schema, "additionalProperties");
    const bool is_list = field.shape() == pb::ApiField::LIST || field.shape() == pb::ApiField::SET;
    const bool is_open = field.type() == pb::ApiField::OBJECT && field.fields().empty();
    require(is_list == (items != nullptr), path + (items ? " is a list" : " is not a list"));
    if (is_open && entries && field.shape() == pb::ApiField::SINGLE) return;
    if (entries && text_at(service_.resolved(entries), "type") == "any" && field.shape() == pb::ApiField::MAP) return;
    require((field.shape() == pb::ApiField::MAP) == (entries != nullptr),
            path + (entries ? " is a map" : " is not a map"));
    const auto& value = items ? service_.resolved(items) : entries ? service_.resolved(entries) : schema;
    require(has_type(field, value) || (is_open && text_at(value, "type") == "array"),
            path + " is " + pb::ApiField::Type_Name(type_of(value)));
    // Google adds values and fields at any time, so only ours must be among theirs.
    const auto values = names_in(find(value, "enum"));
    // Manifests are checked against the view, where there is one.
    const auto* checked = find_api_field(kind_.fields(), path);
    require(is_output || !(checked ? *checked : field).values().empty() ||
                (checked && checked->type() != field.type()) || values.empty() || values.size() > kLongEnum,
            fmt::format("{} is an enum: {}", path, fmt::join(values, ", ")));
    for (const auto& ours : field.values()) {
      require(values.empty() || values.contains(ours), fmt::format("{} has no value {}", path, ours));
    }
    for (const auto& inner : field.fields()) check_field(inner, value, path + ".", is_output);
  }

  const Kind& kind_;
  const pb::Api& api_;
  const Service& service_;
  std::string scope_;  // empty unless the name has one
  Faults& faults_;
};

class Discovery : public EachKind {
 protected:
  void SetUp() override {
    if (discovery_folder().empty()) GTEST_SKIP() << "KEDGE_DISCOVERY_DIR is not set";
    if (kind().is_grant() || !kind().file().api_of().empty()) GTEST_SKIP() << "it has no API of its own";
  }

  // Runs a check for the kind in each of its versions and for its parts, in each scope in which they can be read.
  Faults faults_of(void (Audit::*check)()) const {
    Faults faults;
    std::vector<pb::Api> apis = {kind().api()};
    for (pb::Api part : kind().api().parts()) {
      if (part.host().empty()) part.set_host(kind().api().host());
      if (part.base_path().empty()) part.set_base_path(kind().api().base_path());
      if (part.operations() == pb::SYNCHRONOUS) part.set_operations(kind().api().operations());
      apis.push_back(std::move(part));
    }
    if (!kind().versioned_fields().empty())
      apis.emplace_back(kind().api()).set_base_path(std::string(kind().versioned_fields().front()->base_path));
    for (const auto& api : apis) {
      const auto* service = Service::at(api.host(), api.base_path());
      if (!service) return {"there is no document for " + api.host() + api.base_path()};
      bool is_served = false;
      for (const std::string scope :
           {"", "global", "regions/R", "zones/Z", "projects/P", "folders/F", "organizations/O"}) {
        const auto hole = scope.empty()                                                          ? ""
                          : scope.ends_with('P') || scope.ends_with('F') || scope.ends_with('O') ? "{root*}"
                                                                                                 : "{scope}";
        const bool has_hole = api.name().contains("{scope}") || api.name().contains("{root*}");
        Audit audit(kind(), api, *service, scope, faults);
        if (scope.empty() == has_hole || !api.name().contains(hole) || !audit.is_readable()) continue;
        (audit.*check)();
        is_served = true;
      }
      if (!is_served) faults.insert("the API has no GET for " + api.name());
    }
    return faults;
  }
};

TEST_P(Discovery, HasEachCall) { EXPECT_TRUE(is_faultless(faults_of(&Audit::check_calls))); }

TEST_P(Discovery, HasEachField) { EXPECT_TRUE(is_faultless(faults_of(&Audit::check_fields))); }

INSTANTIATE_TEST_SUITE_P(Builtin, Discovery, builtin_kind_names(), [](const auto& info) { return info.param; });

}  // namespace
}  // namespace kedge
