#pragma once

#include <expected>
#include <string>

#include "daemon/api/kubernetes/forms.h"
#include "daemon/api/selector.h"

namespace kedge::kubernetes {

// What a list or a watch asks for.
struct Query {
  static std::expected<Query, HttpResponse> of(const Address& address, const ApiRequest& request);

  // By the key alone, which saves loading the rest. For Events, it is the key of what they are about.
  bool may_match(const Key& key) const;
  // `object` is a manifest or a view.
  bool matches(const json::object& object) const;

  Form form;
  Key scope;  // An empty part stands for any.
  Selector labels;
  FieldSelector fields;
  bool has_selector = false;
  std::string signature;  // The same for two queries only if they give the same.
};

}  // namespace kedge::kubernetes
