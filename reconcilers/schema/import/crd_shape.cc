#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/schema/import/matching.h"
#include "reconcilers/schema/import/parents.h"
#include "reconcilers/schema/import/shape.h"
#include "reconcilers/schema/import/views.h"
#include "reconcilers/schema/import/words.h"

namespace kedge::importing {
namespace {

using StatusFields = google::protobuf::RepeatedPtrField<pb::StatusField>;
using SpecFields = google::protobuf::RepeatedPtrField<pb::SpecField>;

// An object of the manifest, and the API's object behind it.
struct Level {
  const Schema* schema;
  ApiFields* fields;
  std::vector<std::string> names;  // from below `spec` or `status`
  std::string api_path;            // "" or with a last dot
  bool is_within = false;          // a list, a map or a view, where no further view can reach
};

const Schema& inside(const Schema& schema) { return schema.each.empty() ? schema : schema.each.front(); }

bool is_number(const pb::ApiField& field) {
  const auto type = field.type();
  return field.shape() == pb::ApiField::SINGLE &&
         (type == pb::ApiField::INT32 || type == pb::ApiField::INT64 || type == pb::ApiField::NUMBER);
}

// Whether the API's object can stand in a status as it is.
bool has_same_shape(const Schema& schema, const pb::ApiField& field) {
  return std::ranges::all_of(schema.properties, [&](const auto& pair) {
    const auto* inner = find_api_field(field.fields(), pair.first);
    return inner && inner->type() != pb::ApiField::INT64 && fits(pair.second, *inner) && !is_reference(pair.second) &&
           has_same_shape(inside(pair.second), *inner);
  });
}

class CrdShape {
 public:
  CrdShape(const Crd& crd, const std::vector<MappingEntry>& mapping, Draft& draft)
      : mapping_(mapping),
        kind_words_(words_of(crd.kind)),
        draft_(draft),
        service_(crd.kind.substr(0, std::min(crd.group.find('.'), crd.kind.size()))) {}

  void spec(const Schema& schema) {
    const Level top{&schema, draft_.api().mutable_fields(), {}, ""};
    auto wanted = wanted_in(top);
    std::erase_if(wanted, [](const Wanted& each) { return each.name == "resourceID"; });
    auto required = schema.required;
    // The project may also come from an annotation, the Namespace or the command line.
    required.erase("projectRef");
    add_name_fields(wanted, required, true, draft_);
    auto offers = offers_in(top);
    std::erase_if(offers, [&](const Offer& offer) {
      return follows_from_name(draft_.api(), offer.path.substr(0, offer.path.find('.')));
    });
    fields(top, wanted, offers, *draft_.kind.mutable_spec());
  }

  void status(const Level& level, StatusFields& out) {
    auto wanted = wanted_in(level);
    const bool is_top = level.names.empty() && !level.is_within;
    std::erase_if(wanted, [&](const Wanted& each) {
      return is_top && (each.name == "conditions" || each.name == "observedGeneration");
    });
    const auto pairs = match_fields(wanted, offers_in(level));
    for (const auto& each : wanted) {
      Level inner{each.schema, level.fields, level.names, level.api_path, level.is_within};
      inner.names.push_back(each.name);
      const auto name = fmt::to_string(fmt::join(inner.names, "."));
      const auto pair = pairs.find(each.name);
      auto* field = pair != pairs.end() ? pair->second.field : loosely_for_status(level, each.name);
      const auto path = pair != pairs.end() ? pair->second.path : field ? field->name() : "";
      const auto& item = inside(*each.schema);
      if (name == "observedState" && is_top) {
        status(inner, out);
        continue;
      }
      const bool is_nested = field && !item.properties.empty() && !field->fields().empty();
      if (is_nested && field->shape() == pb::ApiField::SINGLE && each.schema->each.empty()) {
        inner.fields = field->mutable_fields();
        inner.api_path += path + ".";
        status(inner, out);
        continue;
      }
      auto& entry = *out.Add();
      entry.set_name(name);
      if (is_top && (name == "externalRef" || (name == "selfLink" && !field))) continue;
      if (!field) {
        entry.set_lacking("no API field is known for it");
        draft_.notes.push_back(fmt::format("status.{}: is not matched, and stays empty", name));
        continue;
      }
      entry.set_api(level.api_path + path);
      if (is_reference(*each.schema) && is_one_text(*field)) entry.set_name(name + ".external");
      entry.set_as_text(each.schema->type == Schema::Type::kString && is_number(*field));
      if (is_nested && !has_same_shape(item, *field))
        status({&item, field->mutable_fields(), {}, "", true}, *entry.mutable_fields());
    }
  }

 private:
  // Status is only read, so a looser match does no harm. Config Connector renames what Kubernetes reserves.
  static pb::ApiField* loosely_for_status(const Level& level, const std::string& name) {
    for (auto& field : *level.fields) {
      if (stem_of(field.name()) == stem_of(name)) return &field;
    }
    const auto last = words_of(name).back();
    for (auto& field : *level.fields) {
      if (field.output_only() && stem_of(field.name()) == last && words_of(name).size() == 2) return &field;
    }
    return nullptr;
  }

