#include "daemon/api/access.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "daemon/api/kubernetes/resources.h"
#include "daemon/api/names.h"
#include "reconcilers/schema/allowance.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// Completes "this credential ...". Empty if nothing stands in the way.
using Objection = std::string;

constexpr const char* kReadOnly = "is read-only";
constexpr const char* kNoSecrets = "is read-only, and may not see Secrets";
constexpr const char* kNotFull = "is limited, and this takes a full one";

enum class Need { kRead, kWrite };

// Where a route says which objects it is about.
enum class Scope {
  kNone,      // It is about no object.
  kQuery,     // ?kind=, ?namespace=
  kBody,      // documents, objects, kind, namespace
  kResponse,  // It is about all, and the response is narrowed.
};

struct Rule {
  std::string_view route;
  Need need;
  Scope scope;
};

constexpr std::array<Rule, 13> kOwnRoutes = {{
    {"GET kinds", Need::kRead, Scope::kNone},
    {"GET objects", Need::kRead, Scope::kQuery},
    {"GET history", Need::kRead, Scope::kQuery},
    {"GET drift", Need::kRead, Scope::kQuery},
    {"GET pauses", Need::kRead, Scope::kResponse},
    {"POST progress", Need::kRead, Scope::kBody},
    {"POST plan", Need::kRead, Scope::kBody},
    {"GET connection", Need::kWrite, Scope::kQuery},
    {"POST apply", Need::kWrite, Scope::kBody},
    {"POST delete", Need::kWrite, Scope::kBody},
    {"POST sync", Need::kWrite, Scope::kBody},
    {"POST pause", Need::kWrite, Scope::kBody},
    {"POST resume", Need::kWrite, Scope::kBody},
}};

Objection confined(const Rights& rights, std::string_view and_so) {
  return fmt::format("is for the namespace {}, and {}", rights.space, and_so);
}

// `kind` is empty for all kinds, and `space` for all namespaces or for none.
Objection to_objects(const Catalog& catalog, const Rights& rights, const std::string& kind, const std::string& space) {
  if (rights.read_only && kind == kSecretKind) return kNoSecrets;
  if (rights.space.empty()) return {};
  if (catalog.is_cluster_scoped(kind)) return confined(rights, fmt::format("a {} is in none", kind));
  if (space.empty()) return confined(rights, "the request is for all");
  return space == rights.space ? "" : confined(rights, fmt::format("the request is for {}", quote(space)));
}

// Every form of reference names another namespace under the key "namespace", so this needs no schema.
bool names_other_namespace(std::string_view parent, std::string_view key, const json::value& value,
                           const std::string& own) {
  if (key == "namespace" && value.is_string()) {
    const bool is_free_text = lower(parent).ends_with("labels") || parent == "attributes";
    return !is_free_text && value.get_string() != own;
  }
  const auto in_item = [&](const json::value& item) { return names_other_namespace(parent, key, item, own); };
  const auto in_member = [&](const auto& pair) { return names_other_namespace(key, pair.key(), pair.value(), own); };
  return std::ranges::any_of(array_of(&value), in_item) || std::ranges::any_of(object_of(&value), in_member);
}

// `document` is a manifest, a part of one, or a JSON patch.
Objection to_references(const Rights& rights, const json::value& document) {
  const auto* spec = member(&document, "spec");
  bool reaches_out = spec && names_other_namespace("", "spec", *spec, rights.space);
  for (const auto& step : array_of(&document)) {
    // Either could carry a namespace's name in from a place that is not looked at.
    if (member(&step, "from")) return confined(rights, "may not copy or move in a patch");
    const auto path = split(text_in(&step, "path"), '/');
    const auto* value = member(&step, "value");
    if (!value) continue;
    if (path.size() < 2) {
      if (auto objection = to_references(rights, *value); !objection.empty()) return objection;
    } else if (path[1] == "spec") {
      reaches_out = reaches_out || names_other_namespace(path[path.size() - 2], path.back(), *value, rights.space);
    }
  }
  return reaches_out ? confined(rights, "the manifest refers to another") : "";
}

Objection to_document(const Catalog& catalog, const Rights& rights, const json::value& document,
                      const std::string& default_space) {
  Problems problems;
  const auto key = identify_document(document, default_space, catalog, problems);
  // The route cannot identify it either, and so leaves it out or says what is wrong with it.
  if (!key) return {};
  auto objection = to_objects(catalog, rights, key->kind, key->space);
  return objection.empty() ? to_references(rights, document) : objection;
}

