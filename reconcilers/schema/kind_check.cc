#include "reconcilers/schema/kind_check.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/json.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

bool is_base_path(const std::string& text) { return RE2::FullMatch(text, R"(/([\w.-]+/)*)"); }

class KindCheck {
 public:
  explicit KindCheck(const Kind& kind) : kind_(kind), api_(kind.api()) {
    names();
    if (kind.has_resource()) calls();
    api_fields(api_.fields());
    api_fields(kind.fields());
    const auto* labels = find_api_field(kind.fields(), kind.file().labels());
    require(!labels || labels->shape() == pb::ApiField::MAP, "labels: must name a MAP");
    spec_field(kind.root(), 0);
    for (const auto& parameter : kind.resource_name().parameters()) {
      require(given_.contains(parameter) || !kind.has_resource(),
              fmt::format("api.name: no spec field gives {{{}}}", parameter));
    }
    for (const auto& view : kind.file().views()) {
      if (view.how() != pb::View::BY_CODE) require_api_field("view " + view.field().name(), view.of());
      require(
          !view.in_place() || (split(view.of(), '.').back() == view.field().name() && view.how() != pb::View::FIRST &&
                               view.how() != pb::View::BY_CODE),
          "view " + view.field().name() + ": one `in_place` has the name of its field, and is not FIRST or BY_CODE");
      require(view.how() != pb::View::MAPPED || !view.key().empty(), "view " + view.field().name() + ": give `key`");
      for (const auto& word : view.words()) {
        require(parse_json(word.view()) && parse_json(word.api()),
                "view " + view.field().name() + ": a word is not JSON");
      }
    }
    for (const auto& status : kind.file().status()) {
      if (!status.api().empty()) require_api_field("status " + status.name(), status.api());
    }
    if (api_.has_tombstone()) {
      require_api_field("api.tombstone", api_.tombstone().api());
      require(parse_json(api_.tombstone().value()).has_value(), "api.tombstone: value is not JSON");
    }
    if (kind.file().has_readiness()) require_api_field("readiness", kind.file().readiness().api());
  }

  const std::string& fault() const { return fault_; }

 private:
  void require(bool holds, std::string_view otherwise) {
    if (!holds && fault_.empty()) fault_ = otherwise;
  }

  void require_api_field(std::string_view place, const std::string& dotted) {
    require(find_api_field(kind_.fields(), dotted) != nullptr || find_api_field(api_.fields(), dotted) != nullptr,
            fmt::format("{}: the API has no field {}", place, quote(dotted)));
  }

  void require_parameter(std::string_view place, const std::string& parameter) {
    const auto has = [&](std::string_view name) {
      return std::ranges::count(kind_.resource_name().parameters(), name) > 0;
    };
    require(has(parameter) || (parameter == "location" && has("scope")),
            fmt::format("{}: {{{}}} is not a parameter of api.name", place, parameter));
  }

  void names() {
    const auto& file = kind_.file();
    require(
        RE2::FullMatch(file.kind(), "[A-Z][A-Za-z0-9]*") && !is_local_kind(file.kind()) && file.kind() != kPolicyKind,
        "kind: give a name of its own, such as PubSubTopic");
    require(RE2::FullMatch(file.group(), "[a-z0-9.-]+"), "group: give one such as pubsub.cnrm.cloud.google.com");
    require(RE2::FullMatch(file.plural(), "[a-z0-9]+"), "plural: give one in lower case");
    require(!file.versions().empty(), "versions: give at least one");
    // One with no resource calls no API by its file, but with `iam` others could be granted on it.
    if (!kind_.has_resource() && !api_.has_iam()) return;
    // Calls carry the user's token, so no kind file may send them anywhere else.
    require(
        RE2::FullMatch(api_.host(),
                       R"(((\{(location|region)\}-)?([a-z0-9-]+\.)+|[a-z0-9]+\.\{location\}\.rep\.)googleapis\.com)"),
        "api.host: must end in .googleapis.com");
    require(!api_.host().contains('{') || api_.name().contains("{location}"), "api.host: api.name has no {location}");
    require(is_base_path(api_.base_path()), "api.base_path: give one such as /v1/");
    if (!kind_.has_resource()) return;
    require(RE2::PartialMatch(api_.name(), "/{id}[^/]*$"), "api.name: must end in /{id}");
    require(!api_.name().contains(kAnyPath), "api.name: only a reference may use {path*}");
  }

