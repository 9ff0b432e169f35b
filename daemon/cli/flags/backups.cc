#include "daemon/cli/flags/command_line.h"

namespace kedge {
namespace {

void backup(CommandLine& line) {
  auto& backup = line.command("backup", "Copy the journal into one checked file, beside a running daemon too",
                              run_backup, "  kedge backup --data-dir ./data monday.kedge");
  backup.add_option("--data-dir", line.arguments.data_dir, "The daemon's data directory")->required()->type_name("DIR");
  backup.add_option("FILE", line.arguments.backup, "The backup to make; it never holds the vault's key")->required();
  backup.add_flag("--overwrite", line.arguments.overwrite, "Replace FILE if it exists");
}

void restore(CommandLine& line) {
  auto& restore = line.command("restore", "Make a data directory of a backup; its daemon starts paused", run_restore,
                               R"(  kedge restore --data-dir ./data monday.kedge --vault-key safe/vault.key
  kedge restore --data-dir ./data monday.kedge --without-secrets)");
  restore.add_option("--data-dir", line.arguments.data_dir, "A new or empty directory")->required()->type_name("DIR");
  restore.add_option("FILE", line.arguments.backup, "What `kedge backup` wrote")->required();
  auto* key = restore
                  .add_option("--vault-key", line.arguments.vault_key,
                              "The key of its secrets, which is copied to DIR/vault.key (default: the one there)")
                  ->type_name("FILE");
  restore.add_flag("--without-secrets", line.arguments.without_secrets, "The key is lost: recover all else")
      ->excludes(key);
}

}  // namespace

void declare_backup_commands(CommandLine& line) {
  backup(line);
  restore(line);
}

}  // namespace kedge
