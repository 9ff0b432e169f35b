#include "reconcilers/core/identity.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "reconcilers/schema/annotations.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// Only kinds whose parents form a ring get this deep.
constexpr int kMostParents = 16;

// Google takes "US" and "us" for one location.
std::string normal(std::string_view parameter, const std::string& value) {
  return parameter == "location" ? lower(value) : value;
}

bool differs(const Identity& a, const Identity& b, const std::string& parameter) {
  return normal(parameter, a.parameters.at(parameter)) != normal(parameter, b.parameters.at(parameter));
}

// What a root, a zone or a scope says besides itself, for references that leave it out.
void add_places(Parameters& values) {
  if (const auto root = values.find(kRoot); root != values.end()) {
    values.erase("project");
    if (root->second.starts_with("projects/")) values["project"] = root->second.substr(root->second.find('/') + 1);
  }
  if (const auto scope = values.find("scope"); scope != values.end()) {
    const auto location = values["location"] = scope->second.substr(scope->second.find('/') + 1);
    if (location != "global") values.try_emplace(scope->second.starts_with("zones/") ? "zone" : "region", location);
  }
  if (const auto zone = values.find("zone"); zone != values.end()) {
    values.try_emplace("region", zone->second.substr(0, zone->second.rfind('-')));
    values.try_emplace("scope", "zones/" + zone->second);
  }
}

bool has_root(const Kind& kind) { return kind.api().name().contains(kRoot); }

// Where no reference gives it. The object's own annotations go before those of its Namespace.
std::string implied_root(const World& world, const Object& object, const Policy& policy) {
  const auto space = load_object(world, Key::of_namespace(object.key.space).text());
  for (const auto* holder : {&object, space ? &*space : &object}) {
    for (const std::string word : {"project", "folder", "organization"}) {
      const auto id = holder->annotation(joined({"cnrm.cloud.google.com/", word, "-id"}));
      if (!id.empty()) return joined({word, "s/", id});
    }
  }
  return policy.project.empty() ? "" : "projects/" + policy.project;
}

// A parent has the last word on the name, so a field that says otherwise would be passed over in silence.
std::optional<Obstacle> contradiction(const Object& object, const Parameters& values) {
  for (const auto& field : object.kind->spec().fields) {
    const auto& name = field.spec->parameter();
    const auto taken = name.empty() ? values.end() : values.find(name);
    const auto given = taken == values.end() ? "" : text_at(object.manifest, field.path);
    if (given.empty() || name == "id" || lower(name == "scope" ? scope_of(given) : given) == lower(taken->second))
      continue;
    return Obstacle{reason::kUpdateFailed,
                    fmt::format("is {}, but the resource's parent lies in {}", quote(given), quote(taken->second)),
                    true, field.path};
  }
  return std::nullopt;
}

class Naming {
 public:
  explicit Naming(const World& world) : world_(world) {}

  std::expected<Identity, Obstacle> wanted(const Object& object, const Policy& policy) {
    const auto& kind = *object.kind;
    auto values = implied(object, policy);
    if (!values) return std::unexpected(values.error());
    // A parent that is given by its short name lies where it did before.
    const auto pinned = kind.api().has_move() ? Identity::parse(kind, object.state.findings().name()) : std::nullopt;
    for (const auto& field : kind.spec().fields) {
      const auto* given =
          field.spec->reference().parent() ? member(find(object.manifest, "spec"), field.name()) : nullptr;
      if (!given) continue;
      const auto parent = spelt(object, field, *given, pinned ? pinned->parameters : *values);
      if (!parent) return std::unexpected(parent.error());
      for (const auto& name : parameters_in(parent->format)) (*values)[name] = parent->parameters.at(name);
      if (!has_root(kind)) continue;
      const auto name = expand(parent->format, parent->parameters);
      (*values)[std::string(kRoot)] = name.substr(0, name.find('/', name.find('/') + 1));
    }
    if (auto obstacle = contradiction(object, *values)) return std::unexpected(*obstacle);
    static const NameTemplate kOnlyRoot("{root*}");
    if (const auto root = values->find(kRoot); root != values->end() && !kOnlyRoot.match(root->second)) {
      return std::unexpected(Obstacle{reason::kUpdateFailed,
                                      quote(root->second) + " is no project, folder or organization", true, "spec"});
    }
    for (const auto& name : kind.resource_name().parameters()) {
      if (!values->contains(name)) return std::unexpected(lacks(name));
    }
    return Identity::of(kind, std::move(*values));
  }

  std::expected<Identity, Obstacle> known(const Object& object) {
    if (is_pinned(object.state)) {
      if (auto pinned = Identity::parse(*object.kind, object.state.findings().name())) return std::move(*pinned);
    }
    if (++depth_ > kMostParents)
      return std::unexpected(Obstacle{reason::kDependencyInvalid, "its parents form a ring"});
    return wanted(object, policy_of(world_, object));
  }

