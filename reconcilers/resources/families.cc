#include "reconcilers/core/family.h"

namespace kedge {

const Family* resources_family(std::string_view /*code*/) { return nullptr; }

}  // namespace kedge