Objection to_body(const Catalog& catalog, const Rights& rights, std::string_view text) {
  const auto body = parse_object(text);
  if (!body) return "is limited, and the body is not a JSON object";
  const auto& documents = array_of(find(*body, "documents"));
  // A plan of a manifest tells whether it equals what is stored, and so confirms a guess at a secret.
  if (rights.read_only && !documents.empty()) return "is read-only, and may plan only what is stored";
  const auto keys = keys_in(catalog, *body);
  if (!keys) return fmt::format("is limited, and the body names no object: {}", keys.error());
  for (const auto& key : *keys) {
    if (auto objection = to_objects(catalog, rights, key.kind, key.space); !objection.empty()) return objection;
  }
  // Only `objects` narrows every route. Beside a namespace that is left out, `documents` would not narrow a resume.
  const auto space = text_at(*body, "namespace");
  if (keys->empty() || !space.empty()) {
    const auto kind = catalog.resolve(text_at(*body, "kind"));
    if (auto objection = to_objects(catalog, rights, kind, space); !objection.empty()) return objection;
  }
  for (const auto& document : documents) {
    auto objection = to_document(catalog, rights, document, space.empty() ? std::string(kDefaultNamespace) : space);
    if (!objection.empty()) return objection;
  }
  return {};
}

Objection to_own_route(const Catalog& catalog, const Rights& rights, const ApiRequest& request) {
  if (request.path.size() != 3 || request.path[1] != "v1") return kNotFull;
  const auto route = fmt::format("{} {}", request.method, request.path[2]);
  const auto* rule = std::ranges::find(kOwnRoutes, std::string_view(route), &Rule::route);
  if (rule == kOwnRoutes.end()) return kNotFull;
  if (rule->need == Need::kWrite && rights.read_only) return request.method == "GET" ? kNoSecrets : kReadOnly;
  if (rule->scope == Scope::kBody) return to_body(catalog, rights, request.body);
  if (rule->scope != Scope::kQuery) return {};
  return to_objects(catalog, rights, catalog.resolve(request.parameter("kind")), request.parameter("namespace"));
}

Objection to_resource(const Catalog& catalog, const Rights& rights, bool reads, const std::string& plural,
                      const std::string& space, const std::string& name) {
  if (rights.read_only && !reads) return kReadOnly;
  const auto kind = catalog.resolve(plural);
  if (kind.empty() && plural != "events") return kNotFull;
  // kubectl asks for it, to tell a missing object from a missing namespace.
  if (reads && kind == kNamespaceKind && !name.empty() && name == rights.space) return {};
  return to_objects(catalog, rights, kind, space);
}

// The body is read in each way that a route might read it.
Objection to_change(const World& world, const Rights& rights, const Key& key, const ApiRequest& request) {
  if (request.method == "DELETE" || key.kind == kSecretKind) return {};
  // A patch could aim a reference that somebody else was allowed to make at another object.
  if (const auto stored = request.method == "PATCH" ? load_object(world, key.text()) : std::nullopt) {
    if (auto objection = to_references(rights, stored->manifest); !objection.empty()) return objection;
  }
  const auto as_json = parse_json(request.body);
  if (auto objection = as_json ? to_references(rights, *as_json) : ""; !objection.empty()) return objection;
  Allowance allowance;
  const auto as_yaml = read_yaml(request.body, "body", Lines::kOfObjects, allowance);
  if (!as_yaml) return as_json ? "" : confined(rights, fmt::format("the body cannot be read: {}", as_yaml.error()));
  for (const auto& document : *as_yaml) {
    if (auto objection = to_references(rights, document.value); !objection.empty()) return objection;
  }
  return {};
}

Objection to_resource_route(const World& world, const Rights& rights, const ApiRequest& request) {
  const bool reads = request.method == "GET";
  if (reads && is_discovery(request.path)) return {};
  const auto address = kubernetes::address_of(world.catalog, request.path);
  // `kubectl describe` asks for kinds that kedge lacks, and gets over a 404 but not a 403.
  if (!address) return reads && (request.path.front() == "api" || request.path.front() == "apis") ? "" : kNotFull;
  const auto& key = address->key;
  auto objection = to_resource(world.catalog, rights, reads, address->resource.plural, key.space, key.name);
  return objection.empty() && !reads ? to_change(world, rights, key, request) : objection;
}

// An entry of a response's list is an object, or has the kind and namespace of one. A pause of everything has neither.
bool is_hidden(const Catalog& catalog, const Rights& rights, const json::value& entry) {
  const auto kind = text_in(&entry, "kind");
  const auto* metadata = member(&entry, "metadata");
  const auto space = text_in(metadata ? metadata : &entry, "namespace");
  return !(kind.empty() && space.empty()) && !to_objects(catalog, rights, kind, space).empty();
}

void drop_hidden_entries(const Catalog& catalog, const Rights& rights, json::object& body) {
  for (auto& pair : body) {
    auto* entries = pair.value().if_array();
    // `leftOut` tells only of the caller's own documents.
    if (!entries || pair.key() == "leftOut") continue;
    const auto hides = [&](const json::value& entry) {
      // A namespace's history has the writes for its grants, with what they changed left out.
      const bool is_for_grant = pair.key() == "events" && text_in(&entry, "kind") == kPolicyKind;
      return !is_for_grant && is_hidden(catalog, rights, entry);
    };
    entries->erase(std::remove_if(entries->begin(), entries->end(), hides), entries->end());
    if (pair.key() != "pauses") continue;
    for (auto& pause : *entries) {
      drop_hidden_entries(catalog, rights, pause.as_object());
      if (!rights.space.empty() && text_in(&pause, "namespace").empty()) pause.as_object().erase("objects");
    }
  }
}

