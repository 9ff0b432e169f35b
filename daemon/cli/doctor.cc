#include "daemon/cli/doctor.h"

#include <fmt/format.h>

#include <boost/asio/io_context.hpp>

#include "daemon/cli/client.h"
#include "daemon/cli/output.h"
#include "daemon/engine/stored.h"
#include "daemon/shell/authority.h"
#include "daemon/shell/checkup.h"
#include "daemon/shell/clock.h"
#include "daemon/shell/kinds_dir.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;
using enum Check::Result;

bool is_missing(const fs::path& path) {
  std::error_code error;
  return !fs::exists(path, error) && !error;
}

// A key that is not there is no fault while nothing is sealed under it: the daemon makes one.
std::expected<Vault, std::string> vault_of(const Config& config, const fs::path& data_dir, const Journal& journal) {
  const auto file = config.vault_key.empty() ? data_dir / "vault.key" : fs::path(config.vault_key);
  bool has_secrets = false;
  journal.scan(pb::VAULT, "", [&](std::string_view, std::string_view) { return !(has_secrets = true); });
  if (config.vault_key.empty() && !has_secrets && is_missing(file)) return Vault::ephemeral();
  return Vault::open(file, false, journal);
}

// Goes through the daemon's start on a journal that is open only for reading.
std::expected<Needs, std::string> try_start(const Config& config, const Catalog& catalog, const fs::path& data_dir) {
  if (const auto authority = Authority::open(data_dir / kAuthorityFolder); !authority)
    return std::unexpected(authority.error());
  const auto journal = Journal::open_read_only(data_dir);
  if (!journal) return std::unexpected(journal.error());
  const auto vault = vault_of(config, data_dir, **journal);
  if (!vault) return std::unexpected(vault.error());
  const StoredTables stored(**journal);
  Budgets budgets(config.budgets);
  Observer nobody;
  Engine engine(&stored, catalog, *vault, budgets, nobody);
  const auto started = engine.start(config.settings, Clock(engine.world().state.head().time_ms()).now_ms());
  if (!started) return std::unexpected(started.error());
  return needs_of(engine);
}

Needs check_data(const Config& config, const Catalog& catalog, const fs::path& data_dir, Checks& checks) {
  if (data_dir.empty()) {
    checks.push_back({"disk", kUnchecked, "no --data-dir is given"});
    return {};
  }
  checks.push_back(check_disk(data_dir, ""));
  if (is_missing(data_dir / "journal")) {
    checks.push_back({"data", kUnchecked, fmt::format("{} has no journal", data_dir.string()),
                      "That is right before the first start. After it, check the path."});
    return {};
  }
  auto needs = try_start(config, catalog, data_dir);
  checks.push_back(needs ? Check{"data", kOk, "the journal and the keys can be read, and fit the config"}
                         : Check{"data", kFailed, needs.error(), "The daemon will not start until this is put right."});
  return needs.value_or(Needs());
}

Checks check_here(const Arguments& arguments) {
  const auto config = load_config(arguments.config, arguments.settings);
  const auto catalog = config ? load_catalog(config->kinds_dir) : std::unexpected(config.error());
  if (!catalog) return {{"config", kFailed, catalog.error(), "Correct it. The other checks depend on it."}};
  Checks checks = {{"config", kOk, "the settings and the kinds are valid"}};
  auto needs = check_data(*config, *catalog, arguments.data_dir, checks);
  boost::asio::io_context io(1);
  check_cloud(io, *config, std::move(needs), checks, [&](const Checks& all) {
    checks = all;
    io.stop();
  });
  io.run();
  return checks;
}

json::object ask_daemon(const Arguments& arguments) {
  auto answer = Client(arguments).get("doctor");
  if (answer) return std::move(*answer);
  return checks_view({{"daemon", kFailed, answer.error().message,
                       "If it will not start, run `kedge doctor` with the --config and --data-dir that it is given."}});
}

void print_check(const json::object& check) {
  const auto result = text_at(check, "result");
  const auto colour = result == "failed" ? Colour::kRed : result == "ok" ? Colour::kNone : Colour::kYellow;
  auto label = fmt::format("{:<10} {}", result, text_at(check, "topic"));
  for (const auto& line : split(text_at(check, "message"), '\n'))
    print_line(fmt::format("{:<23} {}", std::exchange(label, ""), line), colour);
  if (const auto advice = text_at(check, "advice"); !advice.empty()) print_line(fmt::format("{:<23} {}", "", advice));
}

}  // namespace

int run_doctor(const Arguments& arguments) {
  const bool is_here = !arguments.data_dir.empty() || !arguments.config.empty() || !arguments.settings.empty();
  const auto report = is_here ? checks_view(check_here(arguments)) : ask_daemon(arguments);
  if (arguments.output.empty()) {
    for (const auto& check : array_of(find(report, "checks"))) print_check(object_of(&check));
  } else {
    print_data(report, arguments.output);
  }
  return is_true(find(report, "ok")) ? kSuccess : kFailure;
}

}  // namespace kedge
