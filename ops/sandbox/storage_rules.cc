// Service accounts, Cloud KMS, buckets, datasets and Secret Manager.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "ops/sandbox/document.h"
#include "ops/sandbox/projects.h"
#include "ops/sandbox/rules.h"
#include "ops/sandbox/scalars.h"
#include "ops/sandbox/shared_types.h"

namespace kedge::sandbox {
namespace {

constexpr std::string_view kAccounts =
    "iam.googleapis.com/projects/{project}/serviceAccounts/{id}@{project}.iam.gserviceaccount.com";
constexpr std::string_view kKeyRings = "cloudkms.googleapis.com/projects/{project}/locations/{location}/keyRings/{id}";
constexpr std::string_view kCryptoKeys =
    "cloudkms.googleapis.com/projects/{project}/locations/{location}/keyRings/{ring}/cryptoKeys/{id}";
constexpr std::string_view kBuckets = "storage.googleapis.com/projects/{project}/buckets/{id}";
constexpr std::string_view kSecrets = "secretmanager.googleapis.com/projects/{project}/secrets/{id}";
constexpr std::string_view kVersions = "secretmanager.googleapis.com/projects/{project}/secrets/{secret}/versions/{id}";

// What a bucket or a dataset holds: a list that is put there by hand, and that no read of the resource shows.
constexpr std::string_view kContents = "contents";

Seconds present_time(const Subject& subject) { return Seconds::from_ms(subject.store.moment().now_ms); }

// Keeps the value that the resource has had from its start.
void set_once(const Subject& subject, json::object& after, std::string_view path, const std::string& first) {
  const auto kept = text_at(subject.before, path);
  place_at(after, path) = kept.empty() ? std::string_view(first) : kept;
}

void date_creation(const Subject& subject, json::object& after) {
  set_once(subject, after, "createTime", format_time(present_time(subject)));
}

// Google has some fifty. Here they are those in use, and "global".
Answer list_key_locations(const Subject& subject) {
  const auto prefix = fmt::format("projects/{}/locations/", subject.parameters.at("project"));
  std::set<std::string> ids = {"global"};
  for (const auto& name : subject.store.table(kKeyRings).names(prefix))
    ids.insert(name.substr(prefix.size(), name.find('/', prefix.size()) - prefix.size()));
  json::array locations;
  for (const auto& id : ids) locations.push_back({{"name", prefix + id}, {"locationId", id}});
  return json::object{{"locations", std::move(locations)}};
}

json::array list_at(const json::object& resource, std::string_view path) {
  const json::value* value = value_at(resource, path);
  return value != nullptr && value->is_array() ? value->get_array() : json::array();
}

std::string project_number(const Subject& subject) {
  const Answer project = Projects().get(subject.parameters.at("project"), Url());
  return project ? std::string(split(text_at(*project, "name"), '/').back()) : "";
}

void hide_contents(const Subject& /*subject*/, json::object& shown) { shown.erase(kContents); }

void complete_account(const Subject& subject, json::object& after) {
  after["email"] = split(subject.name, '/').back();
  after["projectId"] = subject.parameters.at("project");
  if (exists(subject)) return;
  after["uniqueId"] = after["oauth2ClientId"] = fmt::format("1{:020}", subject.store.next_serial());
}

void complete_key(const Subject& subject, json::object& after) {
  date_creation(subject, after);
  after.emplace("destroyScheduledDuration", "2592000s");
  if (text_at(after, "purpose") != "ENCRYPT_DECRYPT") return;
  object_at(after, "versionTemplate").emplace("algorithm", "GOOGLE_SYMMETRIC_ENCRYPTION");
  if (exists(subject) || is_on(after, "skipInitialVersionCreation")) return;
  after["primary"] = json::object{{"name", subject.name + "/cryptoKeyVersions/1"}, {"state", "ENABLED"}};
}

Verdict check_key(const Subject& /*subject*/, const json::object& after) {
  if (text_at(after, "versionTemplate.algorithm").empty()) return invalid("versionTemplate.algorithm is required");
  const auto period = parse_duration(text_at(after, "rotationPeriod"));
  if (!period) return {};
  if (period->whole < kDaySeconds) return invalid("rotationPeriod must be at least a day");
  return after.contains("nextRotationTime") ? Verdict() : invalid("rotationPeriod needs a nextRotationTime");
}

void complete_bucket(const Subject& subject, json::object& after) {
  const std::string& id = subject.parameters.at("id");
  const std::string now = format_time(present_time(subject));
  std::string location(text_at(after, "location"));
  std::ranges::transform(location, location.begin(), [](unsigned char c) { return std::toupper(c); });
  after["location"] = location;
  after["kind"] = "storage#bucket";
  after["id"] = id;
  after["selfLink"] = "https://www.googleapis.com/storage/v1/b/" + id;
  after["projectNumber"] = project_number(subject);
  set_once(subject, after, "timeCreated", now);
  set_once(subject, after, "softDeletePolicy.effectiveTime", now);
  if (after.contains("retentionPolicy")) set_once(subject, after, "retentionPolicy.effectiveTime", now);
  if (after.contains("logging")) object_at(after, "logging").emplace("logObjectPrefix", id);
  if (is_on(after, "autoclass.enabled")) after["storageClass"] = "STANDARD";
  const bool is_uniform = is_on(after, "iamConfiguration.uniformBucketLevelAccess.enabled");
  place_at(after, "iamConfiguration.uniformBucketLevelAccess.enabled") = is_uniform;
  place_at(after, "iamConfiguration.bucketPolicyOnly.enabled") = is_uniform;
}

Verdict check_metageneration(const Subject& subject) {
  const auto sent = parameter(subject.request.query, "ifMetagenerationMatch");
  if (sent.empty() || sent == text_at(subject.before, "metageneration")) return {};
  return std::unexpected(Error{412, "", "the metageneration is out of date", "conditionNotMet"});
}

Verdict check_bucket(const Subject& subject, const json::object& after) {
  constexpr std::string_view kPeriod = "retentionPolicy.retentionPeriod";
  const bool was_locked = is_on(subject.before, "retentionPolicy.isLocked");
  if (was_locked && integer_at(after, kPeriod) < integer_at(subject.before, kPeriod)) {
    return std::unexpected(Error{403, "", "a locked retention policy cannot be shortened or removed", "forbidden"});
  }
  if (subject.request.action != Action::kOther && was_locked != is_on(after, "retentionPolicy.isLocked")) {
    return invalid("only lockRetentionPolicy changes retentionPolicy.isLocked");
  }
  return check_metageneration(subject);
}

Answer lock_bucket(const Subject& subject) {
  if (!subject.request.query.contains("ifMetagenerationMatch")) return invalid("ifMetagenerationMatch is required");
  if (!subject.before.contains("retentionPolicy")) return invalid("the bucket has no retention policy");
  json::object after = subject.before;
  place_at(after, "retentionPolicy.isLocked") = true;
  return save(subject, std::move(after));
}

Answer list_objects(const Subject& subject) {
  json::array items = list_at(subject.before, kContents);
  const auto most = parse_integer(parameter(subject.request.query, "maxResults")).value_or(0);
  if (most > 0 && std::ssize(items) > most) items.resize(static_cast<std::size_t>(most));
  json::object page{{"kind", "storage#objects"}};
  if (!items.empty()) page["items"] = std::move(items);
  return page;
}

Answer delete_object(const Subject& subject) {
  json::array items = list_at(subject.before, kContents);
  const json::object wanted{{"name", subject.parameters.at("object")},
                            {"generation", parameter(subject.request.query, "generation")}};
  const auto* found = std::ranges::find(items, json::value(wanted));
  if (found == items.end()) return not_found(subject.parameters.at("object"));
  items.erase(found);
  json::object after = subject.before;
  after[kContents] = std::move(items);
  subject.store.table(kBuckets).write(subject.name, std::move(after));
  return json::object();
}

Verdict check_bucket_empty(const Subject& subject) {
  if (list_at(subject.before, kContents).empty()) return {};
  return std::unexpected(Error{409, "", "the bucket is not empty", "conflict"});
}

void complete_dataset(const Subject& subject, json::object& after) {
  const std::string now = std::to_string(subject.store.moment().now_ms);
  after["kind"] = "bigquery#dataset";
  after["selfLink"] = "https://bigquery.googleapis.com/bigquery/v2/" + subject.name;
  after["lastModifiedTime"] = now;
  after.emplace("location", "US");
  place_at(after, "datasetReference.projectId") = subject.parameters.at("project");
  set_once(subject, after, "creationTime", now);
  after.emplace("access", json::array{json::object{{"role", "OWNER"}, {"specialGroup", "projectOwners"}},
                                      json::object{{"role", "WRITER"}, {"specialGroup", "projectWriters"}},
                                      json::object{{"role", "READER"}, {"specialGroup", "projectReaders"}},
                                      json::object{{"role", "OWNER"}, {"userByEmail", "creator@example.com"}}});
  json::array access = list_at(after, "access");
  for (json::value& entry : access) {
    json::value* role = entry.is_object() ? entry.get_object().if_contains("role") : nullptr;
    if (role == nullptr) continue;
    if (*role == "roles/bigquery.dataOwner") *role = "OWNER";
    if (*role == "roles/bigquery.dataEditor") *role = "WRITER";
    if (*role == "roles/bigquery.dataViewer") *role = "READER";
  }
  after["access"] = std::move(access);
}

Verdict check_dataset(const Subject& /*subject*/, const json::object& after) {
  constexpr std::int64_t kHourMs = 3'600'000;
  const auto lifetime = integer_at(after, "defaultTableExpirationMs");
  if (lifetime != 0 && lifetime < kHourMs) return invalid("defaultTableExpirationMs must be at least an hour");
  const auto hours = integer_at(after, "maxTimeTravelHours");
  return hours >= 48 && hours <= 168 ? Verdict() : invalid("maxTimeTravelHours must be from 48 to 168");
}

Verdict check_dataset_empty(const Subject& subject) {
  if (list_at(subject.before, kContents).empty() || parameter(subject.request.query, "deleteContents") == "true") {
    return {};
  }
  return std::unexpected(Error{400, "INVALID_ARGUMENT", "the dataset still has tables", "resourceInUse"});
}

void show_project_number(const Subject& subject, json::object& shown) {
  const auto rest = subject.name.find('/', subject.name.find('/') + 1);
  shown["name"] = "projects/" + project_number(subject) + subject.name.substr(rest);
}

void complete_secret(const Subject& subject, json::object& after) {
  date_creation(subject, after);
  if (const auto ttl = parse_duration(text_at(after, "ttl"))) {
    after["expireTime"] = format_time({present_time(subject).whole + ttl->whole, 0});
  }
  after.erase("ttl");
}

Verdict check_secret(const Subject& subject, const json::object& after) {
  if (!after.contains("replication")) return invalid("replication is required");
  if (after.contains("rotation") && !after.contains("topics")) return invalid("rotation needs topics");
  const auto next = parse_time(text_at(after, "rotation.nextRotationTime"));
  if (next && *next < present_time(subject) && differ_at(subject.before, after, "rotation.nextRotationTime")) {
    return invalid("rotation.nextRotationTime is in the past");
  }
  const json::value* aliases = value_at(after, "versionAliases");
  if (aliases == nullptr || !aliases->is_object()) return {};
  for (const auto& alias : aliases->get_object()) {
    const auto name = fmt::format("{}/versions/{}", subject.name, integer_at(aliases->get_object(), alias.key()));
    if (subject.store.table(kVersions).find(name) == nullptr) return not_found(name);
  }
  return {};
}

Verdict check_version(const Subject& subject, const json::object& after) {
  if (text_at(subject.before, "state") == "DESTROYED") return failed_precondition("the version is destroyed");
  if (exists(subject)) return {};
  const auto data = text_at(after, "payload.data");
  const auto is_base64 = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '/' || c == '='; };
  return !data.empty() && std::ranges::all_of(data, is_base64) ? Verdict() : invalid("payload.data must be base64");
}

Answer access_version(const Subject& subject) {
  const auto state = text_at(subject.before, "state");
  if (state != "ENABLED") return failed_precondition(fmt::format("the version is {}", state));
  json::object answer;
  show_project_number(subject, answer);
  copy_at(subject.before, answer, "payload");
  return answer;
}

// A secret with a versionDestroyTtl only disables the version for now.
Answer destroy_version(const Subject& subject) {
  const Subject secret = other(subject, kSecrets, subject.name.substr(0, subject.name.rfind("/versions/")));
  const auto delay = parse_duration(text_at(secret.before, "versionDestroyTtl"));
  json::object after = subject.before;
  after["state"] = delay ? "DISABLED" : "DESTROYED";
  after[delay ? "scheduledDestroyTime" : "destroyTime"] =
      format_time({present_time(subject).whole + delay.value_or(Seconds()).whole, 0});
  return save(subject, std::move(after));
}

}  // namespace

