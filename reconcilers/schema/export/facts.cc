#include "reconcilers/schema/export/facts.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/schema/export/code_rules.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

std::string in_backticks(const auto& words) { return fmt::format("`{}`", fmt::join(words, "`, `")); }

json::array array_from(const auto& words) { return json::array(words.begin(), words.end()); }

// As manifests see the resource, so it may start with a view.
std::string viewed_path(const Trail& trail) {
  const auto& field = *trail.back();
  if (!field.api || field.is_own) return {};
  std::vector<std::string> path;
  for (const auto* step : trail) {
    if (step->from_top) path.clear();
    path.insert(path.end(), step->api_path.begin(), step->api_path.end());
  }
  return fmt::to_string(fmt::join(path, "."));
}

std::string behind_views(const Kind& kind, const std::string& dotted) {
  for (const auto& view : kind.file().views()) {
    if (view.in_place() ? covers(view.of(), dotted) : covers(view.field().name(), dotted)) return view.of();
  }
  return dotted;
}

class FieldFacts {
 public:
  FieldFacts(const Kind& kind, const Trail& trail)
      : kind_(kind), trail_(trail), field_(*trail.back()), spec_(*field_.spec) {
    if (!spec_.refused().empty()) {
      add("refused", spec_.refused(), fmt::format("Refused: {}.", spec_.refused()));
      return;
    }
    flag("immutable", is_fixed(kind, field_), "Immutable.");
    naming();
    shape();
    if (field_.api) values(*field_.api);
    if (field_.api) changes(*field_.api);
    rules();
    risk();
    if (field_.api && !field_.is_own) removal(*field_.api);
  }

  Facts facts;

 private:
  void add(std::string name, const std::string& value, std::string sentence) {
    facts.push_back({std::move(name), json::string(value), std::move(sentence)});
  }

  void flag(std::string name, bool holds, std::string sentence) {
    if (holds) facts.push_back({std::move(name), true, std::move(sentence)});
  }

  void naming() {
    if (spec_.parameter() == "id") {
      const auto& rule = kind_.api().id_rule();
      add("parameter", "id",
          fmt::format("The resource's id{}{}. Left out, {}.", rule.empty() ? "" : ": ", rule,
                      kind_.api().server_id() ? "the server picks one" : "it is `metadata.name`"));
    } else if (!spec_.parameter().empty()) {
      add("parameter", spec_.parameter(), fmt::format("The {} in the resource's name.", spec_.parameter()));
    }
    if (const auto& fallback = spec_.default_parameter(); !fallback.empty() && fallback != "_") {
      add("default", fallback, fmt::format("The default is `{}`.", fallback));
    }
    flag("idPrefix", spec_.id_prefix(), "The resource's id is this, and a suffix that follows from the object's name.");
    if (const auto& needed = spec_.needs_kind(); !needed.empty()) {
      add("needsKind", needed, fmt::format("Refused, unless kedge has the kind {}.", needed));
    }
    if (!field_.is_reference()) return;
    const auto& reference = spec_.reference();
    json::object target = {{"format", reference.format()}};
    if (!reference.kind().empty()) target["kind"] = reference.kind();
    facts.push_back({"reference", target,
                     fmt::format("Refers to {}`{}`.", reference.kind().empty() ? "" : reference.kind() + ", as ",
                                 reference.format())});
    flag("parent", reference.parent(), "The resource lies within it.");
  }

  void shape() {
    flag("sensitive", field_.is_sensitive(), "Sensitive: it is stored encrypted, and never shown.");
    if (spec_.names_secret()) {
      std::vector<std::string> keys;
      std::ranges::transform(field_.fields, std::back_inserter(keys), &Field::name);
      facts.push_back({"secretKeys", array_from(keys), fmt::format("A Secret with the keys {}.", in_backticks(keys))});
    }
    if (spec_.exactly_one()) flag("exactlyOne", true, "Takes exactly one of its fields.");
    if (const auto* key = field_.key()) {
      add("listKey", key->name(), fmt::format("Each item has a `{}` of its own.", key->name()));
    }
    flag("unordered", field_.shape() == pb::ApiField::SET, "Order means nothing.");
    if (const auto& why = spec_.no_effect(); !why.empty())
      add("noEffect", why, fmt::format("It has no effect: {}.", why));
    if (const auto& value = spec_.abandons(); !value.empty())
      add("abandons", value, fmt::format("With `{}`, the resource outlives its object.", value));
    flag("own", spec_.has_own() && spec_.no_effect().empty() && !trail_.at(trail_.size() - 2)->is_own,
         "kedge reads it; no API field is behind it.");
  }

