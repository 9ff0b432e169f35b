#include "reconcilers/core/family.h"

namespace kedge {

const Family* networking_family(std::string_view /*code*/) { return nullptr; }

}  // namespace kedge
