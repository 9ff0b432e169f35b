#include "daemon/net/sql_connection.h"

#include <fmt/format.h>
#include <openssl/x509.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

namespace kedge::net {
namespace {

// To libpq an empty setting means its default, which for these lies in the daemon's home or environment.
constexpr const char* kNoFile = "/dev/null/none";
constexpr const char* kNoPassword = "none";

// libpq gives no code for a failed connection, but a verbose message has the server's SQLSTATE.
constexpr std::array kRefusals = {
    ":  28", ":  3D000", ":  42501", "certificate", "does not support SSL", "authentication method"};

}  // namespace

SqlConnection::SqlConnection(const Libpq& pq, const SqlRequest& request, const std::vector<std::string>& addresses)
    : pq_(pq) {
  const std::vector<std::pair<const char*, std::string>> settings = {
      {"host", fmt::to_string(fmt::join(std::vector(addresses.size(), request.host), ","))},
      {"hostaddr", fmt::to_string(fmt::join(addresses, ","))},
      {"port", std::to_string(request.port)},
      {"dbname", request.database},
      {"user", request.user},
      {"password", request.password.empty() ? kNoPassword : request.password},
      {"sslmode", request.ssl_mode},
      {"sslrootcert", authority_file(request)},
      {"sslcert", kNoFile},
      {"gssencmode", "disable"},
      {"target_session_attrs", "any"},
      {"client_encoding", "UTF8"},
      {"application_name", "kedge"}};
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : settings) {
    names.push_back(name);
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  connection_ = pq_.PQconnectStartParams(names.data(), values.data(), /*expand_dbname=*/0);
  pq_.PQsetErrorVerbosity(connection_, PQERRORS_VERBOSE);
  pq_.PQsetNoticeProcessor(connection_, [](void*, const char*) {}, nullptr);
}

SqlConnection::~SqlConnection() {
  pq_.PQfinish(connection_);
  if (authority_ >= 0) close(authority_);
}

// With any such file, libpq would verify in the modes that are not meant to.
std::string SqlConnection::authority_file(const SqlRequest& request) {
  if (!request.ssl_mode.starts_with("verify-")) return kNoFile;
  if (request.authority.empty()) {
    const char* named = std::getenv("PGSSLROOTCERT");
    return named ? named : X509_get_default_cert_file();
  }
  authority_ = memfd_create("authority", MFD_CLOEXEC);
  const auto written = write(authority_, request.authority.data(), request.authority.size());
  return written == std::ssize(request.authority) ? fmt::format("/proc/self/fd/{}", authority_) : kNoFile;
}

std::string SqlConnection::error() const {
  std::vector<std::string> lines;
  std::istringstream text(pq_.PQerrorMessage(connection_));
  for (std::string line; std::getline(text, line);) {
    if (!line.starts_with('\t') && !line.starts_with("LOCATION:")) lines.push_back(std::move(line));
  }
  return fmt::to_string(fmt::join(lines, "; "));
}

bool SqlConnection::was_refused() const {
  return std::ranges::any_of(kRefusals, [said = error()](const char* words) { return said.contains(words); });
}

}  // namespace kedge::net
