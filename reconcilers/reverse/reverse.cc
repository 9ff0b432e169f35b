#include "reconcilers/reverse/reverse.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reconcilers/core/family.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/schema/annotations.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using ApiField = pb::ApiField;

// Only an object that names a field of another version of the API is read in that version.
bool is_unreadable(const Field& field) {
  return field.is_sensitive() || field.write_only || field.create_only || !field.base_path.empty();
}

// Other reconcilers and Google's own services keep these.
bool is_label_of_others(const Field& map, std::string_view key) {
  return lower(map.api->name()).ends_with("labels") && (key == "managed-by-cnrm" || key.starts_with("cnrm-lease-") ||
                                                        key.starts_with("crossplane-") || key.starts_with("goog-"));
}

// A login rewrites the first two in a VM's metadata, and GKE keeps a node's private key in the last.
bool is_item_of_others(const Field& list, const json::value& item) {
  if (list.path != "spec.metadata" || !list.key()) return false;
  const auto key = text_in(&item, list.key()->api->name());
  return (!list.immutable && (key == "ssh-keys" || key == "windows-keys")) || key == "kube-env";
}

json::value zero_of(const ApiField& api) {
  if (auto fallback = default_of(api); !fallback.is_null()) return from_wire(api, fallback);
  if (api.type() == ApiField::BOOL) return false;
  const bool is_number =
      api.type() == ApiField::INT32 || api.type() == ApiField::INT64 || api.type() == ApiField::NUMBER;
  return is_number ? json::value(0) : json::value("");
}

// Where the plain way back gives a manifest that is wrong. Each path is that of a Field.
struct Amendments {
  Paths omitted;
  Paths spelt_out;  // with their false values and foreign labels, which in a list differ from none
};

// Each method gives null for what the manifest is not to have.
class Walk {
 public:
  Walk(const LiveResource& live, const Amendments& amendments)
      : live_(live), kind_(*live.kind), top_(live.resource), amendments_(amendments) {}

  json::value root() { return fields(kind_.root(), &top_, true); }

  std::vector<std::string> given;  // the fields that got a value, each after those within it

 private:
  // Unless `is_needed`, an object that would only hold defaults is left out.
  json::value fields(const Field& parent, const json::value* live, bool is_needed) {
    json::object object;
    std::set<std::vector<std::string>> taken;
    for (const auto& field : parent.fields) {
      // Of several ways to give one API field, the first that fits is used.
      const auto is_twin = [&](const Field& other) { return &other > &field && other.api && other.api == field.api; };
      const auto* inner = inside(field, live);
      if (field.api && !field.is_own && taken.contains(field.api_path)) continue;
      if (field.is_reference() && std::ranges::any_of(parent.fields, is_twin) && !field.parse_reference(text_of(inner)))
        continue;
      auto value = value_of(field, inner, false);
      if (value.is_null()) continue;
      taken.insert(field.api_path);
      object[field.name()] = std::move(value);
    }
    if (object.empty() && !is_needed) return nullptr;
    for (const auto& field : parent.fields) {
      if (!field.spec->required() || object.contains(field.name())) continue;
      if (auto value = value_of(field, inside(field, live), true); !value.is_null())
        object[field.name()] = std::move(value);
    }
    return object;
  }

  const json::value* inside(const Field& field, const json::value* live) const {
    if (field.api_path.empty()) return live;
    return find(object_of(field.from_top ? &top_ : live), field.api_path);
  }

  // To pin one of these would make kedge undo what is meant to happen: a stop, a failover, an update of the server.
  bool moves_by_itself(const Field& field) const {
    if (!field.api || !field.api->server_picks() || field.spec->required() || field.immutable) return false;
    const auto is_of_state = [&](const pb::View& view) {
      return view.field().name() == field.api->name() && view.of() == kind_.file().readiness().api();
    };
    return field.spec->no_repair() || std::ranges::any_of(kind_.file().views(), is_of_state);
  }

  json::value value_of(const Field& field, const json::value* live, bool is_needed) {
    if (!field.spec->parameter().empty() || field.spec->reference().parent()) return part_of_name(field);
    if (amendments_.omitted.contains(field.path) || &field == kind_.spec_labels()) return nullptr;
    // A flag that only kedge reads, and that an object must have, says that the object is meant.
    if (field.is_own) return is_needed && field.api->type() == ApiField::BOOL ? json::value(true) : json::value();
    if (!field.spec->refused().empty() || field.output_only || is_unreadable(field) || moves_by_itself(field))
      return nullptr;
    json::value value;
    if (field.is_group()) {
      value = fields(field, live, is_needed);
    } else if (field.shape() == ApiField::MAP) {
      value = map(field, live);
    } else if (field.is_list()) {
      value = list(field, live, is_needed);
    } else if (field.api->type() == ApiField::OBJECT) {
      value = object(field, live, is_needed);
    } else {
      value = scalar(field, live, is_needed);
    }
    if (!value.is_null() && field.path.contains('.') && std::ranges::count(given, field.path) == 0)
      given.push_back(field.path);
    return value;
  }