  std::vector<Wanted> wanted_in(const Level& level) const {
    std::vector<Wanted> wanted;
    for (const auto& [name, schema] : level.schema->properties) {
      auto path = level.names;
      path.push_back(name);
      auto words = words_of(without_ref(name));
      while (words.size() > 1 && std::ranges::count(kind_words_, words.front()) > 0) words.erase(words.begin());
      wanted.push_back({name, &schema, std::nullopt, fmt::to_string(fmt::join(words, "_"))});
      if (is_reference(schema)) wanted.back().target = target_of(schema, path, service_, mapping_);
    }
    return wanted;
  }

  std::vector<Offer> offers_in(const Level& level) const {
    std::vector<Offer> offers;
    for (auto& field : *level.fields) {
      offers.push_back({&field, field.name(), draft_.prose[level.api_path + field.name()]});
      if (field.shape() != pb::ApiField::SINGLE || field.output_only()) continue;
      for (auto& inner : *field.mutable_fields()) {
        const auto path = field.name() + "." + inner.name();
        offers.push_back({&inner, path, draft_.prose[level.api_path + path]});
      }
    }
    return offers;
  }

  void fields(const Level& level, const std::vector<Wanted>& wanted, std::vector<Offer> offers, SpecFields& specs) {
    const auto pairs = match_fields(wanted, offers);
    for (const auto& pair : pairs) {
      const auto& path = pair.second.path;
      std::erase_if(offers, [&](const Offer& each) { return each.path == path || each.path.starts_with(path + "."); });
    }
    for (const auto& each : wanted) {
      auto& spec = *specs.Add();
      spec.set_name(each.name);
      spec.set_required(level.schema->required.contains(each.name));
      Level inner{&inside(*each.schema), level.fields, level.names, level.api_path, level.is_within};
      inner.names.push_back(each.name);
      if (const auto pair = pairs.find(each.name); pair != pairs.end()) {
        join(each, pair->second, std::move(inner), spec);
      } else if (!choice(each, inner, offers, spec) && !view(each, inner, offers, spec) &&
                 !respelt(each, inner, offers, spec) && !group(each, inner, offers, spec)) {
        refuse(inner, why_unmatched(level, each), spec);
      }
    }
  }

  static const Offer* namesake(const Wanted& each, const std::vector<Offer>& offers) {
    const auto found =
        std::ranges::find(offers, stem_of(each.name), [](const Offer& offer) { return stem_of(offer.path); });
    return found == offers.end() ? nullptr : &*found;
  }

  // One of several references gives one string. Only a mapping, or Compute's links, say how each is spelt.
  bool choice(const Wanted& each, const Level& inner, const std::vector<Offer>& offers, pb::SpecField& spec) {
    const auto* offer = namesake(each, offers);
    if (!offer || !is_one_text(*offer->field) || each.target || each.schema->properties.empty()) return false;
    const auto ways = wanted_in(inner);
    const auto is_known = [&](const Wanted& way) {
      return way.target && fits(*way.schema, *offer->field) &&
             (!way.target->api_name.empty() || draft_.api().operations() == pb::COMPUTE);
    };
    if (!std::ranges::all_of(ways, is_known)) return false;
    spec.set_api(".");
    spec.set_exactly_one(true);
    for (const auto& way : ways) {
      auto& field = *spec.add_fields();
      field.set_name(way.name);
      join(way, *offer, inner, field);
    }
    return true;
  }

  bool view(const Wanted& each, Level inner, const std::vector<Offer>& offers, pb::SpecField& spec) {
    const auto* offer = inner.is_within || each.target ? nullptr : namesake(each, offers);
    auto made = offer ? view_for(*each.schema, inner.api_path + offer->path, draft_.kind.api()) : std::nullopt;
    if (!made) return false;
    inner.is_within = true;
    join(each, {made->mutable_field(), offer->path, offer->prose}, std::move(inner), spec);
    keep_secrets(made->field(), *offer->field);
    spec.set_api("/" + made->field().name());
    *draft_.kind.add_views() = std::move(*made);
    return true;
  }

  // Text for a number or an object, a truth for an empty object, or seconds and nanos for a duration.
  bool respelt(const Wanted& each, const Level& inner, const std::vector<Offer>& offers, pb::SpecField& spec) {
    const auto* offer = each.target ? nullptr : namesake(each, offers);
    if (!offer || offer->field->output_only()) return false;
    if (offer->path != each.name) spec.set_api(offer->path);
    if (each.schema->type == Schema::Type::kString && is_number(*offer->field)) {
      spec.set_as_text(true);
      return true;
    }
    // A path through a view is not one of the API's.
    const auto path = inner.api_path + offer->path;
    auto made = find_api_field(draft_.kind.api().fields(), path) == offer->field
                    ? view_in_place(*each.schema, path, *offer->field)
                    : std::nullopt;
    if (!made) {
      spec.clear_api();
      return false;
    }
    for (const auto& part : made->field().fields()) spec.add_fields()->set_name(part.name());
    *draft_.kind.add_views() = std::move(*made);
    return true;
  }

