#include "reconcilers/sql/families.h"

#include "reconcilers/sql/instance.h"

namespace kedge {

const Family* sql_family(std::string_view code) {
  static const SqlInstance kInstance;
  if (code == "sql-instance") return &kInstance;
  if (code == "sql-crossplane") return &crossplane_sql_family();
  if (code == "sql-database") return &sql_database_family();
  return code == "sql-user" ? &sql_user_family() : nullptr;
}

}  // namespace kedge