  void url(std::string_view place, const std::string& path) {
    require(RE2::FullMatch(path, R"((}@|[\w{}/:?&=.,*-])+)"),
            fmt::format("api.{}: give a path such as {{name}}", place));
    for (const auto& hole : parameters_in(path)) {
      const bool is_unique = place == "list" && api_.server_id() && std::ranges::count(api_.unique_by(), hole) > 0;
      if (hole != "name" && hole != "collection" && hole != "value" && !is_unique)
        require_parameter(fmt::format("api.{}", place), hole);
    }
  }

  void method(std::string_view place, const pb::Method& method) {
    require(RE2::FullMatch(method.verb(), place == "get" ? "GET" : "POST|PUT|PATCH|DELETE"),
            fmt::format("api.{}: {} is not a verb for it", place, quote(method.verb())));
    url(place, method.path());
    for (const auto& field : method.fields()) require_api_field(fmt::format("api.{}", place), field);
    for (const auto& send : method.send()) {
      require_api_field(fmt::format("api.{}", place), send.from());
      require(!send.to().empty(), fmt::format("api.{}: `send` needs `to`", place));
    }
  }

  void calls() {
    if (api_.has_get()) method("get", api_.get());
    require(api_.has_get() || !kind_.file().code().empty() || (api_.has_list() && !api_.list().items().empty()),
            "api: give `get`, or else `list`");
    if (api_.has_list()) url("list", api_.list().path());
    if (!api_.list().wide_path().empty()) url("list", api_.list().wide_path());
    if (const auto& list = api_.list(); list.whole()) {
      require(api_.has_get() && !list.items().empty() && list.omits().empty(),
              "api.list: `whole` needs `get` and `items`, and cannot go with `omits`");
    }
    require(RE2::FullMatch(api_.list().largest_page(), "([A-Za-z_]+=[0-9]+)?"),
            "api.list: `largest_page` must be a parameter and a number, such as pageSize=1000");
    if (api_.has_move()) {
      url("move", api_.move().path());
      require_parameter("api.move", api_.move().parameter());
      for (const auto& parameter : api_.move().fixed()) require_parameter("api.move", parameter);
    }
    // A kind with code of its own may be made by a call to something else.
    const bool has_code = !kind_.file().code().empty();
    if (api_.has_create() || !has_code) method("create", api_.create());
    const auto gives_id = [](const pb::Method::Fill& fill) { return fill.value().contains("{id}"); };
    require(api_.create().path().contains("{id}") || api_.create().path().contains("{name}") ||
                !api_.create().name_value().empty() || std::ranges::any_of(api_.create().fill(), gives_id) ||
                has_code || api_.server_id(),
            "api.create: must send the id, or a lost answer could make the resource twice");
    for (const auto& create : api_.create_when()) {
      method("create_when", create);
      require(create.fields_size() == 1, "api.create_when: name one field");
    }
    if (api_.tombstone().has_revive()) method("tombstone.revive", api_.tombstone().revive());
    for (const auto& update : api_.update()) method("update", update);
    if (api_.has_delete_()) method("delete", api_.delete_());

    for (const auto& field : api_.unique_by()) require_api_field("api.unique_by", field);
  }

  void require_json(const std::string& text, const std::string& place) {
    require(text.empty() || parse_json(text).has_value(), place + " is not JSON");
  }

