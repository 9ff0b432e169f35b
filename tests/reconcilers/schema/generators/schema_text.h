#pragma once

#include <gtest/gtest.h>

#include "reconcilers/schema/model/crd.h"

namespace kedge {

inline json::value value_in(const std::string& yaml) {
  return read_yaml("v: " + yaml, "test.yaml").value().at(0).value.at("v");
}

// In YAML's flow style. `x-` stands for `x-kubernetes-`.
inline Schema schema_in(std::string yaml) {
  for (auto at = yaml.find(" x-"); at != std::string::npos; at = yaml.find(" x-", at + 1))
    yaml.insert(at + 3, "kubernetes-");
  Problems problems;
  auto schema = read_schema(value_in(yaml), "", problems);
  EXPECT_FALSE(problems.has_error()) << yaml;
  return schema;
}

}  // namespace kedge
