#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "daemon/api/kubernetes/field_set.h"
#include "reconcilers/core/object.h"

namespace kedge::kubernetes {

// It has all that `kedge apply` or a followed folder gave.
inline constexpr std::string_view kOwnManager = "kedge";
inline constexpr std::string_view kClientSideManager = "kubectl-client-side-apply";
inline constexpr std::string_view kServerSideManager = "kubectl";

struct Manager {
  std::string name;
  bool applies = false;  // by server-side apply
  std::string api_version;
  std::string time;
  FieldSet fields;
};

struct Conflict {
  std::string manager;
  std::string field;
};

// Who set which field of a manifest. This bears only on how requests are merged: `decide` never sees it.
class Managers {
 public:
  Managers() = default;
  explicit Managers(const Object& object);

  // For ObjectState.managers. Empty if there is nothing to say but that the manifest is all kedge's.
  std::string text() const;

  // The fields that came from a file, whichever tool applied that, and that nobody else has set too.
  FieldSet of_the_file() const;
  // Gives those, and what they share with others, to this manager. Each file takes the place of the one before it.
  void hand_file_to(const Manager& heir);

  FieldSet of(const Manager& manager) const;
  FieldSet of_others(const Manager& manager) const;
  // The fields of others that differ between the two manifests.
  std::vector<Conflict> conflicts(const Manager& manager, const json::object& before, const json::object& after) const;

  // The manager gets what it changed, which others lose. One that gives a whole file has just `manager.fields`.
  void record(Manager manager, bool gives_file, const json::object& before, const json::object& after);

  std::string last_applied;  // kubectl's annotation, with no secret in it
  std::string dumper;        // who gave the manifest, while that is a cluster's dump

 private:
  bool is_of_a_file(const Manager& manager) const;

  std::vector<Manager> managers_;
};

// Adds managedFields and kubectl's annotation to an object's view.
void show_managers(const pb::ObjectState& state, json::object& view);

}  // namespace kedge::kubernetes
