#include "reconcilers/schema/import/behaviour.h"

#include <re2/re2.h>

#include "reconcilers/schema/import/draft.h"
#include "reconcilers/schema/import/words.h"
#include "reconcilers/schema/text.h"

namespace kedge::importing {
namespace {

// "Optional. Immutable. " and "[Output Only] ": what comes before the first real sentence.
std::string leading_tags(std::string_view prose) {
  static const RE2 kTags(
      R"((?i)^((?:\s*(?:\[[\w ,-]+\]|\(?(?:required|optional|immutable|identifier|(?:out|in)put[ -]only|read[ -]only|)"
      R"(unordered list|deprecated|non-empty default)(?: field)?[.:,)]))*))");
  std::string tags;
  RE2::PartialMatch(prose, kTags, &tags);
  return lower(tags);
}

bool looks_secret(std::string_view prose, const pb::ApiField& field) {
  // These only say where a secret is kept. Advice on where to keep it comes in a later sentence.
  static const RE2 kPointer(R"((?i)secret ?manager|resource name|name of (the|a) secret)");
  const auto sentences = prose.substr(leading_tags(prose).size());
  return is_one_text(field) && is_named_like_secret(field) && !prose.contains("secrets/") &&
         !RE2::PartialMatch(sentences.substr(0, sentences.find(". ")), kPointer);
}

void take_default(std::string_view prose, bool is_in_list, pb::ApiField& field) {
  static const RE2 kDefault(
      R"((?i)default|\b(if|when) (\w+ ){0,4}(not|un-?) ?(specified|set|provided|given)|)"
      R"(\bif (\w+ ){0,3}(omitted|empty|blank)|)"
      R"(automatically (\w+ )?(assign|generat|select|cho|allocat|pick)|auto-?(generated|assigned))");
  static const RE2 kStated(
      R"((?i)default(?:s| value)?(?: is| to|:)(?: set to)? ['"`]?(true|false|0|empty)(?:[^\w.]|\.\s|\.?$))");
  std::string stated;
  RE2::PartialMatch(prose, kStated, &stated);
  if (field.shape() != pb::ApiField::SINGLE || field.type() == pb::ApiField::OBJECT) {
    // Only within a list is all that a manifest leaves out cleared.
    if (is_in_list && RE2::PartialMatch(prose, kDefault)) field.set_server_picks(true);
  } else if (field.type() == pb::ApiField::BOOL) {
    if (lower(stated) == "true") field.set_default_("true");
  } else if (stated.empty() && (!field.values().empty() || RE2::PartialMatch(prose, kDefault))) {
    // To clear what the server fills in again would never end.
    field.set_server_picks(true);
  }
}

}  // namespace

bool is_named_like_secret(const pb::ApiField& field) {
  static const RE2 kName(
      "(.*(password|passwd|passphrase|secret|token|credential|privatekey(data|pem)?|secret(access)?key|secretdata|"
      "apikey|rawkey|encryptedkey|clientkey|sharedkey|signingkey|hmackey|licensekey|keystring|authstring)|"
      "(ssl|auth|authentication)key|keyvalue)s?");
  return field.type() == pb::ApiField::STRING && field.values().empty() && RE2::FullMatch(stem_of(field.name()), kName);
}

void take_stated_behaviour(std::string_view prose, pb::ApiField& field) {
  static const RE2 kOutput(R"((?i)(^|\. )(output[ -]only|read-only)\.|@OutputOnly|\[output only\])");
  static const RE2 kFixed(
      R"((?i)(field|value|property|setting|it|this) (is immutable|can ?not be (changed|modified|updated) (after|once)|)"
      R"(can (only be set|be set only|only be specified) (at|during|when|on) (\w+ ){0,2}creat))");
  const auto tags = leading_tags(prose);
  const auto says = [&](std::string_view first, std::string_view second) {
    return tags.contains(std::string(first) + " " + std::string(second)) ||
           tags.contains(std::string(first) + "-" + std::string(second));
  };
  field.set_output_only(says("output", "only") || says("read", "only") || RE2::PartialMatch(prose, kOutput));
  field.set_required(tags.contains("required"));
  field.set_immutable(tags.contains("immutable") || RE2::PartialMatch(prose, kFixed));
  field.set_write_only(says("input", "only"));
  if (says("unordered", "list") && is_list(field)) field.set_shape(pb::ApiField::SET);
}

bool take_declared_behaviour(const Descriptors& descriptors, const protobuf::FieldDescriptor& definition,
                             pb::ApiField& field) {
  const auto declared = descriptors.behaviors(definition);
  field.set_output_only(declared.contains("OUTPUT_ONLY"));
  field.set_required(declared.contains("REQUIRED"));
  field.set_immutable(declared.contains("IMMUTABLE"));
  field.set_write_only(declared.contains("INPUT_ONLY"));
  field.set_server_picks(declared.contains("NON_EMPTY_DEFAULT") && field.type() != pb::ApiField::BOOL);
  if (declared.contains("UNORDERED_LIST") && is_list(field)) field.set_shape(pb::ApiField::SET);
  return !declared.empty();
}

void take_implied_behaviour(std::string_view prose, bool is_in_list, pb::ApiField& field) {
  field.set_sensitive(looks_secret(prose, field));
  if (field.output_only()) return;
  // Few APIs give a secret back, and to compare one that is not returned would write it for ever.
  if (field.sensitive()) field.set_write_only(true);
  if (!field.required() && !field.write_only()) take_default(prose, is_in_list, field);
  // These go in by their short names, and come back as links.
  static const RE2 kOfCompute(".*(machine|disk|accelerator)type(uri)?");
  if (is_one_text(field) && field.values().empty() && RE2::FullMatch(stem_of(field.name()), kOfCompute))
    field.set_link("{value}");
}

bool is_made_by_server(std::string_view prose) {
  static const RE2 kServer(
      R"((?i)(assigned|generated|populated|chosen|set) by (the )?(server|system|service|google)|)"
      R"((server|system|auto)[- ]?(generated|assigned|defined)|(is|be) (automatically |the )?(assigned|generated)|)"
      R"(should be omitted|)"
      R"(ignored (on|when|during|in|for) (\w+ )?creat|)"
      R"((not|never) be (set|provided|specified) (on|when|during|in) (\w+ )?creat)");
  return RE2::PartialMatch(prose, kServer);
}

bool is_named_by_client(std::string_view prose, bool is_newer_api) {
  static const RE2 kClient("(?i)required|immutable|must|user|client|caller|specif|provid");
  const bool is_bare = prose.empty() || prose.starts_with("Identifier.");
  return !is_made_by_server(prose) && (!is_newer_api || !is_bare || RE2::PartialMatch(prose, kClient));
}

}  // namespace kedge::importing