  void api_fields(const ApiFields& fields) {
    std::set<std::string> seen;
    for (const auto& field : fields) {
      const auto place = "API field " + quote(field.name());
      require(RE2::FullMatch(field.name(), R"(\w+)") && seen.insert(field.name()).second,
              place + ": needs a name of its own");
      require_json(field.default_(), place + ": default");
      require(field.fields().empty() || field.type() == pb::ApiField::OBJECT, place + ": has fields, so is an OBJECT");
      require(!field.sensitive() ||
                  (field.type() == pb::ApiField::STRING && field.shape() == pb::ApiField::SINGLE && !field.in_query()),
              place + ": only a single string in the body can be sensitive");
      require(field.swaps_with().empty() || find_api_field(fields, field.swaps_with()) != nullptr,
              place + ": no sibling is named " + quote(field.swaps_with()));
      require(field.present_when().empty() || find_api_field(field.fields(), field.present_when()) != nullptr,
              place + ": has no field " + quote(field.present_when()));
      require(field.base_path().empty() || is_base_path(field.base_path()),
              place + ": give a base_path such as /v1beta1/");
      api_fields(field.fields());
    }
  }

  void spec_field(const Field& field, int depth) {
    const auto& spec = *field.spec;
    const bool in_name = !spec.parameter().empty() || spec.reference().parent();
    require(!in_name || depth == 2, field.path + ": only a field directly in spec can be a part of the name");
    require(!spec.plain_secret() || field.is_sensitive(), field.path + ": a plain secret needs a sensitive API field");
    require(!spec.takes_slash() || (!spec.parameter().empty() && spec.parameter() != "id"),
            field.path + ": only a parameter other than the id can take a slash");
    require(spec.annotation().empty() || (depth == 2 && field.is_reference() && field.api),
            field.path + ": only a reference directly in spec, with an API field, can have an annotation");
    require(spec.abandons().empty() || (depth == 2 && spec.has_own()),
            field.path + ": only an `own` field directly in spec can abandon");
    require(!spec.names_secret() || (field.is_group() && std::ranges::all_of(field.fields, &Field::is_sensitive)),
            field.path + ": only a group of sensitive fields can name a Secret");
    require(!spec.id_prefix() || (depth == 2 && spec.has_own()),
            field.path + ": only an `own` field directly in spec can be an id_prefix");
    const auto has_other_path = [&](const Field* other) { return other->base_path != field.base_path; };
    require(field.base_path.empty() || std::ranges::none_of(kind_.versioned_fields(), has_other_path),
            field.path + ": one call must carry all fields, so they can name only one other base_path");
    if (!spec.parameter().empty()) {
      require_parameter(field.path, spec.parameter());
      given_.insert(spec.parameter());
    }
    if (spec.reference().parent()) {
      for (const auto& hole : field.spellings.front().parameters()) given_.insert(hole);
    }
    require(!field.is_reference() || !field.spellings.front().parameters().empty(),
            field.path + ": a reference needs a format, such as projects/{project}/topics/{topic}");
    require_json(spec.create_default(), field.path + ": create_default");
    if (spec.has_guard()) require_api_field(field.path, spec.guard().api());
    if (field.api) {
      // That of an `own` field is among no API's fields.
      require_json(field.api->default_(), field.path + ": default");
      require(field.api->key().empty() || field.key() != nullptr, field.path + ": no field maps to the list's key");
      require(field.api->type() != pb::ApiField::OBJECT || !field.fields.empty() || field.api->whole() ||
                  field.is_own || spec.free(),
              field.path + ": list the object's fields");
    }
    std::set<std::string> seen;
    for (const auto& child : field.fields) {
      require(seen.insert(child.name()).second, child.path + ": is given twice");
      const auto lies_within = [&](const Field* other) { return covers(child.path, other->path); };
      require(field.shape() == pb::ApiField::SINGLE || !field.base_path.empty() ||
                  std::ranges::none_of(kind_.versioned_fields(), lies_within),
              child.path + ": a field within a list or a map cannot have a base_path of its own");
      spec_field(child, depth + 1);
    }
  }

  const Kind& kind_;
  const pb::Api& api_;
  std::set<std::string> given_ = {"project", "id", std::string(kRoot)};
  std::string fault_;
};

}  // namespace

std::string find_fault(const Kind& kind) { return KindCheck(kind).fault(); }

}  // namespace kedge
