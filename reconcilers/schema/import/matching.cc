#include "reconcilers/schema/import/matching.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "reconcilers/schema/import/words.h"
#include "reconcilers/schema/text.h"

namespace kedge::importing {
namespace {

using Type = Schema::Type;

bool item_fits(const Schema& schema, const pb::ApiField& field) {
  const auto type = field.type();
  if (is_reference(schema) || is_secret(schema)) return type == pb::ApiField::STRING;
  switch (schema.type) {
    case Type::kBoolean:
      return type == pb::ApiField::BOOL;
    case Type::kInteger:
    case Type::kNumber:
      return type == pb::ApiField::INT32 || type == pb::ApiField::INT64 || type == pb::ApiField::NUMBER;
    case Type::kString:
      return type == pb::ApiField::STRING || type == pb::ApiField::INT64 || type == pb::ApiField::DURATION ||
             type == pb::ApiField::TIMESTAMP;
    case Type::kObject:
      return type == pb::ApiField::OBJECT && !schema.is_map();
    case Type::kAny:
      return type == pb::ApiField::OBJECT;
    default:
      return false;
  }
}

// A name in the forms that the rules compare.
struct Spelling {
  explicit Spelling(const std::string& name) : plain(lower(name)), stem(stem_of(name)), words(words_of(name)) {
    // What only says how a thing is named, or that it is a group of settings.
    static const std::set<std::string> kEndings = {"name",  "id",       "uri",  "url",    "link",          "self",
                                                   "email", "resource", "path", "config", "configuration", "setting"};
    while (words.size() > 1 && kEndings.contains(words.back())) words.pop_back();
    core = fmt::to_string(fmt::join(words, ""));
  }

  std::string plain;
  std::string stem;
  Words words;  // without such endings
  std::string core;
};

// The words in any order: `enableLogging` is `loggingEnabled`, and `logging.enable`.
std::set<std::string> bag_of(std::string_view name) {
  std::set<std::string> bag;
  for (const auto& word : words_of(name)) bag.insert(word == "enabled" ? "enable" : word);
  return bag;
}

struct Seeker {
  const Wanted* wanted;
  Spelling name;
  std::set<std::string> bag;
};

struct Candidate {
  Offer offer;
  Spelling name;
  std::string joined;  // the stem of its whole path
  std::set<std::string> bag;
  bool is_nested;
};

bool ends_in(const Words& whole, const Words& end) {
  return whole.size() > end.size() && std::equal(end.rbegin(), end.rend(), whole.rbegin());
}

using Rule = bool (*)(const Seeker&, const Candidate&);

// The last rules are for references alone, where the kind of the target bears the name out.
constexpr std::array<Rule, 10> kMatchRules = {
    [](const Seeker& a, const Candidate& b) { return !b.is_nested && a.name.plain == b.name.plain; },
    [](const Seeker& a, const Candidate& b) { return !b.is_nested && a.name.stem == b.name.stem; },
    [](const Seeker& a, const Candidate& b) {
      return !b.is_nested && a.wanted->target && stem_of(a.wanted->target->api_name) == b.name.stem;
    },
    [](const Seeker& a, const Candidate& b) { return !b.is_nested && a.name.core == b.name.core; },
    [](const Seeker& a, const Candidate& b) { return b.is_nested && a.name.stem == b.joined; },
    [](const Seeker& a, const Candidate& b) { return a.bag == b.bag; },
    [](const Seeker& a, const Candidate& b) { return !b.is_nested && stem_of(a.wanted->alias) == b.name.stem; },
    [](const Seeker& a, const Candidate& b) {
      return b.is_nested && a.name.words.size() > 1 &&
             (a.wanted->target ? a.name.core == b.name.core : a.name.stem == b.name.stem);
    },
    [](const Seeker& a, const Candidate& b) {
      return !b.is_nested && a.wanted->target && !b.offer.field->output_only() && b.offer.field->values().empty() &&
             (ends_in(b.name.words, a.name.words) || ends_in(a.name.words, b.name.words));
    },
    [](const Seeker& a, const Candidate& b) {
      const auto collection = a.wanted->target ? a.wanted->target->collection() : "";
      return !b.is_nested && !collection.empty() && collection != "projects" && !b.offer.field->output_only() &&
             b.offer.prose.contains("/" + collection + "/");
    },
};

}  // namespace

bool fits(const Schema& schema, const pb::ApiField& field) {
  if (schema.type == Type::kArray)
    return is_list(field) && !schema.each.empty() && !is_secret(schema) && item_fits(schema.each.front(), field);
  if (schema.is_map() && field.shape() == pb::ApiField::MAP) return item_fits(schema.each.front(), field);
  // An object that the API leaves free can hold a map of text.
  if (schema.is_map()) {
    return schema.each.front().type == Type::kString && field.shape() == pb::ApiField::SINGLE &&
           field.type() == pb::ApiField::OBJECT && field.fields().empty() && !field.whole();
  }
  return field.shape() == pb::ApiField::SINGLE && item_fits(schema, field);
}

std::map<std::string, Offer> match_fields(const std::vector<Wanted>& wanted, std::vector<Offer> offers) {
  std::vector<Seeker> seekers;
  seekers.reserve(wanted.size());
  for (const auto& each : wanted)
    seekers.push_back({&each, Spelling(each.target ? without_ref(each.name) : each.name), bag_of(each.name)});
  std::vector<Candidate> candidates;
  for (auto& offer : offers) {
    auto joined = offer.path;
    std::ranges::replace(joined, '.', '_');
    const bool is_nested = offer.path.contains('.');
    const Spelling name(offer.field->name());
    candidates.push_back({std::move(offer), name, stem_of(joined), bag_of(joined), is_nested});
  }

  std::map<std::string, Offer> pairs;
  for (const auto rule : kMatchRules) {
    std::map<std::string, std::vector<std::pair<std::string, Offer>>> claims;  // by the offer's path
    for (const auto& seeker : seekers) {
      const auto suits = [&](const Candidate& each) {
        return fits(*seeker.wanted->schema, *each.offer.field) && rule(seeker, each);
      };
      if (pairs.contains(seeker.wanted->name) || std::ranges::count_if(candidates, suits) != 1) continue;
      const auto& offer = std::ranges::find_if(candidates, suits)->offer;
      claims[offer.path].emplace_back(seeker.wanted->name, offer);
    }
    for (const auto& [path, claimants] : claims) {
      // A CRD may keep an old spelling beside the new one: `network` and `networkRef`.
      if (claimants.size() > 1 && rule != kMatchRules.front()) continue;
      pairs.insert(claimants.begin(), claimants.end());
      std::erase_if(candidates, [&](const Candidate& each) {
        return each.offer.path == path || each.offer.path.starts_with(path + ".");
      });
    }
  }
  return pairs;
}

}  // namespace kedge::importing