RuleBook storage_rules() {
  RuleBook book;
  book[kAccounts] = {.complete = complete_account};
  book[kKeyRings] = {.complete = date_creation, .methods = {{"list locations", list_key_locations}}};
  book[kCryptoKeys] = {.parent = std::string(kKeyRings), .complete = complete_key, .check_write = check_key};
  book[kBuckets] = {
      .query = {"ifMetagenerationMatch"},
      .tokens = {{"metageneration", {}}},
      .complete = complete_bucket,
      .check_write = check_bucket,
      .check_delete = check_bucket_empty,
      .show = hide_contents,
      .methods = {{"lock", lock_bucket}, {"list objects", list_objects}, {"delete object", delete_object}}};
  book[kDatasets] = {.tokens = {{"etag", {}}},
                     .complete = complete_dataset,
                     .check_write = check_dataset,
                     .check_delete = check_dataset_empty,
                     .show = hide_contents};
  book[kSecrets] = {.complete = complete_secret, .check_write = check_secret, .show = show_project_number};
  book[kVersions] = {.parent = std::string(kSecrets),
                     .complete = date_creation,
                     .check_write = check_version,
                     .show = show_project_number,
                     .methods = {{"access", access_version}, {"destroy", destroy_version}}};
  return book;
}

}  // namespace kedge::sandbox
