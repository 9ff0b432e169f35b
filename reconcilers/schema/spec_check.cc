#include "reconcilers/schema/spec_check.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <limits>
#include <set>

#include "reconcilers/schema/annotations.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/shape_check.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

class SpecCheck {
 public:
  SpecCheck(const Catalog& catalog, Problems& problems) : catalog_(catalog), problems_(problems) {}

  void field(const Field& field, json::value& value, const std::string& path) {
    if (!field.spec->no_effect().empty()) problems_.warn(path, "has no effect: " + field.spec->no_effect());
    if (!field.spec->refused().empty()) {
      problems_.error(path, "kedge cannot honour this field: " + field.spec->refused());
    } else if (const auto& kind = field.spec->needs_kind(); !kind.empty() && !catalog_.find(kind)) {
      problems_.error(path, fmt::format("refers to a {}, a kind that kedge does not have; give the value itself, or "
                                        "add that kind with --kinds-dir",
                                        kind));
    } else if (field.is_list()) {
      if (expect_list(value, path, problems_)) list(field, value.get_array(), path);
    } else if (field.shape() != pb::ApiField::MAP) {
      single(field, value, path);
    } else if (expect_mapping(value, path, problems_)) {
      for (auto& pair : value.get_object()) single(field, pair.value(), child_path(path, pair.key()));
    }
  }

