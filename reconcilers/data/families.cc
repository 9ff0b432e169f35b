#include "reconcilers/core/family.h"

namespace kedge {

const Family* data_family(std::string_view /*code*/) { return nullptr; }

}  // namespace kedge