  // An object that the API does not have may only gather fields that the API has side by side.
  bool group(const Wanted& each, const Level& inner, std::vector<Offer>& offers, pb::SpecField& spec) {
    if (each.target || each.schema->properties.empty() || is_secret(*each.schema)) return false;
    const auto wanted = wanted_in(inner);
    const auto pairs = match_fields(wanted, offers);
    if (pairs.size() < wanted.size()) return false;
    spec.set_api(".");
    fields(inner, wanted, offers, *spec.mutable_fields());
    for (const auto& pair : pairs)
      std::erase_if(offers, [&](const Offer& offer) { return offer.path == pair.second.path; });
    return true;
  }

  std::string why_unmatched(const Level& level, const Wanted& each) const {
    const auto own = stem_of(without_ref(each.name));
    if (level.names.empty() && each.target &&
        (own == "project" || own == "folder" || own == "organization" || own == "billingaccount")) {
      return "this file is for resources named " + draft_.api().name();
    }
    const auto is_twin = [&](const pb::ApiField& field) { return stem_of(field.name()) == own; };
    return std::ranges::any_of(*level.fields, is_twin) ? "the API's field of this name has another type or use"
                                                       : "no API field is known for it";
  }

  void refuse(const Level& level, const std::string& why, pb::SpecField& spec) {
    spec.clear_api();
    spec.clear_required();
    spec.set_refused(why);
    draft_.notes.push_back(fmt::format("spec.{}: is not matched: {}", fmt::join(level.names, "."), why));
  }

  void join(const Wanted& each, const Offer& offer, Level inner, pb::SpecField& spec) {
    auto& field = *offer.field;
    if (offer.path != each.name) spec.set_api(offer.path);
    if (field.output_only()) spec.set_checked(true);
    if (each.schema->description.starts_with("Immutable.") && !field.output_only()) field.set_immutable(true);
    if (each.target) {
      field.set_write_only(field.write_only() && !field.sensitive());
      field.clear_sensitive();
      field.clear_link();
      *spec.mutable_reference() = reference_to(*each.target, field, offer.prose);
    } else if (is_secret(*each.schema)) {
      if (field.in_query() || field.shape() != pb::ApiField::SINGLE)
        return refuse(inner, "only a single string in the body can be a secret", spec);
      field.set_sensitive(true);
      field.set_write_only(!field.output_only());
      field.clear_server_picks();
    } else if (field.type() != pb::ApiField::OBJECT) {
      spec.set_plain_secret(field.sensitive());
      // It is text on the wire, so it can be text in the manifest.
      if (field.type() == pb::ApiField::INT64 && inner.schema->type == Schema::Type::kString) field.clear_type();
    } else if (each.schema->is_map() && field.shape() != pb::ApiField::MAP) {
      field.clear_type();
      field.set_shape(pb::ApiField::MAP);
    } else if (field.fields().empty() && !field.whole()) {
      inner.schema->properties.empty() ? spec.set_free(true)
                                       : refuse(inner, "this file does not describe what it holds", spec);
    } else if (inner.schema->properties.empty()) {
      field.set_whole(true);
    } else {
      inner.fields = field.mutable_fields();
      inner.api_path += offer.path + ".";
      inner.is_within |= field.shape() != pb::ApiField::SINGLE;
      fields(inner, wanted_in(inner), offers_in(inner), *spec.mutable_fields());
    }
  }

  const std::vector<MappingEntry>& mapping_;
  const Words kind_words_;
  Draft& draft_;
  const std::string service_;
};

// Config Connector's newer kinds have a field for labels instead.
bool sends_metadata_labels(const Crd& crd, const std::vector<MappingEntry>& mapping, const pb::ApiField& labels) {
  if (!mapping.empty() && !mapping.front().is_direct) return !mapping.front().labels_field.empty();
  const auto* spec = crd.stored().schema.property("spec");
  // Labels that cannot change would block the adoption of a resource that was made without them.
  return (!labels.immutable() && !(spec && spec->property("labels"))) ||
         crd.labels.contains("cnrm.cloud.google.com/tf2crd") || crd.labels.contains("cnrm.cloud.google.com/dcl2crd");
}

}  // namespace

void shape_like_crd(const Crd& crd, const std::vector<MappingEntry>& mapping, Draft& draft) {
  const Schema nothing;
  const auto& object = crd.stored().schema;
  CrdShape shape(crd, mapping, draft);
  shape.spec(object.property("spec") ? *object.property("spec") : nothing);
  if (const auto* status = object.property("status"))
    shape.status({status, draft.api().mutable_fields(), {}, ""}, *draft.kind.mutable_status());
  const auto* labels = find_api_field(draft.api().fields(), labels_field(draft.api()));
  if (labels && sends_metadata_labels(crd, mapping, *labels)) draft.kind.set_labels(labels->name());
}

}  // namespace kedge::importing
