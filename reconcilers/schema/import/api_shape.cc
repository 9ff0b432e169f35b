#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/schema/import/behaviour.h"
#include "reconcilers/schema/import/parents.h"
#include "reconcilers/schema/import/shape.h"
#include "reconcilers/schema/import/words.h"

namespace kedge::importing {
namespace {

void mirror(const pb::ApiField& field, pb::SpecField& spec) {
  spec.set_name(field.name());
  if (field.type() == pb::ApiField::OBJECT && field.fields().empty() && !field.whole()) {
    spec.set_refused("this file does not describe what it holds");
    return;
  }
  if (field.shape() != pb::ApiField::SINGLE && is_named_like_secret(field)) {
    spec.set_refused("it may hold secrets, and kedge can keep only a single string out of its journal");
    return;
  }
  spec.set_required(field.required() && field.type() != pb::ApiField::BOOL);
  for (const auto& inner : field.fields()) {
    if (!inner.output_only()) mirror(inner, *spec.add_fields());
  }
}

}  // namespace

std::string labels_field(const pb::Api& api) {
  for (const auto* name : {"labels", "userLabels", "resourceLabels"}) {
    const auto* field = find_api_field(api.fields(), name);
    if (field && field->shape() == pb::ApiField::MAP && field->type() == pb::ApiField::STRING && !field->output_only())
      return name;
  }
  return "";
}

void shape_like_api(Draft& draft) {
  auto& kind = draft.kind;
  std::vector<Wanted> none;
  add_name_fields(none, {}, false, draft);
  kind.set_labels(labels_field(kind.api()));
  kind.add_status()->set_name("externalRef");
  for (const auto& field : kind.api().fields()) {
    if (follows_from_name(kind.api(), field.name()) || field.name() == kind.labels()) continue;
    if (field.output_only()) {
      auto& status = *kind.add_status();
      status.set_name("observedState." + field.name());
      status.set_api(field.name());
      continue;
    }
    // A second place for a part of the name would let the body contradict the URL.
    if (!field.required() && kind.api().name().contains("{" + field.name() + "}")) continue;
    // A part of the name may have taken the field's own name.
    const bool is_taken = std::ranges::count(kind.spec(), field.name(), &pb::SpecField::name) > 0;
    auto& spec = *kind.add_spec();
    mirror(field, spec);
    if (!is_taken && field.name() != "resourceID") continue;
    spec.set_name("resource" + capitalized(field.name()));
    spec.set_api(field.name());
  }
}

}  // namespace kedge::importing
