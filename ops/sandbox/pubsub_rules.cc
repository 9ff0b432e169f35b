#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "ops/sandbox/document.h"
#include "ops/sandbox/rules.h"
#include "ops/sandbox/scalars.h"

namespace kedge::sandbox {
namespace {

constexpr std::string_view kTopics = "pubsub.googleapis.com/projects/{project}/topics/{id}";
constexpr std::string_view kSubscriptions = "pubsub.googleapis.com/projects/{project}/subscriptions/{id}";
constexpr std::string_view kSchemas = "pubsub.googleapis.com/projects/{project}/schemas/{id}";
constexpr std::string_view kSnapshots = "pubsub.googleapis.com/projects/{project}/snapshots/{id}";

constexpr std::size_t kMaxLabels = 64;
constexpr int kMaxLabelCharacters = 63;
constexpr std::int64_t kUnbounded = std::numeric_limits<std::int64_t>::max();

struct Range {
  std::string_view path;
  std::int64_t least = 0;  // in seconds, for a duration
  std::int64_t most = 0;
};

// A path means the same in every kind that has it, so one table serves them all. The same goes for kReferences.
constexpr std::array kRanges = {
    Range{"ackDeadlineSeconds", 10, 600},
    Range{"messageRetentionDuration", 600, 31 * kDaySeconds},
    Range{"expirationPolicy.ttl", kDaySeconds, kUnbounded},
    Range{"deadLetterPolicy.maxDeliveryAttempts", 5, 100},
    Range{"retryPolicy.minimumBackoff", 0, 600},
    Range{"retryPolicy.maximumBackoff", 0, 600},
    Range{"cloudStorageConfig.maxDuration", 60, 600},
    Range{"cloudStorageConfig.maxBytes", 1000, std::int64_t{10} << 30},
    Range{"cloudStorageConfig.maxMessages", 1000, kUnbounded},
};

constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kReferences = {{
    {"subscription", kSubscriptions},
    {"topic", kTopics},
    {"deadLetterPolicy.deadLetterTopic", kTopics},
    {"schemaSettings.schema", kSchemas},
}};

bool is_lower(char c) { return (c >= 'a' && c <= 'z') || static_cast<unsigned char>(c) >= 0x80; }

bool is_label_text(std::string_view text) {
  const auto characters = std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
  return characters <= kMaxLabelCharacters && std::ranges::all_of(text, [](char c) {
           return is_lower(c) || (c >= '0' && c <= '9') || c == '_' || c == '-';
         });
}

Verdict check_labels(const json::object& resource) {
  const json::value* labels = resource.if_contains("labels");
  if (labels == nullptr || !labels->is_object()) return {};
  if (labels->get_object().size() > kMaxLabels) return invalid(fmt::format("more than {} labels", kMaxLabels));
  for (const auto& [key, value] : labels->get_object()) {
    if (key.empty() || !is_lower(key.front()) || !is_label_text(key) || !value.is_string() ||
        !is_label_text(value.get_string())) {
      return invalid(fmt::format(
          "label \"{}\": a key and its value have at most {} lower-case letters, digits, _ or -, and a key starts "
          "with a letter",
          std::string_view(key), kMaxLabelCharacters));
    }
  }
  return {};
}

Verdict check_range(const Range& range, const json::object& resource) {
  if (value_at(resource, range.path) == nullptr) return {};
  const auto duration = parse_duration(text_at(resource, range.path));
  const Seconds value = duration.value_or(Seconds{integer_at(resource, range.path)});
  const bool is_low = value < Seconds{range.least};
  if (!is_low && value <= Seconds{range.most}) return {};
  return invalid(fmt::format("{} must be at {} {}{}", range.path, is_low ? "least" : "most",
                             is_low ? range.least : range.most, duration ? "s" : ""));
}

// Only what changes is checked, so that a deleted topic or an edit by hand does not block every later update.
Verdict check_write(const Subject& subject, const json::object& after) {
  if (parameter(subject.parameters, "id").starts_with("goog")) return invalid("an id must not start with \"goog\"");
  for (const Range& range : kRanges) {
    if (!differ_at(subject.before, after, range.path)) continue;
    if (auto verdict = check_range(range, after); !verdict) return verdict;
  }
  for (const auto& [path, type] : kReferences) {
    const std::string_view target = text_at(after, path);
    if (target.empty() || !differ_at(subject.before, after, path)) continue;
    const std::string_view format = type.substr(type.find('/') + 1);
    if (!match(format, target)) return invalid(fmt::format("{} must have the form {}, not {}", path, format, target));
    if (subject.store.table(type).find(target) == nullptr) return not_found(target);
  }
  return differ_at(subject.before, after, "labels") ? check_labels(after) : Verdict();
}

// Points whatever of this type referred to the subject at a marker instead.
void orphan(const Subject& subject, std::string_view type, std::string_view path, const json::object& patch) {
  Table& table = subject.store.table(type);
  for (const std::string& name : table.holders(link_key(path, subject.name))) {
    json::object resource = *table.find(name);
    merge_patch(resource, patch);
    table.write(name, std::move(resource));
  }
}

void complete_topic(const Subject& /*subject*/, json::object& topic) {
  if (topic.contains("schemaSettings")) object_at(topic, "schemaSettings").emplace("encoding", "JSON");
}

void on_topic_delete(const Subject& subject) {
  for (const std::string_view type : {kSubscriptions, kSnapshots}) {
    orphan(subject, type, "topic", {{"topic", "_deleted-topic_"}});
  }
}

void add_push_version(json::object& subscription) {
  object_at(object_at(subscription, "pushConfig"), "attributes").emplace("x-goog-version", "v1");
}

void complete_subscription(const Subject& /*subject*/, json::object& subscription) {
  subscription.emplace("state", "ACTIVE");
  if (subscription.contains("pushConfig")) add_push_version(subscription);
  for (const std::string_view delivery : {"bigqueryConfig", "cloudStorageConfig"}) {
    if (subscription.contains(delivery)) object_at(subscription, delivery).emplace("state", "ACTIVE");
  }
}

void present_subscription(Store& store, json::object& shown, bool answers_update) {
  shown.emplace("pushConfig", json::object());
  // As recorded: the answer to an update has the version even for a pull subscription, and the next read has not.
  if (answers_update) add_push_version(shown);
  const json::object* topic = store.table(kTopics).find(text_at(shown, "topic"));
  if (topic != nullptr && topic->contains("messageRetentionDuration")) {
    shown.emplace("topicMessageRetentionDuration", topic->at("messageRetentionDuration"));
  }
}

void complete_schema(const Subject& subject, json::object& schema) {
  schema["revisionId"] = fmt::format("{:08x}", subject.store.next_serial());
  schema["revisionCreateTime"] = format_time(Seconds::from_ms(subject.store.moment().now_ms));
}

Verdict check_schema(const Subject& subject, const json::object& schema) {
  for (const std::string_view field : {"type", "definition"}) {
    if (!schema.contains(field)) return invalid(fmt::format("{} is required", field));
  }
  return check_write(subject, schema);
}

void on_schema_delete(const Subject& subject) {
  json::object patch;
  object_at(patch, "schemaSettings")["schema"] = "_deleted-schema_";
  orphan(subject, kTopics, "schemaSettings.schema", patch);
}

void complete_snapshot(const Subject& subject, json::object& snapshot) {
  if (!subject.before.empty()) return;
  if (const json::object* source = subject.store.table(kSubscriptions).find(text_at(snapshot, "subscription"))) {
    snapshot["topic"] = text_at(*source, "topic");
  }
  snapshot["expireTime"] = format_time(Seconds::from_ms(subject.store.moment().now_ms + 7 * kDaySeconds * 1000));
}

}  // namespace

RuleBook pubsub_rules() {
  RuleBook book;
  book[kTopics] = {.links = {"schemaSettings.schema"},
                   .complete = complete_topic,
                   .check_write = check_write,
                   .on_delete = on_topic_delete};
  book[kSubscriptions] = {.links = {"topic"},
                          .complete = complete_subscription,
                          .check_write = check_write,
                          .present = present_subscription};
  book[kSchemas] = {
      .has_views = true, .complete = complete_schema, .check_write = check_schema, .on_delete = on_schema_delete};
  book[kSnapshots] = {.links = {"topic"}, .complete = complete_snapshot, .check_write = check_write};
  return book;
}

}  // namespace kedge::sandbox
