// No part of a resource's name can change the shape of a URL, in any call of any kind.
#include <gmock/gmock.h>

#include "reconcilers/core/identity.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

const std::vector<std::string> kMeaningful = {"a?b=c",    "a#b",  "a%2e%2e", "%",   "a&b=c",
                                              "a:delete", "a\\b", "{id}",    "a;b", "\xC2\x9B"};
const std::vector<std::string> kNoSegments = {"",    ".",      "..",       "a/b",   "../a",
                                              "a b", "a\r\nb", "a\x1B[2J", "a\x7F", std::string("a\0b", 3)};

std::vector<std::string> paths_of(const pb::Api& api) {
  std::vector<std::string> paths = {api.get().path(),       api.list().path(),     api.list().wide_path(),
                                    api.create().path(),    api.delete_().path(),  api.move().path(),
                                    api.iam().get().path(), api.iam().set().path()};
  for (const auto& method : api.update()) paths.push_back(method.path());
  for (const auto& method : api.calls()) paths.push_back(method.path());
  return paths;
}

// What is left of a URL without its plain and its escaped characters.
std::string shape_of(std::string url) {
  std::erase_if(url, [](char c) { return std::isalnum(c & 0xFF) != 0 || std::string_view("-._~%").contains(c); });
  return url;
}

std::string value_for(const std::string& parameter, const std::string& text) {
  return parameter == "scope" ? scope_of(text) : parameter == kRoot ? "folders/" + text : text;
}

Parameters plain_parameters(const Kind& kind) {
  Parameters parameters;
  for (const auto& name : kind.resource_name().parameters())
    parameters[name] = name == "scope" ? "zones/z1-a" : name == kRoot ? "folders/x" : "x";
  return parameters;
}

template <class Check>
void for_each_parameter(Check check) {
  const Catalog catalog;
  std::size_t checked = 0;
  for (const auto& name : catalog.names()) {
    const auto& kind = *catalog.find(name);
    for (const auto& parameter : kind.resource_name().parameters()) {
      SCOPED_TRACE(testing::Message() << name << " " << parameter);
      check(kind, parameter);
      ++checked;
    }
  }
  EXPECT_GT(checked, 2 * catalog.names().size());
}

TEST(Names, StayTextInEveryCall) {
  for_each_parameter([](const Kind& kind, const std::string& parameter) {
    auto parameters = plain_parameters(kind);
    const auto plain = Identity::of(kind, parameters);
    for (const auto& text : kMeaningful) {
      parameters[parameter] = value_for(parameter, text);
      const auto odd = Identity::of(kind, parameters);
      for (const auto& path : paths_of(kind.api())) {
        const auto url = api_url(kind, path, odd.parameters);
        EXPECT_EQ(shape_of(url), shape_of(api_url(kind, path, plain.parameters))) << url;
        EXPECT_THAT(lower(url), testing::Not(testing::HasSubstr("%2e")));
      }
    }
  });
}

// The names in answers, dumps and references are all read this way.
TEST(Names, AreNotTakenWithAPartThatIsNoSegment) {
  for_each_parameter([](const Kind& kind, const std::string& parameter) {
    auto parameters = plain_parameters(kind);
    EXPECT_TRUE(Identity::parse(kind, expand(kind.api().name(), parameters)));
    for (const auto& text : kNoSegments) {
      parameters[parameter] = value_for(parameter, text);
      EXPECT_FALSE(Identity::parse(kind, expand(kind.api().name(), parameters))) << quote(text);
    }
  });
}

TEST(Names, AreShownWithoutControlCharacters) {
  EXPECT_EQ(printable("a\n\x1B\x7F\xC2\x9B\x9B"), "a\\n\\u001b\\u007f\\u009b\\u009b");
  EXPECT_EQ(printable("ě€😀"), "ě€😀");
  EXPECT_EQ(printable("ě\x9B"), "ě\\u009b");
}

}  // namespace
}  // namespace kedge