  json::value part_of_name(const Field& field) const {
    const auto& parameters = live_.identity.parameters;
    if (field.is_reference()) return {{"external", expand(field.spec->reference().format(), parameters)}};
    const auto& value = parameters.at(field.spec->parameter() == "scope" ? "location" : field.spec->parameter());
    return value == field.spec->default_parameter() ? json::value() : json::value(value);
  }

  bool is_spelt_out(const Field& field) const {
    return std::ranges::any_of(amendments_.spelt_out, [&](const auto& path) { return covers(path, field.path); });
  }

  json::value object(const Field& field, const json::value* live, bool is_needed) {
    if (!field.api->whole()) return fields(field, live, is_needed);
    const auto& mark = field.api->present_when();
    const auto* marked = mark.empty() ? live : member(live, mark);
    const bool is_there = marked && *marked != json::value("") && *marked != json::value(json::array());
    if (!is_needed && (!is_there || *live == default_of(*field.api))) return nullptr;
    return fields(field, live, true);
  }

  json::value scalar(const Field& field, const json::value* live, bool is_needed) const {
    const auto& api = *field.api;
    // What the manifest would mean by leaving it out, if it were to make the resource again.
    const auto at_create = parse_json(field.spec->create_default());
    const bool is_default = meaning_of(api, live) == meaning_of(api, at_create ? &*at_create : nullptr);
    const bool is_flag = api.type() == ApiField::BOOL;
    if (is_default && !is_needed && !(is_flag && is_spelt_out(field))) return nullptr;
    if (live) return single(field, *live);
    return field.is_reference() || !(is_needed || is_flag) ? json::value() : zero_of(api);
  }

  // A value that is there: a field's own, or an item of its list or its map.
  json::value single(const Field& field, const json::value& live) const {
    const auto text = text_of(&live);
    if (field.is_reference()) {
      const auto parsed = field.parse_reference(text);
      const auto spelt = parsed ? expand(parsed->format, parsed->parameters) : text;
      // The API marks a target that is gone with a word between underscores.
      if (text.starts_with('_')) return nullptr;
      return {{"external", spelt.contains('{') ? text : spelt}};
    }
    if (!field.api->link().empty()) return json::string(last_segment(text));
    return from_wire(*field.api, live);
  }

  json::value item(const Field& field, const json::value& live) {
    return field.api->type() == ApiField::OBJECT ? fields(field, &live, true) : single(field, live);
  }

  json::value list(const Field& field, const json::value* live, bool is_needed) {
    if (!is_needed && (array_of(live).empty() || *live == default_of(*field.api))) return nullptr;
    json::array items;
    for (const auto& one : array_of(live)) {
      if (!is_item_of_others(field, one)) items.push_back(item(field, one));
    }
    if (items.empty() && !is_needed) return nullptr;
    // The API gives a set in any order, and two exports should be the same.
    if (field.shape() == ApiField::SET) std::ranges::sort(items, {}, [](const auto& one) { return canonical(one); });
    return items;
  }

  json::value map(const Field& field, const json::value* live) {
    const auto defaults = default_of(*field.api);
    std::map<std::string, json::value> entries;
    for (const auto& pair : object_of(live)) {
      const auto* fallback = member(&defaults, pair.key());
      if ((fallback && *fallback == pair.value()) || (is_label_of_others(field, pair.key()) && !is_spelt_out(field)))
        continue;
      entries.emplace(pair.key(), item(field, pair.value()));
    }
    return entries.empty() ? json::value() : json::value(json::object(entries.begin(), entries.end()));
  }

  const LiveResource& live_;
  const Kind& kind_;
  const json::value top_;
  const Amendments& amendments_;
};

// A manifest, and what speaks against it.
struct Attempt {
  json::object manifest;
  std::vector<std::string> given;
  bool is_valid = false;
  std::vector<Problem> faults;
  Paths needless;  // fields that a check warns of

  bool is_better_than(const Attempt& other) const {
    return is_valid == other.is_valid ? faults.size() < other.faults.size() : is_valid;
  }
};

