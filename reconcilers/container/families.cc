#include "reconcilers/core/family.h"

namespace kedge {

const Family* container_family(std::string_view /*code*/) { return nullptr; }

}  // namespace kedge
