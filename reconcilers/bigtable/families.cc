#include "reconcilers/core/family.h"

namespace kedge {

const Family* bigtable_family(std::string_view /*code*/) { return nullptr; }

}  // namespace kedge