// What a plan would have against the manifest.
std::vector<Problem> differences_of(const Catalog& catalog, const LiveResource& live, Manifest manifest) {
  const State nothing;
  const World world{nothing, catalog, pb::Settings::default_instance()};
  const auto state = std::make_shared<pb::ObjectState>();
  state->set_key(manifest.key.text());
  const Object object{.shared = state,
                      .key = manifest.key,
                      .kind = live.kind,
                      .body = std::make_shared<const json::object>(std::move(manifest.content))};
  const auto policy = policy_of(world, object);
  if (!live.kind->is_crossplane()) {
    const auto named = identify(world, object, policy);
    if (!named) return {{named.error().path, named.error().message}};
    if (claim_on(*live.kind, *named) != claim_on(*live.kind, live.identity))
      return {{"spec", "its manifest would name " + named->name}};
  }
  const auto resolved = resolve(world, object, live.identity);
  if (!resolved) return {{resolved.error().path, resolved.error().message}};
  const Outcome none;
  ProjectNumbers numbers(nothing, object.state);
  const Context context{world, object, *live.kind, policy, none, 0, numbers, live.identity, resolved->desired};
  std::vector<Problem> faults;
  for (const auto& difference : compare(context, context.desired, &live.resource, {}).differences)
    faults.push_back({difference.change.field(), "to name it would change the resource"});
  return faults;
}

Attempt attempt(const Catalog& catalog, const LiveResource& live, const Amendments& amendments) {
  Walk walk(live, amendments);
  const auto root = walk.root();
  Attempt result{bare_manifest(*live.kind, "exported", live.identity.project()), std::move(walk.given)};
  auto& metadata = result.manifest["metadata"].get_object();
  if (const auto* labels = find(root.get_object(), "metadata.labels")) metadata["labels"] = *labels;
  if (live.kind->is_crossplane())
    metadata["annotations"].get_object()[annotation::kExternalName] = live.identity.parameters.at("id");
  for (const auto& pair : object_of(member(&root, "spec"))) result.manifest["spec"].get_object().insert(pair);

  Problems problems;
  auto checked = check_manifest(result.manifest, kDefaultNamespace, catalog, problems);
  result.is_valid = checked.has_value();
  if (checked) result.faults = differences_of(catalog, live, std::move(*checked));
  for (const auto& problem : problems.all()) {
    if (problem.is_warning) result.needless.insert(problem.path);
    if (!problem.is_warning) result.faults.push_back(problem);
  }
  return result;
}

void add_unreadable(const Field& parent, std::vector<const Field*>& found) {
  for (const auto& field : parent.fields) {
    if (field.is_own || !field.spec->refused().empty()) continue;
    is_unreadable(field) ? found.push_back(&field) : add_unreadable(field, found);
  }
}

}  // namespace

json::object bare_manifest(const Kind& kind, const std::string& name, const std::string& project) {
  json::object annotations;
  json::object spec;
  if (kind.is_crossplane()) {
    spec = {{"deletionPolicy", "Orphan"}, {"providerConfigRef", json::object{{"name", project}}}};
  } else {
    annotations = {{annotation::kProject, project}, {annotation::kDeletionPolicy, "abandon"}};
  }
  json::object manifest = {{"apiVersion", kind.file().group() + "/" + kind.file().versions(0)}, {"kind", kind.name()}};
  manifest["metadata"] = {{"name", name}, {"annotations", std::move(annotations)}};
  manifest["spec"] = std::move(spec);
  return manifest;
}

std::vector<const Field*> unreadable_fields(const Kind& kind) {
  std::vector<const Field*> found;
  add_unreadable(kind.spec(), found);
  return found;
}

// A kind's code has rules that its file does not tell of, so the manifest is amended until the checks and the diff
// themselves have nothing against it. Each round leaves fewer faults.
std::expected<Reversed, std::string> reverse(const Catalog& catalog, const LiveResource& live) {
  const auto& readiness = live.kind->file().readiness();
  if (const auto state = text_at(live.resource, readiness.api()); std::ranges::count(readiness.failed(), state) > 0)
    return std::unexpected("it is " + state);
  Amendments amendments;
  auto best = attempt(catalog, live, amendments);
  std::vector<std::string> left_out;
  const auto helps = [&](Paths Amendments::* paths, const std::string& path) {
    auto amended = amendments;
    (amended.*paths).insert(path);
    auto next = attempt(catalog, live, amended);
    if (!next.is_better_than(best)) return false;
    best = std::move(next);
    amendments = std::move(amended);
    return true;
  };
  while (!best.faults.empty()) {
    const auto fault = best.faults.front();
    if (best.is_valid && helps(&Amendments::spelt_out, fault.path)) continue;
    const auto fields = best.given;
    const auto omitted =
        std::ranges::find_if(fields, [&](const std::string& path) { return helps(&Amendments::omitted, path); });
    if (omitted == fields.end()) return std::unexpected(fmt::format("{}: {}", fault.path, fault.message));
    left_out.push_back(fmt::format("{} ({}: {})", *omitted, fault.path, fault.message));
  }
  if (!best.needless.empty()) {
    amendments.omitted.merge(best.needless);
    if (auto leaner = attempt(catalog, live, amendments); leaner.faults.empty()) best = std::move(leaner);
  }
  return Reversed{std::move(best.manifest), std::move(left_out)};
}

}  // namespace kedge
