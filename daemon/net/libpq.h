#pragma once

#include <dlfcn.h>
#include <libpq-fe.h>

#include <expected>
#include <string>

namespace kedge::net {

// libpq brings twenty libraries along, which would cost each command time and each daemon memory. So it is loaded by
// the first call that needs it.
class Libpq {
  void* library_;

  explicit Libpq(void* library) : library_(library) {}

 public:
  static std::expected<const Libpq*, std::string> load();

// NOLINTNEXTLINE(bugprone-macro-parentheses): it names a member
#define KEDGE_FROM_LIBPQ(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(dlsym(library_, #name))
  KEDGE_FROM_LIBPQ(PQclear);
  KEDGE_FROM_LIBPQ(PQconnectPoll);
  KEDGE_FROM_LIBPQ(PQconnectStartParams);
  KEDGE_FROM_LIBPQ(PQconsumeInput);
  KEDGE_FROM_LIBPQ(PQenterPipelineMode);
  KEDGE_FROM_LIBPQ(PQerrorMessage);
  KEDGE_FROM_LIBPQ(PQfinish);
  KEDGE_FROM_LIBPQ(PQflush);
  KEDGE_FROM_LIBPQ(PQgetResult);
  KEDGE_FROM_LIBPQ(PQgetvalue);
  KEDGE_FROM_LIBPQ(PQisBusy);
  KEDGE_FROM_LIBPQ(PQnfields);
  KEDGE_FROM_LIBPQ(PQpipelineSync);
  KEDGE_FROM_LIBPQ(PQresultErrorField);
  KEDGE_FROM_LIBPQ(PQresultStatus);
  KEDGE_FROM_LIBPQ(PQsendQueryParams);
  KEDGE_FROM_LIBPQ(PQsetErrorVerbosity);
  KEDGE_FROM_LIBPQ(PQsetNoticeProcessor);
  KEDGE_FROM_LIBPQ(PQsetSingleRowMode);
  KEDGE_FROM_LIBPQ(PQsetnonblocking);
  KEDGE_FROM_LIBPQ(PQsocket);
  KEDGE_FROM_LIBPQ(PQstatus);
#undef KEDGE_FROM_LIBPQ
};

}  // namespace kedge::net
