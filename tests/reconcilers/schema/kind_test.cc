#include "reconcilers/schema/kind.h"

#include <gmock/gmock.h>

#include "reconcilers/catalog/builtin_kinds.h"
#include "tests/reconcilers/schema/widget.h"

namespace kedge {
namespace {

// Why the kind file is refused, or "".
std::string fault_in(std::string_view text) {
  const auto file = parse_kind_file(text);
  if (!file) return file.error();
  const auto kind = Kind::compile(*file);
  return kind ? "" : kind.error();
}

TEST(KindFile, EveryBuiltInOneCompilesUnderItsName) {
  ASSERT_FALSE(builtin_kinds().empty());
  const Catalog catalog;
  for (const auto& builtin : builtin_kinds()) {
    ASSERT_EQ(fault_in(builtin.text), "") << builtin.kind;
    const auto& file = catalog.find(builtin.kind)->file();
    EXPECT_EQ(file.kind(), builtin.kind);
    EXPECT_EQ(file.plural(), builtin.plural);
    for (const auto& name : file.short_names()) EXPECT_EQ(catalog.resolve(name), builtin.kind);
  }
}

TEST(KindFile, FaultsAreNamed) {
  struct Edit {
    std::string_view from, to, fault;
  };
  const std::vector<Edit> edits = {
      {"plural:", "plurals:", R"(3: Message type "kedge.pb.Kind" has no field named "plurals")"},
      {R"("Widget")", R"("Secret")", "kind: give a name of its own"},
      {"example.com", "", "group:"},
      {R"("widgets")", R"("Widgets")", "plural:"},
      {R"(versions: "v1")", "", "versions:"},
      {"googleapis.com", "googleapis.com.example.com", "api.host: must end in .googleapis.com"},
      {"/v1/", "v1", "api.base_path:"},
      {"widgets/{id}", "widgets", "api.name: must end in /{id}"},
      {"[a-z]+", "[a-z", "api.id_pattern:"},
      {R"(get { verb: "GET" path: "{name}" })", "", "api: give `get`, or else `list`"},
      {R"("GET")", R"("DELETE")", R"(api.get: "DELETE" is not a verb for it)"},
      {"{collection}", "{parent}", "api.create: {parent} is not a parameter of api.name"},
      {"{collection}", "@example.com/", "api.create: give a path"},
      {"?widgetId={id}", "", "api.create: must send the id"},
      {R"(fields: "ratio")", R"(fields: "rate")", R"(api.update: the API has no field "rate")"},
      {"delete {", R"(move { path: "{name}:move" parameter: "rack" } delete {)", "api.move: {rack} is not a parameter"},
      {R"("0.5")", R"("half")", R"(API field "ratio": default is not JSON)"},
      {R"("image")", R"("sizeGb")", R"(API field "sizeGb": needs a name of its own)"},
      {R"("image")", R"("image" swaps_with: "ratio")", R"(API field "image": no sibling is named "ratio")"},
      {R"("image")", R"("image" base_path: "beta")", R"(API field "image": give a base_path such as)"},
      {R"("count" type)", R"("count" base_path: "/beta/" type)", "within a list or a map cannot have a base_path"},
      {"\"0.5\" }\n  fields { ", R"("0.5" base_path: "/a/" } fields { base_path: "/b/" )", "only one other base_path"},
      {R"(name: "size")", R"(name: "size" takes_slash: true)", "spec.size: only a parameter other than the id"},
      {R"(name: "size")", R"(name: "size" id_prefix: true)", "spec.size: only an `own` field directly in spec"},
      {"type: OBJECT immutable", "immutable", "has fields, so is an OBJECT"},
      {"immutable: true", R"(present_when: "size")", R"(API field "disk": has no field "size")"},
      {"sensitive: true", "sensitive: true shape: LIST", "only a single string in the body can be sensitive"},
      {R"("labels" shape: MAP)", R"("labels")", "labels: must name a MAP"},
      {"disk.sizeGb", "disk.size", R"(spec.size: the API has no field "size")"},
      {"disk.sizeGb", "disk", "spec.size: list the object's fields"},
      {R"(spec { name: "zone" parameter: "zone" })", "", "api.name: no spec field gives {zone}"},
      {R"(parameter: "zone")", R"(parameter: "region")", "spec.zone: {region} is not a parameter of api.name"},
      {R"(api: "id")", R"(parameter: "zone")", "spec.part: no field maps to the list's key"},
      {R"(fields { name: "count" })", R"(fields { name: "z" parameter: "zone" })", "only a field directly in spec"},
      {R"(name: "size")", R"(name: "ratio")", "spec.ratio: is given twice"},
      {R"(name: "size")", R"(name: "size" own { default: "ten" })", "spec.size: default is not JSON"},
      {R"(name: "size")", R"(name: "size" create_default: "ten")", "spec.size: create_default is not JSON"},
      {R"(name: "size")", R"(name: "size" reference { kind: "Disk" })", "spec.size: a reference needs a format"},
      {R"(name: "size")", R"(name: "size" guard { api: "phase" })", R"(spec.size: the API has no field "phase")"},
      {R"(api: "state")", R"(api: "phase")", R"(status state: the API has no field "phase")"},
      {"status {", R"(readiness { api: "phase" } status {)", R"(readiness: the API has no field "phase")"},
  };
  for (const auto& edit : edits) {
    std::string text(kWidgetFile);
    text.replace(text.find(edit.from), edit.from.size(), edit.to);
    EXPECT_THAT(fault_in(text), testing::HasSubstr(edit.fault)) << edit.from << " -> " << edit.to;
  }
  EXPECT_EQ(fault_in("\xEF\xBB\xBF" + std::string(kWidgetFile)), "");
}

TEST(KindFile, SpecFieldsAreJoinedToTheApi) {
  const auto& kind = *catalog_with_widget().find("Widget");
  const auto& size = *kind.spec().child("size");
  EXPECT_EQ(size.path, "spec.size");
  EXPECT_THAT(size.api_path, testing::ElementsAre("disk", "sizeGb"));
  EXPECT_TRUE(size.immutable);
  EXPECT_FALSE(kind.spec().child("ratio")->immutable);
  EXPECT_EQ(kind.spec().child("part")->key()->name(), "partId");
  EXPECT_EQ(kind.root().child("metadata")->child("labels")->shape(), pb::ApiField::MAP);
  EXPECT_EQ(kind.spec_labels(), nullptr);
  EXPECT_EQ(catalog_with_widget().find("PubSubSnapshot")->spec_labels()->path, "spec.labels");
  EXPECT_TRUE(kind.has_secrets());
  EXPECT_TRUE(kind.is_precious());
  EXPECT_TRUE(kind.accepts_id("abc"));
  EXPECT_FALSE(kind.accepts_id("abc1"));
}

TEST(KindFile, AReferenceIsReadInEachSpelling) {
  const auto& table =
      *catalog_with_widget().find("PubSubSubscription")->spec().child("bigqueryConfig")->child("tableRef");
  for (const auto* text : {"p.d.t", "p:d.t", "projects/p/datasets/d/tables/t",
                           "https://bigquery.googleapis.com/bigquery/v2/projects/p/datasets/d/tables/t"}) {
    EXPECT_EQ(table.parse_reference(text)->parameters, (Parameters{{"project", "p"}, {"dataset", "d"}, {"table", "t"}}))
        << text;
  }
  EXPECT_EQ(table.parse_reference("example.com:p.d.t").value().parameters.at("project"), "example.com:p");
  EXPECT_FALSE(table.parse_reference("d.t"));
}

TEST(Catalog, ResolvesWhatPeopleType) {
  const auto& catalog = catalog_with_widget();
  for (const auto* word :
       {"pubsubtopic", "PubSubTopics", "gcppubsubtopic", "pubsubtopics.pubsub.cnrm.cloud.google.com"}) {
    EXPECT_EQ(catalog.resolve(word), "PubSubTopic") << word;
  }
  EXPECT_EQ(catalog.resolve("widgets"), "Widget");
  EXPECT_EQ(catalog.resolve("wd"), "Widget");
  EXPECT_EQ(catalog.resolve("ns"), "Namespace");
  EXPECT_EQ(catalog.resolve("Secrets"), "Secret");
  EXPECT_EQ(catalog.resolve("pods"), "");
  EXPECT_EQ(catalog.find("pubsubtopic"), nullptr);
}

TEST(Catalog, RefusesAKindThatTheJournalCouldNotHold) {
  auto file = parse_kind_file(kWidgetFile).value();
  file.mutable_api()->set_id_rule("no \xE9");
  EXPECT_EQ(Catalog().add(file).error(), "a value in it is not UTF-8; save the file as UTF-8");
}

TEST(Catalog, AUsersKindReplacesABuiltInOneOnce) {
  auto file = parse_kind_file(kWidgetFile).value();
  file.set_kind("PubSubTopic");
  Catalog catalog;
  ASSERT_TRUE(catalog.add(file));
  EXPECT_EQ(catalog.find("PubSubTopic")->file().group(), "example.com");
  EXPECT_EQ(catalog.names().size(), builtin_kinds().size());
  EXPECT_EQ(catalog.add(file).error(), "another file defines PubSubTopic too");
}

}  // namespace
}  // namespace kedge
