#include "daemon/net/libpq.h"

namespace kedge::net {

std::expected<const Libpq*, std::string> Libpq::load() {
  void* library = dlopen("libpq.so.5", RTLD_NOW);
  if (!library) return std::unexpected(std::string("libpq cannot be loaded; install libpq5: ") + dlerror());
  static const Libpq kLoaded(library);
  if (!kLoaded.PQenterPipelineMode) return std::unexpected("libpq is older than version 14; install a newer one");
  return &kLoaded;
}

}  // namespace kedge::net
