#pragma once

#include <string_view>

#include "reconcilers/core/family.h"
#include "reconcilers/core/requests.h"

namespace kedge::compute {

// What Compute Engine's kinds have in common.
class ComputeFamily : public Family {
 public:
  Writes update(Context& context, const json::object& live, const Diff& diff) const override;

 protected:
  // Has the last word on each call of an update.
  virtual pb::Intent finish(const Context& context, const Diff& diff, Request& request) const;
};

// Empty if there is none.
json::object& spec_in(json::object& desired);

const Family* network_family(std::string_view code);
const Family* disk_family(std::string_view code);

}  // namespace kedge::compute