 private:
  void list(const Field& field, json::array& items, const std::string& path) {
    const auto* key = field.key();
    std::map<std::string, const json::value*> firsts;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const auto here = index_path(path, i);
      single(field, items[i], here);
      if (!key || !items[i].is_object()) continue;
      if (const auto* value = member(&items[i], key->name()); !value) {
        if (!key->spec->required()) problems_.error(child_path(here, key->name()), "is required");
      } else if (const auto [first, is_new] = firsts.emplace(to_text(*value), &items[i]); !is_new) {
        problems_.error(child_path(here, key->name()),
                        to_text(*value) + " is in the list twice" + both_values(field, *first->second, items[i]));
      }
    }
  }

  // Where the items are keys with one plain value each.
  static std::string both_values(const Field& list, const json::value& first, const json::value& second) {
    const auto* value = list.child("value");
    if (!value || value->is_sensitive()) return {};
    return fmt::format(", with the values {} and {}", quote(text_in(&first, "value")),
                       quote(text_in(&second, "value")));
  }

  void single(const Field& field, json::value& value, const std::string& path) {
    if (field.spec->free()) return;
    if (field.is_reference()) {
      reference(field, value, path);
    } else if (field.spec->names_secret()) {
      whole_secret(value, path);
    } else if (field.spec->as_text()) {
      if (expect_text(value, path, problems_) && !parse_json(text_of(&value)).value_or(json::value()).is_number())
        problems_.error(path, quote(text_of(&value)) + " is not a number");
    } else if (field.spec->selects_secret()) {
      check_secret_selector(value, path, problems_);
    } else if (field.spec->plain_secret()) {
      expect_text(value, path, problems_);
    } else if (field.is_sensitive()) {
      sensitive(value, path);
    } else if (field.is_own && field.api && field.api->type() == pb::ApiField::OBJECT && field.fields.empty()) {
      expect_mapping(value, path, problems_);
    } else if (field.is_group() || (field.api && field.api->type() == pb::ApiField::OBJECT)) {
      object(field, value, path);
    } else if (field.api) {
      scalar(*field.api, value, path);
    } else if (expect_text(value, path, problems_) && !is_name_part(*field.spec, text_of(&value))) {
      problems_.error(path, quote(text_of(&value)) + " cannot be a part of a resource's name");
    }
  }

  // An id has a check of its own.
  static bool is_name_part(const pb::SpecField& spec, const std::string& text) {
    if (spec.parameter() == "id" || (text.empty() && !spec.default_parameter().empty())) return true;
    if (!spec.takes_slash()) return is_segment(text);
    return !text.contains(kSlashInName) && std::ranges::all_of(split(text, '/'), is_segment) && !text.empty();
  }

  void object(const Field& field, json::value& value, const std::string& path) {
    std::vector<std::string> names;
    names.reserve(field.fields.size());
    for (const auto& child : field.fields) names.push_back(child.name());
    // A required field that is only misspelt is one mistake, and gets one message.
    std::set<std::string> misspelt;
    for (const auto& pair : object_of(&value)) {
      if (!field.child(pair.key())) misspelt.insert(nearest(pair.key(), names));
      // Often a template's variable that came out empty.
      if (pair.value().is_null() && field.child(pair.key())) {
        problems_.warn(child_path(path, pair.key()), "has no value, so it counts as left out");
      }
    }
    if (!expect_fields(value, names, path, problems_)) return;
    if (field.spec->exactly_one() && value.get_object().size() != 1 && misspelt.empty()) {
      problems_.error(path, fmt::format("give exactly one of {}", fmt::join(names, ", ")));
    }
    if (!field.spec->exactly_one()) one_way_each(field, value.get_object(), path);
    for (const auto& child : field.fields) {
      const auto here = child_path(path, child.name());
      if (auto* inner = value.get_object().if_contains(child.name())) {
        this->field(child, *inner, here);
      } else if (child.spec->required() && !misspelt.contains(child.name())) {
        problems_.error(here, "is required");
      }
    }
  }

  // Of two references that say the same thing, one would be passed over in silence.
  void one_way_each(const Field& parent, const json::object& given, const std::string& path) {
    const auto is_root = [](const Field& field) {
      return field.spec->reference().parent() && std::ranges::count(field.formats.front(), '/') == 1;
    };
    std::map<const pb::ApiField*, const Field*> firsts;  // null for the root of the name
    for (const auto& field : parent.fields) {
      if (!field.is_reference() || !given.contains(field.name()) || (!field.api && !is_root(field))) continue;
      if (const auto [first, is_new] = firsts.emplace(field.api, &field);
          !is_new && first->second->api_path == field.api_path)
        problems_.error(path, fmt::format("give only one of {} and {}", first->second->name(), field.name()));
    }
  }

  void scalar(const pb::ApiField& api, json::value& value, const std::string& path) {
    switch (api.type()) {
      case pb::ApiField::BOOL:
        expect_bool(value, path, problems_);
        return;
      case pb::ApiField::NUMBER:
        expect_number(value, path, problems_);
        return;
      case pb::ApiField::INT32:
      case pb::ApiField::INT64:
        if (expect_whole(value, path, problems_) && api.type() == pb::ApiField::INT32 &&
            !std::in_range<std::int32_t>(value.get_int64())) {
          problems_.error(path, "expected a whole number that fits in 32 bits");
        }
        return;
      default:
        if (api.type() == pb::ApiField::DURATION && value.is_number()) value = json::string(to_text(value));
        if (expect_text(value, path, problems_) && !value.get_string().empty()) text(api, text_of(&value), path);
    }
  }

  void text(const pb::ApiField& api, const std::string& text, const std::string& path) {
    if (api.holds_json() && !parse_json(text)) {
      problems_.error(path, "is not JSON");
    } else if (api.type() == pb::ApiField::DURATION && !normal_duration(text)) {
      problems_.error(path, quote(text) + " is not a duration; give seconds, such as \"600s\"");
    } else if (api.type() == pb::ApiField::TIMESTAMP && !normal_timestamp(text)) {
      problems_.error(path, quote(text) + " is not a time such as \"2030-01-31T12:00:00Z\"");
    } else if (!api.values().empty() && std::ranges::count(api.values(), text) == 0) {
      // Google adds values, so only what looks like a slip is refused.
      static const RE2 kEnumName("[A-Z][A-Z0-9_]*");
      const std::vector<std::string> values(api.values().begin(), api.values().end());
      const auto message = fmt::format("{} is not one of {}", quote(text), fmt::join(values, ", "));
      if (const auto hint = suggestion(text, values); !hint.empty() || !RE2::FullMatch(text, kEnumName)) {
        problems_.error(path, message + hint);
      } else {
        problems_.warn(path, message + "; it is sent as it is");
      }
    }
  }

  bool text_fields(json::value& value, const std::vector<std::string>& known, const std::string& path) {
    const auto before = problems_.all().size();
    return expect_fields(value, known, path, problems_) && expect_text_map(value, path, problems_) &&
           problems_.all().size() == before;
  }

  void reference(const Field& field, json::value& value, const std::string& path) {
    const auto& reference = field.spec->reference();
    std::vector<std::string> known = {"external"};
    if (!reference.kind().empty()) known.insert(known.end(), {"name", "namespace"});
    if (reference.takes_kind()) known.emplace_back("kind");
    if (!text_fields(value, known, path)) return;
    const auto& given = value.get_object();
    std::vector<std::string> kinds = {reference.kind()};
    kinds.insert(kinds.end(), reference.other_kinds().begin(), reference.other_kinds().end());
    if (given.contains("kind") && std::ranges::count(kinds, text_at(given, "kind")) == 0) {
      return problems_.error(path + ".kind", fmt::format("can only be {}", fmt::join(kinds, " or ")));
    }
    if (given.contains("external") == given.contains("name")) {
      problems_.error(path, known.size() == 1 ? "give external" : "give either name or external");
    } else if (given.contains("name")) {
      reference_by_name(reference, given, path);
    } else if (given.contains("namespace")) {
      problems_.error(path + ".namespace", "goes with name, not with external");
    } else if (const auto parameters = field.parse_reference(text_at(given, "external"));
               !parameters ||
               (parameters->parameters.contains("project") && !is_project(parameters->parameters.at("project")))) {
      problems_.error(path + ".external",
                      fmt::format("{} is not of the form {}", quote(text_at(given, "external")), reference.format()));
    }
  }

  void reference_by_name(const pb::Reference& reference, const json::object& given, const std::string& path) {
    if (const auto kind = given.contains("kind") ? text_at(given, "kind") : reference.kind(); !catalog_.find(kind)) {
      problems_.error(path + ".name", fmt::format("refers to a {}, a kind that kedge does not have; use external: {}",
                                                  kind, reference.format()));
    } else if (!is_object_name(text_at(given, "name"))) {
      problems_.error(path + ".name", quote(text_at(given, "name")) +
                                          " is not an object's name; a resource's own name goes in external");
    } else if (given.contains("namespace") && !is_namespace_name(text_at(given, "namespace"))) {
      problems_.error(path + ".namespace", quote(text_at(given, "namespace")) + " is not a namespace's name");
    }
  }

  void whole_secret(json::value& value, const std::string& path) {
    if (!text_fields(value, {"name", "namespace"}, path)) return;
    const auto& given = value.get_object();
    if (!is_object_name(text_at(given, "name")) ||
        (given.contains("namespace") && !is_namespace_name(text_at(given, "namespace"))))
      problems_.error(path, "give the name of a Secret, and its namespace if that is another");
  }

  void sensitive(json::value& value, const std::string& path) {
    if (!expect_fields(value, {"value", "valueFrom"}, path, problems_)) return;
    auto& given = value.get_object();
    if (given.size() != 1) {
      problems_.error(path, "give either value or valueFrom");
    } else if (given.contains("value")) {
      expect_text(given["value"], path + ".value", problems_);
    } else if (expect_fields(given["valueFrom"], {"secretKeyRef"}, path + ".valueFrom", problems_)) {
      auto& selector = given["valueFrom"].get_object()["secretKeyRef"];
      const auto here = path + ".valueFrom.secretKeyRef";
      if (text_fields(selector, {"name", "key"}, here) &&
          (!is_object_name(text_in(&selector, "name")) || !member(&selector, "key"))) {
        problems_.error(here, "give the name of a Secret and one of its keys");
      }
    }
  }

  const Catalog& catalog_;
  Problems& problems_;
};

}  // namespace

bool is_object_name(std::string_view text) {
  static const RE2 kName(R"([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)");
  return text.size() <= 253 && RE2::FullMatch(text, kName);
}

bool is_namespace_name(std::string_view text) {
  return text.size() <= 63 && !text.contains('.') && is_object_name(text);
}

void check_secret_selector(json::value& selector, const std::string& path, Problems& problems) {
  if (!expect_fields(selector, {"name", "namespace", "key"}, path, problems) ||
      !expect_text_map(selector, path, problems))
    return;
  const auto& given = selector.get_object();
  if (!is_object_name(text_at(given, "name")) || !is_namespace_name(text_at(given, "namespace")) ||
      text_at(given, "key").empty()) {
    problems.error(path, "give the name and the namespace of a Secret, and one of its keys");
  }
}

void check_spec(json::value& spec, const Kind& kind, const Catalog& catalog, Problems& problems) {
  SpecCheck(catalog, problems).field(kind.spec(), spec, "spec");
}

}  // namespace kedge
