#include "daemon/engine/version.h"

#include "reconcilers/catalog/builtin_kinds.h"

namespace kedge {

pb::Started this_version() {
  pb::Started started;
  started.set_version(KEDGE_VERSION);
  started.set_catalog_hash(std::string(builtin_kinds_hash()));
  return started;
}

}  // namespace kedge
