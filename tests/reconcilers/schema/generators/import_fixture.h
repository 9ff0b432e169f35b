#pragma once

#include <gmock/gmock.h>

#include "reconcilers/schema/import/import.h"
#include "reconcilers/schema/kind.h"
#include "reconcilers/schema/text.h"

namespace kedge::importing {

// A small API in the newer style. Tests change it by dotted paths.
inline constexpr std::string_view kOrchard = R"(
name: orchard
version: v1
rootUrl: https://orchard.googleapis.com/
schemas:
  Operation: {type: object, properties: {name: {type: string}, done: {type: boolean}}}
  Trees: {type: object, properties: {trees: {type: array, items: {$ref: Tree}}}}
  Tree:
    type: object
    properties:
      name: {type: string, description: "Identifier. What the tree goes by."}
      variety: {type: string, description: "Required. Immutable. Which sort it bears."}
      height: {type: string, format: int64}
      labels: {type: object, additionalProperties: {type: string}}
      etag: {type: string}
      age: {type: string, format: google-duration, readOnly: true}
resources:
  trees:
    methods:
      get:
        httpMethod: GET
        path: v1/{+name}
        parameters: {name: {type: string, location: path, pattern: "^projects/[^/]+/locations/[^/]+/trees/[^/]+$"}}
        response: {$ref: Tree}
      list: {httpMethod: GET, flatPath: "v1/projects/{p}/locations/{l}/trees", response: {$ref: Trees}}
      create:
        httpMethod: POST
        flatPath: v1/projects/{p}/locations/{l}/trees
        parameters: {treeId: {type: string, location: query}, requestId: {type: string, location: query}}
        request: {$ref: Tree}
        response: {$ref: Operation}
      patch:
        httpMethod: PATCH
        flatPath: v1/projects/{p}/locations/{l}/trees/{t}
        parameters: {updateMask: {type: string, location: query}}
        request: {$ref: Tree}
        response: {$ref: Operation}
      delete: {httpMethod: DELETE, flatPath: "v1/projects/{p}/locations/{l}/trees/{t}"}
)";

class Import : public testing::Test {
 protected:
  static json::value yaml(std::string_view text) { return read_yaml(text, "").value().at(0).value; }

  void set(const std::string& dotted, std::string_view text) {
    put(document.value.get_object(), split(dotted, '.'), yaml(text));
  }
  void unset(const std::string& dotted) { erase(document.value.get_object(), split(dotted, '.')); }
  void add_field(const std::string& name, std::string_view text) { set("schemas.Tree.properties." + name, text); }

  std::expected<Imported, std::string> attempt() const {
    const auto discovery = Discovery::read(document);
    return discovery ? import_kind(*discovery, order) : std::unexpected(discovery.error());
  }
  std::string error() const {
    const auto made = attempt();
    return made ? "" : made.error();
  }
  Imported imported() const {
    EXPECT_EQ(error(), "");
    return attempt().value();
  }
  // With single spaces for all white space.
  std::string flat() const {
    auto text = imported().text();
    std::ranges::replace(text, '\n', ' ');
    text.erase(std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; }).begin(), text.end());
    return text;
  }

  Document document = read_yaml(kOrchard, "orchard.json").value().at(0);
  Order order = {.resource = "trees"};
};

}  // namespace kedge::importing
