#pragma once

#include <string>
#include <string_view>

#include "reconcilers/core/family.h"

namespace kedge {

// A Cloud SQL instance. It knows fields by the API's names, so that it serves both dialects.
class SqlInstance : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override;
  void look(Context& context, const Search& search, Look& look) const override;
  void to_api(const Context& context, json::object& resource) const override;
  void prepare(const Context& context, const json::object* live, json::object& desired,
               Ownership& ownership) const override;
  void judge(const Context& context, const json::object* live, Diff& diff) const override;
  Writes create(Context& context, const Diff& diff) const override;
  Writes update(Context& context, const json::object& live, const Diff& diff) const override;
  Writes remove(Context& context, const json::object& live) const override;
  Intents oblige(Context& context, const json::object& live, const Diff* diff) const override;
  void status(const Context& context, const json::object& live, json::object& fields) const override;
};

// Its state is RUNNABLE all the same.
inline bool is_stopped_instance(const json::object& instance) {
  return text_at(instance, "settings.activationPolicy") == "NEVER";
}

// The first address of a type, such as "PRIVATE", or "".
std::string instance_address(const json::object& instance, std::string_view type);

}  // namespace kedge