  std::expected<Field::Reference, Obstacle> spelt(const Object& from, const Field& field, const json::value& reference,
                                                  const Parameters& own) {
    auto text = member(&reference, "name") ? by_name(from, field, reference) : text_in(&reference, "external");
    if (!text) return std::unexpected(text.error());
    auto parsed = field.parse_reference(*text);
    const auto malformed = [&] {
      return std::unexpected(Obstacle{
          reason::kDependencyInvalid,
          fmt::format("{} does not say enough; give it as {}", quote(*text), field.formats.front()), true, field.path});
    };
    if (!parsed) return malformed();
    for (const auto& name : parameters_in(parsed->format)) {
      if (parsed->parameters.contains(name)) continue;
      if (!own.contains(name)) return malformed();
      parsed->parameters[name] = own.at(name);
    }
    return std::move(*parsed);
  }

 private:
  // The parameters that no parent gives.
  std::expected<Parameters, Obstacle> implied(const Object& object, const Policy& policy) const {
    const auto& kind = *object.kind;
    Parameters values = {{"id", kind.api().server_id() ? std::string(kUnknownId) : object.key.name}};
    const auto* field_of_prefix = kind.id_prefix();
    if (const auto prefix = field_of_prefix ? text_at(object.manifest, field_of_prefix->path) : ""; !prefix.empty())
      values["id"] = prefixed_id(prefix, object.key.text());
    if (!policy.project.empty()) values["project"] = policy.project;
    if (auto root = has_root(kind) ? implied_root(world_, object, policy) : ""; !root.empty())
      values[std::string(kRoot)] = std::move(root);
    if (const auto key = provider_config_key(object); !key.empty()) {
      const auto config = load_object(world_, key);
      if (!config)
        return std::unexpected(
            Obstacle{reason::kDependencyNotFound, title_of(key) + " does not exist", true, "spec.providerConfigRef"});
      values["project"] = text_at(config->manifest, "spec.projectID");
      if (auto name = object.annotation(annotation::kExternalName); !name.empty()) values["id"] = std::move(name);
    }
    for (const auto& field : kind.spec().fields) {
      const auto& name = field.spec->parameter();
      if (name.empty()) continue;
      auto given = text_in(find(object.manifest, "spec"), field.name());
      if (given.empty()) given = field.spec->default_parameter();
      if (!given.empty()) values[name] = name == "scope" ? scope_of(given) : given;
    }
    add_places(values);
    return values;
  }

  static Obstacle lacks(const std::string& parameter) {
    if (parameter != "project" && parameter != kRoot)
      return {reason::kUpdateFailed, "the manifest gives no " + parameter, true, "spec"};
    return {reason::kUpdateFailed,
            "no project is given: annotate the object or its Namespace with cnrm.cloud.google.com/project-id, or start "
            "kedge with --project",
            true, "metadata"};
  }

  std::expected<std::string, Obstacle> by_name(const Object& from, const Field& field, const json::value& reference) {
    const auto key = target_key(field, reference, from);
    const auto target = load_object(world_, key);
    if (!target || !target->kind) {
      return std::unexpected(
          Obstacle{reason::kDependencyNotFound, title_of(key) + " does not exist", true, field.path});
    }
    if (const auto& status_field = field.spec->reference().status_field(); !status_field.empty()) {
      const auto status = parse_or_empty(target->state.findings().status().fields());
      if (auto value = text_at(status, status_field); !value.empty()) return value;
      return std::unexpected(Obstacle{reason::kDependencyNotReady,
                                      fmt::format("{} has no {} yet", title_of(key), status_field), false, field.path});
    }
    const auto identity = known(*target);
    if (identity && identity->parameters.at("id") == kUnknownId) {
      return std::unexpected(
          Obstacle{reason::kDependencyNotReady, title_of(key) + " has no id yet", false, field.path});
    }
    if (identity)
      return field.spec->reference().value().empty() ? identity->name
                                                     : expand(field.spec->reference().value(), identity->parameters);
    return std::unexpected(Obstacle{reason::kDependencyNotReady,
                                    fmt::format("{} is not ready: {}", title_of(key), identity.error().message),
                                    identity.error().lasting, field.path});
  }

  const World& world_;
  int depth_ = 0;
};

}  // namespace

std::optional<Identity> Identity::parse(const Kind& kind, std::string_view name) {
  const bool is_unborn = kind.api().server_id() && name.ends_with("/" + std::string(kUnknownId));
  auto parameters = kind.resource_name().match(std::string(relative_name(name)) + (is_unborn ? "0" : ""));
  if (!parameters) return std::nullopt;
  if (is_unborn) (*parameters)["id"] = kUnknownId;
  return of(kind, std::move(*parameters));
}

