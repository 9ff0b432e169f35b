#pragma once

#include "reconcilers/core/family.h"

// The code of the kinds of BigQuery, Spanner and Firestore.
namespace kedge::data {

const Family& bigquery_dataset_family();
const Family& bigquery_table_family();
const Family& firestore_index_family();
const Family& spanner_database_family();
const Family& spanner_instance_family();

}  // namespace kedge::data