// Replaces each match, whose groups `replacement` is given, with what that returns.
template <class Replacement>
std::string replace_each(std::string_view text, const RE2& pattern, Replacement replacement) {
  std::string out;
  std::array<re2::StringPiece, 4> groups;
  const re2::StringPiece whole(text.data(), text.size());
  std::size_t done = 0;
  while (pattern.Match(whole, done, text.size(), RE2::UNANCHORED, groups.data(), groups.size())) {
    const auto begin = static_cast<std::size_t>(groups[0].data() - text.data());
    out.append(text.substr(done, begin - done)).append(replacement(groups));
    done = begin + groups[0].size();
  }
  return out.append(text.substr(done));
}

// Two namespaces can want one resource, and kedge's messages then name the other's object, as Key::title does.
std::string without_titles(const World& world, const std::string& own, std::string_view prose) {
  static const RE2 kTitle(R"(\b([A-Z][A-Za-z0-9]+) (?:([a-z0-9-]+)/)?([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?))");
  return replace_each(prose, kTitle, [&](const auto& groups) {
    Key key{std::string(groups[1]), std::string(groups[2]), std::string(groups[3])};
    const bool is_spelt_out = !key.space.empty();
    if (!is_spelt_out && !world.catalog.is_cluster_scoped(key.kind)) key.space = kDefaultNamespace;
    const bool is_title = world.catalog.find(key.kind) && (is_spelt_out || world.state.object(key.text()));
    return is_title && key.space != own ? "an object outside this namespace" : std::string(groups[0]);
  });
}

// Only in what kedge has worded: the rest of an object may be sent back as it came.
std::string without_others(const World& world, const std::string& own, std::string_view json_text) {
  static const RE2 kProse(
      R"re("(?:message|reason|summary)":"(?:\\.|[^"\\])*"|"cells":\[(?:"(?:\\.|[^"\\])*"|[^\]"])*\])re", RE2::Latin1);
  return replace_each(json_text, kProse,
                      [&](const auto& groups) { return without_titles(world, own, std::string(groups[0])); });
}

class NarrowStream final : public HttpStream {
 public:
  NarrowStream(Backend& backend, std::string space, std::unique_ptr<HttpStream> stream)
      : backend_(backend), space_(std::move(space)), stream_(std::move(stream)) {}

  void write(std::string piece) override { stream_->write(without_others(backend_.engine().world(), space_, piece)); }
  bool is_open() const override { return stream_->is_open(); }
  std::size_t backlog_bytes() const override { return stream_->backlog_bytes(); }

 private:
  Backend& backend_;
  std::string space_;
  std::unique_ptr<HttpStream> stream_;
};

void narrow_to_namespace(Backend& backend, const std::string& space, HttpResponse& response) {
  const auto world = backend.engine().world();
  response.body = without_others(world, space, response.body);
  for (auto& [name, value] : response.headers) {
    if (name == "Warning") value = without_titles(world, space, value);
  }
  if (!response.more) return;
  response.more = [&backend, space, more = std::move(response.more)](std::unique_ptr<HttpStream> stream) {
    more(std::make_unique<NarrowStream>(backend, space, std::move(stream)));
  };
}

}  // namespace

bool is_discovery(const std::vector<std::string>& path) {
  if (path.empty()) return false;
  if (path.front() == "api" || path.front() == "apis") return path.size() <= (path.front() == "api" ? 2U : 3U);
  return path.front() == "version" || path.front() == "openapi";
}

bool may(const Catalog& catalog, const Rights& rights, std::string_view verb, const std::string& plural,
         const std::string& space, const std::string& name) {
  const bool reads = verb == "get" || verb == "list" || verb == "watch";
  return rights.is_full() || to_resource(catalog, rights, reads, plural, space, name).empty();
}

std::optional<HttpResponse> denial(const World& world, const Rights& rights, const ApiRequest& request) {
  if (rights.is_full()) return std::nullopt;
  const auto objection = request.path.front() == "kedge" ? to_own_route(world.catalog, rights, request)
                                                         : to_resource_route(world, rights, request);
  if (objection.empty()) return std::nullopt;
  return failure(403, "Forbidden", fmt::format("{} may not do that: the credential {}", request.caller, objection));
}

Reply narrowing(Backend& backend, const Rights& rights, const ApiRequest& request, Reply reply) {
  if (rights.is_full() || is_discovery(request.path)) return reply;
  // The caller matches the results of a change to what it sent by their order, and they are about nothing else.
  const bool lists = request.path.front() == "kedge" && request.path.back() != "kinds" &&
                     (request.method == "GET" || request.path.back() == "plan" || request.path.back() == "resume");
  return [&backend, rights, lists, reply = std::move(reply)](HttpResponse response) {
    if (auto body = lists && response.status == 200 ? parse_object(response.body) : std::nullopt) {
      drop_hidden_entries(backend.engine().world().catalog, rights, *body);
      response.body = to_text(*body);
    }
    if (!rights.space.empty()) narrow_to_namespace(backend, rights.space, response);
    reply(std::move(response));
  };
}

}  // namespace kedge
