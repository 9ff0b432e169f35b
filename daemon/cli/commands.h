#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "daemon/shell/config.h"

namespace kedge {

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kMisuse = 2;
inline constexpr int kHasChanges = 3;

// The flags of `kedge schema`.
struct SchemaArguments {
  std::vector<std::string> kinds;
  std::vector<std::string> mappings;
  std::vector<std::string> crds;
  std::string path;
  std::string terraform;
  std::string descriptors;
  std::string message;
  std::string discovery;
  std::string resource;
  std::string kind;
  std::string out;
  std::string before;
  std::string after;
  bool last_applied = false;
};

// The command line. Each command reads the part that it has flags for.
struct Arguments {
  std::vector<std::string> files;
  std::vector<std::string> base;
  std::vector<std::string> context;
  std::vector<std::string> replaces;
  std::vector<std::string> objects;
  std::string export_file;
  std::string kind;
  std::string name;
  std::string key;
  std::string space;
  std::string selector;
  std::string output;
  std::string socket;
  std::string kubeconfig;
  std::string data_dir;
  std::string config;
  std::string until;
  std::string reason;
  std::string backup;
  std::string vault_key;
  Overrides settings;
  SchemaArguments schema;
  std::int64_t timeout_ms = std::int64_t{30} * 60 * 1000;
  std::int64_t pause_ms = 0;
  bool without_secrets = false;
  bool overwrite = false;
  bool all_namespaces = false;
  bool direct = false;
  bool exit_code = false;
  bool wait = false;
  bool rebase = false;
  bool skip_unsupported = false;
  bool abandon = false;
  bool yes = false;
  bool verify = false;
};

// Each returns the exit status.
int run_serve(const Arguments& arguments);
int run_validate(const Arguments& arguments);
int run_plan(const Arguments& arguments);
int run_apply(const Arguments& arguments);
int run_delete(const Arguments& arguments);
int run_pause(const Arguments& arguments);
int run_resume(const Arguments& arguments);
int run_pauses(const Arguments& arguments);
int run_backup(const Arguments& arguments);
int run_restore(const Arguments& arguments);
int run_get(const Arguments& arguments);
int run_connection(const Arguments& arguments);
int run_kinds(const Arguments& arguments);
int run_replay(const Arguments& arguments);
int run_journal_verify(const Arguments& arguments);
int run_journal_export(const Arguments& arguments);
int run_schema_crd(const Arguments& arguments);
int run_schema_json(const Arguments& arguments);
int run_schema_explain(const Arguments& arguments);
int run_schema_reference(const Arguments& arguments);
int run_schema_from_terraform(const Arguments& arguments);
int run_schema_from_proto(const Arguments& arguments);
int run_schema_import(const Arguments& arguments);
int run_schema_diff(const Arguments& arguments);
int run_schema_check(const Arguments& arguments);

}  // namespace kedge