  void values(const pb::ApiField& api) {
    if (!api.values().empty()) {
      facts.push_back({"values", array_from(api.values()), fmt::format("One of {}.", in_backticks(api.values()))});
    }
    if (api.type() == pb::ApiField::DURATION) add("format", "duration", "Seconds, such as `600s`.");
    if (api.type() == pb::ApiField::TIMESTAMP) add("format", "time", "A time, such as `2030-01-31T12:00:00Z`.");
    if (!api.default_().empty()) {
      facts.push_back({"default", *parse_json(api.default_()), fmt::format("The default is `{}`.", api.default_())});
    }
    if (const auto& sent = spec_.create_default(); !sent.empty()) {
      facts.push_back({"createDefault", *parse_json(sent), fmt::format("Left out, a create sends `{}`.", sent)});
    }
    flag("serverPicks", api.server_picks(), "Left out, the server picks a value.");
    flag("ignoresCase", api.ignore_case(), "Case means nothing.");
  }

  void changes(const pb::ApiField& api) {
    flag("createOnly", field_.create_only, "Only a create sends it: a later change has no effect.");
    flag("checked", spec_.checked(), "It is never sent, but the resource must have this value.");
    flag("writeOnly", field_.write_only && !field_.create_only, "The API never returns it, so drift does not show.");
    flag("afterCreate", field_.after_create, "An update sets it after the create.");
    if (const auto& path = api.base_path(); !path.empty()) {
      add("basePath", path, fmt::format("With it, calls go to `{}`.", path));
    }
    flag("growsOnly", api.grows_only(), "It can only grow.");
    flag("setOrClear", api.set_or_clear(), "It can be set or cleared, but not changed.");
    flag("noRepair", spec_.no_repair(), "Drift in it is not repaired.");
    if (const auto& guard = spec_.guard(); spec_.has_guard()) {
      facts.push_back(
          {"guard", json::object{{"apiField", guard.api()}, {"equals", guard.equals()}},
           fmt::format("It does not change while `{}` holds other than `{}`.", guard.api(), guard.equals())});
    }
  }

  void rules() {
    std::vector<std::string> sentences;
    for (const auto& rule : code_rules_of(kind_, field_)) sentences.push_back(rule.sentence);
    if (sentences.empty()) return;
    facts.push_back({"rules", array_from(sentences), fmt::to_string(fmt::join(sentences, " "))});
  }

  void risk() {
    const auto& risk = spec_.risk();
    if (risk.harm() == pb::Risk::NO_HARM) return;
    const auto* when = risk.when() == pb::Risk::ON_INCREASE   ? "An increase"
                       : risk.when() == pb::Risk::ON_DECREASE ? "A decrease or removal"
                                                              : "A change";
    const auto* harm = risk.harm() == pb::Risk::DESTROYS_DATA   ? "destroys data, and waits for consent"
                       : risk.harm() == pb::Risk::DOWNTIME      ? "causes downtime"
                       : risk.harm() == pb::Risk::BUYS_CAPACITY ? "buys capacity"
                                                                : "shortens retention";
    facts.push_back({"risk",
                     json::object{{"harm", lower(pb::Risk::Harm_Name(risk.harm()))},
                                  {"when", lower(pb::Risk::When_Name(risk.when()))}},
                     fmt::format("{} {}.", when, harm)});
  }

  // An item of a list with no key is replaced whole, and each field of a plain object goes its own way.
  void removal(const pb::ApiField& api) {
    const auto replaces_it = [&](const Field* step) { return step != &field_ && step->is_list() && !step->key(); };
    if (spec_.required() || field_.create_only || std::ranges::any_of(trail_, replaces_it)) return;
    const auto lets_go = [](const Field* step) {
      return step->spec->protects() || (step->api && (step->api->server_picks() || step->api->grows_only()));
    };
    if (std::ranges::any_of(trail_, lets_go) || field_.write_only || field_.output_only || spec_.no_repair()) {
      add("onRemoval", "kept", "");
    } else if (!field_.immutable && (field_.fields.empty() || api.whole() || api.shape() != pb::ApiField::SINGLE)) {
      add("onRemoval", api.default_().empty() ? "cleared" : "reset", "");
    }
  }

