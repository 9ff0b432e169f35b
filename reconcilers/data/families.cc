#include "reconcilers/data/families.h"

namespace kedge {

const Family* data_family(std::string_view code) {
  if (code == "dataset") return &data::bigquery_dataset_family();
  if (code == "bigquery-table") return &data::bigquery_table_family();
  if (code == "firestore-index") return &data::firestore_index_family();
  if (code == "spanner-instance") return &data::spanner_instance_family();
  return code == "spanner-database" ? &data::spanner_database_family() : nullptr;
}

}  // namespace kedge
