// Holds the API side of each built-in kind against Google's Discovery documents, which KEDGE_DISCOVERY_DIR holds
// under names such as pubsub.v1.json.
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <cstdlib>
#include <set>

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/text.h"
#include "tests/reconcilers/catalog/evidence.h"

namespace kedge {
namespace {

using Names = std::set<std::string>;

Names names_in(const json::value* array) {
  Names names;
  for (const auto& name : array_of(array)) names.insert(text_of(&name));
  return names;
}

std::string without_hole_names(std::string path) {
  RE2::GlobalReplace(&path, R"(\{[^}]*\})", "*");
  RE2::GlobalReplace(&path, "/-/", "/*/");
  return path;
}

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

class Discovery : public EachKind {
 protected:
  void SetUp() override {
    const char* folder = std::getenv("KEDGE_DISCOVERY_DIR");
    if (!folder || !*folder) GTEST_SKIP() << "KEDGE_DISCOVERY_DIR is not set";
    const auto version = std::filesystem::path(api().base_path()).parent_path().filename().string();
    const auto name = split(api().host(), '.').front() + "." + version + ".json";
    auto document = parse_object(text_of_file(std::filesystem::path(folder) / name));
    ASSERT_TRUE(document) << folder << " has no readable " << name;
    document_ = std::move(*document);
    index_methods(document_);
  }

  const pb::Api& api() const { return kind().api(); }

  const json::object& resolved(const json::value* schema) const {
    const auto name = text_of(member(schema, "$ref"));
    return object_of(name.empty() ? schema : member(find(document_, "schemas"), name));
  }

  const json::object& property(const json::object& schema, std::string_view name) const {
    return resolved(member(find(schema, "properties"), name));
  }

  // The method that has this verb and path, which must take each parameter of the query.
  json::object method_at(const std::string& verb, const std::string& url) const {
    const auto parts = split(url, '?');
    const auto& name = api().name();
    const auto path = expand(parts[0], {{"name", name}, {"collection", name.substr(0, name.rfind('/'))}});
    const auto call = verb + " " + without_hole_names(api().base_path().substr(1) + path);
    const auto found = methods_.find(call);
    if (found == methods_.end()) {
      ADD_FAILURE() << "the API has no " << call;
      return {};
    }
    for (const auto& pair : parts.size() > 1 ? split(parts[1], '&') : std::vector<std::string>()) {
      const auto words = split(pair, '=');
      const auto allowed = names_in(find(expect_parameter(found->second, words.front()), "enum"));
      EXPECT_TRUE(allowed.empty() || allowed.contains(words.back())) << call << " does not take " << pair;
    }
    return found->second;
  }

  json::object method_of(const pb::Method& method) const { return method_at(method.verb(), method.path()); }

  static const json::object& expect_parameter(const json::object& method, const std::string& name) {
    const auto& parameter = object_of(member(find(method, "parameters"), name));
    EXPECT_EQ(text_at(parameter, "location"), "query") << text_at(method, "id") << " takes no " << name;
    return parameter;
  }

  // The schema of the resource as it is read.
  const json::object& resource() const {
    if (api().has_get()) return resolved(find(method_of(api().get()), "response"));
    return listed_by(api().list().path());
  }

  const json::object& listed_by(const std::string& path) const {
    const auto& page = resolved(find(method_at("GET", path), "response"));
    return resolved(find(property(page, api().list().items()), "items"));
  }

  // The schema of the resource as it is sent.
  const json::object& sent_by(const pb::Method& method) const {
    const auto& request = resolved(find(method_of(method), "request"));
    return method.envelope().empty() ? request : property(request, method.envelope());
  }

  void expect_write(const pb::Method& ours) const {
    const auto theirs = method_of(ours);
    SCOPED_TRACE(ours.verb() + " " + ours.path());
    const auto parameters = object_of(find(theirs, "parameters"));
    EXPECT_EQ(ours.mask() == pb::Method::IN_QUERY, parameters.contains("updateMask"));
    EXPECT_EQ(ours.mask() == pb::Method::IN_BODY, !property(resolved(find(theirs, "request")), "updateMask").empty());
    EXPECT_EQ(ours.request_id(), parameters.contains("requestId"));
    EXPECT_EQ(api().operations() != pb::SYNCHRONOUS && !ours.synchronous(),
              text_at(theirs, "response.$ref").ends_with("Operation"));
  }

