#include <re2/re2.h>

#include <boost/url/parse.hpp>

#include "reconcilers/postgres/names.h"
#include "reconcilers/postgres/postgres.h"
#include "reconcilers/schema/annotations.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/shape_check.h"
#include "reconcilers/schema/text.h"

namespace kedge::postgres {
namespace {

constexpr std::int64_t kHighestPort = 65'535;

void check_name(const json::value* name, const std::string& path, Problems& problems) {
  if (!name || !name->is_string()) return;
  if (const auto why = why_no_name(text_of(name)); !why.empty()) problems.error(path, quote(text_of(name)) + " " + why);
}

// It becomes a segment of the Teams API's path.
void check_team_id(std::string_view id, const std::string& path, Problems& problems) {
  if (id.empty() || id == "." || id == "..") problems.error(path, quote(id) + " cannot be the id of a team");
}

void refuse_annotation(const json::object& manifest, std::string_view name, const char* why, Problems& problems) {
  if (member(find(manifest, "metadata.annotations"), name))
    problems.error(child_path("metadata.annotations", name), why);
}

void check_place(const json::object& spec, Problems& problems) {
  if (spec.contains("host") == spec.contains("instanceRef")) problems.error("spec", "give either host or instanceRef");
  if (spec.contains("addressType") && !spec.contains("instanceRef"))
    problems.error("spec.addressType", "goes with instanceRef");
  // To libpq a comma would part several hosts, and a slash would name a socket on the daemon's own machine.
  const auto* host = find(spec, "host");
  if (host && host->is_string() && !RE2::FullMatch(text_of(host), R"(\w[\w.-]*|[[:xdigit:].]*(:[[:xdigit:].]*){2,})"))
    problems.error("spec.host", "give one host name or IP address, with no port");
  const auto* port = find(spec, "port");
  if (port && port->is_int64() && (port->get_int64() < 1 || port->get_int64() > kHighestPort))
    problems.error("spec.port", "must be from 1 to 65535");
  const auto mode = text_at(spec, "sslMode");
  if (!mode.empty() && mode != lower(mode)) problems.error("spec.sslMode", "is spelt in lower case, as by libpq");
  const auto authority = text_at(spec, "sslRootCert");
  if (!authority.empty() && !authority.contains("-----BEGIN CERTIFICATE-----"))
    problems.error("spec.sslRootCert", "takes the certificate itself, in PEM, and not a file's name");
  if (!authority.empty() && !mode.empty() && !mode.starts_with("verify-"))
    problems.warn("spec.sslRootCert", "has no effect unless sslMode is verify-ca or verify-full");
}

void check_teams_api(const json::value* given, Problems& problems) {
  if (!given || !given->is_string()) return;
  const auto url = boost::urls::parse_uri(std::string_view(given->get_string()));
  if (!url || url->encoded_host().empty() || url->has_userinfo() || url->has_query() || url->has_fragment())
    return problems.error("spec.teamsAPI.url", "give a URL such as https://teams.example.com/api, with no query");
  const bool is_loopback = RE2::FullMatch(url->host(), R"(localhost|127(\.\d+){3}|\[::1\])");
  if (url->scheme() != "https" && (url->scheme() != "http" || !is_loopback))
    problems.error("spec.teamsAPI.url", "must begin with https://, since it gets a token; http:// is for loopback");
}

void check_entry(const json::value& entry, bool is_person, const std::string& path, Problems& problems) {
  if (!expect_text(entry, path, problems)) return;
  if (!is_person) return check_team_id(text_of(&entry), path, problems);
  check_name(&entry, path, problems);
  if (is_reserved(text_of(&entry)))
    problems.warn(path,
                  quote(text_of(&entry)) + " is PostgreSQL's own name, so kedge never makes or changes that role");
}

}  // namespace

void check_server(const json::object& manifest, Problems& problems) {
  const auto& spec = object_of(find(manifest, "spec"));
  check_place(spec, problems);
  for (const auto* field : {"username", "database"}) check_name(find(spec, field), child_path("spec", field), problems);
  if (!text_at(spec, "leaverSuffix").empty()) check_name(find(spec, "leaverSuffix"), "spec.leaverSuffix", problems);
  for (const auto* field : {"memberOf", "adoptRoles", "ignoreRoles"}) {
    const auto& names = array_of(find(spec, field));
    for (std::size_t i = 0; i < names.size(); ++i)
      check_name(&names[i], index_path(child_path("spec", field), i), problems);
  }
  if (const auto* id = find(spec, "teamId"); id && id->is_string()) check_team_id(text_of(id), "spec.teamId", problems);
  check_teams_api(find(spec, "teamsAPI.url"), problems);
  for (const auto name : {annotation::kIgnoreFields, annotation::kUnmanaged})
    refuse_annotation(manifest, name, "to leave a role alone, list it in spec.ignoreRoles", problems);
}

void check_team(const json::object& manifest, Problems& problems) {
  for (const auto& field : object_of(find(manifest, "spec"))) {
    for (const auto& team : object_of(&field.value())) {
      const auto path = child_path(child_path("spec", field.key()), team.key());
      check_team_id(team.key(), path, problems);
      if (team.value().is_null()) problems.warn(path, "has no value, so it counts as an empty list");
      if (team.value().is_null() || !expect_list(team.value(), path, problems)) continue;
      const auto& entries = team.value().get_array();
      for (std::size_t i = 0; i < entries.size(); ++i)
        check_entry(entries[i], field.key() == "additionalMembers", index_path(path, i), problems);
    }
  }
  for (const auto name : {annotation::kIgnoreFields, annotation::kUnmanaged})
    refuse_annotation(manifest, name, "to leave a role alone, list it in a PostgresServer's spec.ignoreRoles",
                      problems);
  if (text_in(find(manifest, "metadata.annotations"), annotation::kDeletionPolicy) == "abandon")
    refuse_annotation(manifest, annotation::kDeletionPolicy, "a team that goes takes its members' access along",
                      problems);
}

}  // namespace kedge::postgres
