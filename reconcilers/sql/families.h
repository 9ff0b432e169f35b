#pragma once

#include "reconcilers/core/family.h"

namespace kedge {

const Family& crossplane_sql_family();
const Family& sql_database_family();
const Family& sql_user_family();

}  // namespace kedge