  void expect_field(const pb::ApiField& field, const json::object& schema, const std::string& path) const {
    ASSERT_FALSE(schema.empty()) << "the API has no field " << path;
    const auto* items = find(schema, "items");
    const auto* entries = find(schema, "additionalProperties");
    EXPECT_EQ(field.shape() == pb::ApiField::LIST || field.shape() == pb::ApiField::SET, items != nullptr) << path;
    EXPECT_EQ(field.shape() == pb::ApiField::MAP, entries != nullptr) << path;
    const auto& value = items ? resolved(items) : entries ? resolved(entries) : schema;
    EXPECT_EQ(pb::ApiField::Type_Name(field.type()), pb::ApiField::Type_Name(type_of(value))) << path;
    // Google adds values and fields at any time, so only ours must be among theirs.
    EXPECT_TRUE(field.output_only() || !field.values().empty() || !value.contains("enum")) << path << " is an enum";
    EXPECT_THAT(field.values(), testing::IsSubsetOf(names_in(find(value, "enum")))) << path;
    for (const auto& inner : field.fields()) {
      if (is_true(find(object_of(member(find(value, "properties"), inner.name())), "readOnly"))) {
        EXPECT_TRUE(inner.output_only() || field.output_only()) << path << "." << inner.name() << " is read-only";
      }
      expect_field(inner, property(value, inner.name()), path + "." + inner.name());
    }
  }

  json::object document_;

 private:
  void index_methods(const json::object& resource) {
    for (const auto& pair : object_of(find(resource, "methods"))) {
      const auto& method = pair.value().get_object();
      const auto path =
          text_at(document_, "servicePath") + text_at(method, method.contains("flatPath") ? "flatPath" : "path");
      methods_[text_at(method, "httpMethod") + " " + without_hole_names(path)] = method;
    }
    for (const auto& pair : object_of(find(resource, "resources"))) index_methods(pair.value().get_object());
  }

  std::map<std::string, json::object> methods_;
};

TEST_P(Discovery, HasEachCall) {
  EXPECT_EQ(text_at(document_, "rootUrl"), "https://" + api().host() + "/");
  const auto id = text_at(resource(), "id");
  ASSERT_NE(id, "");
  for (const auto& path : {api().list().path(), api().list().wide_path()}) {
    if (path.empty()) continue;
    EXPECT_EQ(text_at(listed_by(path), "id"), id) << path;
  }
  expect_write(api().create());
  expect_write(api().delete_());
  for (const auto& update : api().update()) {
    expect_write(update);
    EXPECT_TRUE(!update.fields().empty() || text_at(sent_by(update), "id") == id)
        << update.path() << " takes no " << id;
    for (const auto& name : update.fields()) EXPECT_FALSE(property(sent_by(update), name).empty()) << name;
  }
  if (api().has_move()) {
    const auto& request = resolved(find(method_at("POST", api().move().path()), "request"));
    for (const auto& name : {api().move().destination_field(), api().move().id_field()}) {
      EXPECT_FALSE(property(request, name).empty()) << "the move takes no " << name;
    }
  }
}

TEST_P(Discovery, HasEachField) {
  ASSERT_FALSE(api().fields().empty());
  const auto create = method_of(api().create());
  for (const auto& field : api().fields()) {
    if (field.in_query()) {
      expect_parameter(create, field.name());  // All in a query is text, so there is no type to compare.
      continue;
    }
    const auto& holder = field.write_only() ? sent_by(api().create()) : resource();
    if (is_true(member(member(find(holder, "properties"), field.name()), "readOnly"))) {
      EXPECT_TRUE(field.output_only()) << field.name() << " is read-only";
    }
    expect_field(field, property(holder, field.name()), field.name());
  }
}

INSTANTIATE_TEST_SUITE_P(Builtin, Discovery, builtin_kind_names(), [](const auto& info) { return info.param; });

}  // namespace
}  // namespace kedge
