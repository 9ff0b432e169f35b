#include "reconcilers/schema/import/parents.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/schema/import/words.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge::importing {
namespace {

bool is_place(std::string_view name) {
  return name == "location" || name == "region" || name == "zone" || name == "scope";
}

class NameFields {
 public:
  NameFields(std::vector<Wanted>& wanted, const std::set<std::string, std::less<>>& required, Draft& draft)
      : wanted_(wanted), required_(required), draft_(draft), name_(draft.api().name()), holes_(parameters_in(name_)) {
    holes_.pop_back();
  }

  // A later parent overrides an earlier one, and completes a short name from it.
  void take_from_crd() {
    for (const auto& hole : holes_) {
      const auto stem = stem_of(collection_of(hole));
      const auto is_called = [&](const Wanted& each) {
        const auto own = stem_of(without_ref(each.name));
        return own == stem || own == stem + "id" || own == stem + "name" || own == "parent" + stem;
      };
      if (!take(hole, is_called) && !is_place(hole) && hole != "project")
        take(hole, [&](const Wanted& each) { return refers_to(each, hole); });
    }
    for (const auto& hole : holes_) {
      if (!is_place(hole)) continue;
      for (const auto* name : {"location", "region", "zone"}) {
        const auto* own = find_api_field(draft_.api().fields(), name);
        const bool is_a_setting = given_as_text_.contains(hole) && hole != "scope" && own && !own->output_only();
        if (!is_a_setting) take(hole, [&](const Wanted& each) { return each.name == name; });
      }
    }
  }

  void make_up_the_rest(bool has_crd) {
    for (const auto& hole : holes_) {
      if (given_.contains(hole) || (hole == "project" && has_crd)) continue;
      auto& field = *draft_.kind.add_spec();
      if (hole == "project") {
        field.set_name("projectRef");
        refer(field, hole, "Project");
        continue;
      }
      field.set_name(hole == "scope" ? "location" : hole);
      field.set_parameter(hole);
      // A CRD with no location is for a resource that has only one.
      has_crd&& field.name() == "location" ? field.set_default_parameter("global") : field.set_required(true);
      if (has_crd) {
        draft_.notes.push_back(
            fmt::format("spec.{}: is added, since no field of the CRD gives that part of the name", field.name()));
      }
    }
  }

 private:
  std::string name_up_to(const std::string& hole) const {
    return name_.substr(0, name_.find("{" + hole + "}") + hole.size() + 2);
  }

  std::string collection_of(const std::string& hole) const {
    const auto segments = split(name_up_to(hole), '/');
    return hole == "scope" ? "locations" : segments[segments.size() - 2];
  }

  bool refers_to(const Wanted& each, const std::string& hole) const {
    if (!each.target) return false;
    const auto stem = stem_of(collection_of(hole));
    const auto own = stem_of(without_ref(each.name));
    const auto is_field = [&](const pb::ApiField& field) {
      return stem_of(field.name()) == own && !field.output_only();
    };
    if (own == "parent") return hole == holes_.back();
    if (std::ranges::any_of(draft_.api().fields(), is_field)) return false;
    return own.ends_with(stem) || stem.ends_with(own) || stem_of(each.target->collection()) == stem;
  }

  template <class Test>
  bool take(const std::string& hole, Test test) {
    const auto suits = [&](const Wanted& each) {
      return (each.target ? each.schema->type == Schema::Type::kObject : each.schema->type == Schema::Type::kString) &&
             test(each);
    };
    auto found = std::ranges::find_if(wanted_, [&](const Wanted& each) { return each.target && suits(each); });
    if (found == wanted_.end()) found = std::ranges::find_if(wanted_, suits);
    if (found == wanted_.end()) return false;
    auto& field = *draft_.kind.add_spec();
    field.set_name(found->name);
    field.set_required(required_.contains(found->name));
    if (found->target) {
      refer(field, hole, found->target->kind);
      field.mutable_reference()->set_takes_kind(found->target->takes_kind);
    } else {
      field.set_parameter(hole);
      if ((hole == "scope" || found->name == "location") && !field.required() && !given_.contains(hole))
        field.set_default_parameter("global");
      given_.insert(hole);
      given_as_text_.insert(hole);
    }
    wanted_.erase(found);
    return true;
  }

  void refer(pb::SpecField& field, const std::string& hole, const std::string& kind) {
    auto& reference = *field.mutable_reference();
    reference.set_kind(kind);
    reference.set_format(name_up_to(hole));
    reference.add_accepts("{" + hole + "}");
    reference.set_parent(true);
    for (const auto& each : parameters_in(reference.format())) given_.insert(each);
  }

  std::vector<Wanted>& wanted_;
  const std::set<std::string, std::less<>>& required_;
  Draft& draft_;
  const std::string name_;
  std::vector<std::string> holes_;
  std::set<std::string> given_;
  std::set<std::string> given_as_text_;
};

}  // namespace

void add_name_fields(std::vector<Wanted>& wanted, const std::set<std::string, std::less<>>& required, bool has_crd,
                     Draft& draft) {
  NameFields fields(wanted, required, draft);
  fields.take_from_crd();
  fields.make_up_the_rest(has_crd);
}

bool follows_from_name(const pb::Api& api, const std::string& field) {
  const auto path = api.create().envelope().empty() ? field : api.create().envelope() + "." + field;
  return field == "name" ||
         std::ranges::any_of(api.create().fill(), [&](const auto& fill) { return covers(path, fill.path()); });
}

}  // namespace kedge::importing