  const Kind& kind_;
  const Trail& trail_;
  const Field& field_;
  const pb::SpecField& spec_;
};

}  // namespace

bool is_fixed(const Kind& kind, const Field& field) {
  if (field.spec->reference().parent()) {
    return std::ranges::count(field.spellings.front().parameters(), kind.api().move().parameter()) == 0;
  }
  const auto& parameter = field.spec->parameter();
  return parameter.empty() ? field.immutable && !field.create_only : parameter != kind.api().move().parameter();
}

Facts facts_of(const Kind& kind) {
  if (kind.is_grant()) return {{"grant", true, "It grants roles in the IAM policy of another resource."}};
  if (!kind.has_resource())
    return {{"postgres", true, "It keeps the roles of people on a PostgreSQL server, as docs/postgres.md describes."}};
  const auto& api = kind.api();
  Facts facts = {{"service", json::string(api.host()), fmt::format("A resource of {},", api.host())},
                 {"resourceName", json::string(api.name()), fmt::format("named `{}`.", api.name())},
                 {"nature", json::string(lower(pb::Kind::Nature_Name(kind.file().nature()))),
                  kind.is_precious() ? "To delete it takes consent." : ""}};
  if (const auto& loss = kind.file().delete_loses(); !loss.empty()) {
    facts.push_back({"deleteLoses", json::string(loss), fmt::format("A delete loses {}.", loss)});
  }
  if (api.has_iam()) facts.push_back({"takesGrants", true, "It takes IAM grants."});
  if (const auto evidence = evidence_of(kind.file()); !evidence.empty()) {
    std::string sentence = evidence.size() == 1 ? "Checked only against" : "Checked against";
    for (const auto& word : evidence) {
      sentence += word == evidence.front() ? " " : word == evidence.back() ? " and " : ", ";
      sentence += word == "description" ? "its API description" : word == "recording" ? "a recording" : "an emulator";
    }
    facts.push_back({"checkedAgainst", array_from(evidence), sentence + "."});
  }
  return facts;
}

Facts facts_of(const Kind& kind, const Trail& trail) { return FieldFacts(kind, trail).facts; }

Facts facts_of(const Kind& kind, const pb::StatusField& field) {
  if (!field.lacking().empty())
    return {{"lacking", json::string(field.lacking()), fmt::format("Never given: {}.", field.lacking())}};
  if (field.by_code()) return {{"outputOnly", true, "kedge works it out from the resource."}};
  if (!field.api().empty()) return {{"outputOnly", true, "As last read."}};
  const auto& form = field.value().empty() ? kind.api().name() : field.value();
  return {{"outputOnly", true, ""}, {"format", json::string(form), fmt::format("Of the form `{}`.", form)}};
}

std::string sentences_of(const Facts& facts) {
  std::string text;
  for (const auto& fact : facts) text += fact.sentence.empty() ? "" : fact.sentence + " ";
  return trim(text);
}

std::string api_field_of(const Kind& kind, const Trail& trail) { return behind_views(kind, viewed_path(trail)); }

std::string api_field_of(const Kind& kind, const pb::StatusField& field) { return behind_views(kind, field.api()); }

std::vector<UpdateCall> update_calls_of(const Kind& kind, const Trail& trail) {
  const auto& field = *trail.back();
  const auto viewed = viewed_path(trail);
  const auto own = api_field_of(kind, trail);
  if (field.spec->reference().parent() && !is_fixed(kind, field)) return {UpdateCall{"POST", kind.api().move().path()}};
  if (viewed.empty() || field.immutable || field.create_only || field.output_only) return {};
  const auto names_it = [&](const std::string& named) { return covers(named, viewed) || covers(named, own); };
  std::vector<UpdateCall> calls;
  std::vector<UpdateCall> general;
  for (const auto& method : kind.api().update()) {
    const UpdateCall call{method.verb(), method.path()};
    if (method.fields().empty() && general.empty() && !own.empty()) general = {call};
    if (std::ranges::none_of(method.fields(), names_it)) continue;
    calls.push_back(call);
    if (method.when().empty()) break;
  }
  return calls.empty() ? general : calls;
}

std::string description_of(const Facts& facts, const std::string& api_field) {
  return trim(sentences_of(facts) + (api_field.empty() ? "" : fmt::format(" The API's `{}`.", api_field)));
}

}  // namespace kedge