Identity Identity::of(const Kind& kind, Parameters parameters) {
  add_places(parameters);
  const auto replace = [&](std::string_view from, std::string_view to) {
    for (const auto& field : kind.file().spec()) {
      if (field.takes_slash()) boost::replace_all(parameters[field.parameter()], from, to);
    }
  };
  replace("/", kSlashInName);
  auto name = expand(kind.api().name(), parameters);
  replace(kSlashInName, "/");
  parameters["name"] = name;
  parameters["collection"] = name.substr(0, name.rfind('/'));
  return {std::move(name), std::move(parameters)};
}

std::string Identity::project() const {
  const auto found = parameters.find("project");
  return found == parameters.end() ? "" : found->second;
}

std::expected<Identity, Obstacle> identify(const World& world, const Object& object, const Policy& policy) {
  return Naming(world).wanted(object, policy);
}

std::expected<Identity, Obstacle> identity_of(const World& world, const Object& target) {
  return Naming(world).known(target);
}

std::string target_key(const Field& field, const json::value& reference, const Object& from) {
  const auto space = text_in(&reference, "namespace");
  const auto kind = text_in(&reference, "kind");
  return Key{kind.empty() ? field.spec->reference().kind() : kind, space.empty() ? from.key.space : space,
             text_in(&reference, "name")}
      .text();
}

std::expected<std::string, Obstacle> reference_text(const World& world, const Object& from, const Field& field,
                                                    const json::value& reference, const Parameters& own) {
  const auto spelt = Naming(world).spelt(from, field, reference, own);
  if (!spelt) return std::unexpected(spelt.error());
  return expand(spelt->format, spelt->parameters);
}

std::optional<Obstacle> check_pin(const Object& object, const Identity& wanted) {
  const auto& name = object.state.findings().name();
  if (!is_pinned(object.state) || name == wanted.name) return std::nullopt;
  const auto& api = object.kind->api();
  const auto pinned = Identity::parse(*object.kind, name);
  const auto is_fixed = [&](const std::string& parameter) {
    // A resource that was found by its fields keeps the id that it had, unless the manifest insists on one.
    if (parameter == "id")
      return (api.unique_by().empty() && !api.server_id()) || find(object.manifest, "spec.resourceID") != nullptr;
    return !api.has_move() || std::ranges::count(api.move().fixed(), parameter) > 0;
  };
  const auto strays = [&](const auto& parameter) { return is_fixed(parameter) && differs(*pinned, wanted, parameter); };
  // To name the id is how a person settles a create whose outcome nobody could tell.
  const auto& last = object.state.write().intent();
  const bool is_made_again = api.server_id() && !object.state.findings().present() &&
                             last.purpose() == pb::Intent::CREATE && last.cause() == pb::DRIFT;
  if (pinned && (pinned->parameters.at("id") == kUnknownId || is_made_again) &&
      pinned->parameters.at("collection") == wanted.parameters.at("collection"))
    return std::nullopt;
  if (pinned && std::ranges::none_of(object.kind->resource_name().parameters(), strays)) return std::nullopt;
  return Obstacle{reason::kUpdateFailed,
                  fmt::format("its identity cannot change: it stands for {}, and would now name {}; for another "
                              "resource, use another object",
                              name, wanted.name),
                  true, "spec"};
}

std::optional<Obstacle> check_fence(const World& world, const Object& object, const Identity& identity) {
  const auto& fences = world.settings.fences();
  const auto fence = std::ranges::find(fences, object.key.space, &pb::Settings::Fence::namespace_);
  if (fence == fences.end()) return std::nullopt;
  // The object's project is also among the parameters of a name that lies in none, such as a folder's.
  const auto segments = split(identity.name, '/');
  const auto word = std::ranges::find(segments, "projects");
  const auto project = segments.end() - word > 1 ? *std::next(word) : "";
  if (std::ranges::count(fence->projects(), project) > 0) return std::nullopt;
  const auto what = project.empty() ? "what lies in no project" : "the project " + quote(project);
  const auto who = object.key.space.empty() ? "a Crossplane object" : "the namespace " + object.key.space;
  return Obstacle{reason::kUpdateFailed,
                  fmt::format("{} may not touch {}; the daemon's config allows it {}", who, what,
                              fence->projects().empty() ? "none" : fmt::to_string(fmt::join(fence->projects(), ", "))),
                  true, "metadata"};
}

bool needs_move(const Kind& kind, const Identity& current, const Identity& wanted) {
  return kind.api().has_move() && std::ranges::any_of(kind.resource_name().parameters(), [&](const auto& parameter) {
           return parameter != "id" && differs(current, wanted, parameter);
         });
}

std::string claim_on(const Kind& kind, const Identity& identity) {
  const auto claim = [&](const Parameters& values) {
    return joined(
        {kind.api().host(), "/", expand(kind.api().claim().empty() ? kind.api().name() : kind.api().claim(), values)});
  };
  if (!identity.parameters.contains("location")) return claim(identity.parameters);
  auto parameters = identity.parameters;
  for (auto& [name, value] : parameters) value = normal(name, value);
  return claim(parameters);
}

}  // namespace kedge
