#include <fmt/format.h>

#include "daemon/api/names.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/output.h"
#include "daemon/engine/audit.h"
#include "daemon/engine/export.h"
#include "daemon/engine/replay.h"
#include "daemon/engine/stored.h"
#include "reconcilers/schema/text.h"

namespace kedge {

int run_journal_verify(const Arguments& arguments) {
  const auto journal = Journal::open_read_only(arguments.data_dir);
  if (!journal) return fail(journal.error());
  const auto found = audit(**journal);
  if (!arguments.output.empty()) {
    json::object result = {{"verified", found.fault.empty()},
                           {"chained", found.is_chained},
                           {"firstSeq", found.first_seq},
                           {"lastSeq", found.last_seq},
                           {"hash", to_hex(found.link)}};
    if (!found.fault.empty()) result["failure"] = found.fault;
    print_data(result, arguments.output);
  } else if (found.fault.empty()) {
    print_line(fmt::format("Verified events {} to {}. The last one's hash is {}.", found.first_seq, found.last_seq,
                           to_hex(found.link)),
               Colour::kGreen);
  } else {
    print_line(fmt::format("The journal is damaged: {}.", found.fault), Colour::kRed);
  }
  if (!found.is_chained)
    print_progress("The journal is of format 1, which stores no hashes: only its order and its bodies were checked.");
  return found.fault.empty() ? kSuccess : kFailure;
}

int run_journal_export(const Arguments& arguments) {
  const auto journal = Journal::open_read_only(arguments.data_dir);
  if (!journal) return fail(journal.error());
  const StoredTables stored(**journal);
  const auto catalog = catalog_of(State(&stored).started());
  std::set<std::string> subjects;
  const auto& words = arguments.objects;
  // KIND NAME..., or KIND/[NS/]NAME...
  const bool shares_kind = !words.empty() && !words.front().contains('/');
  if (shares_kind && words.size() == 1) {
    fail("give KIND and NAME, or KIND/NAME");
    return kMisuse;
  }
  for (std::size_t i = shares_kind ? 1 : 0; i < words.size(); ++i) {
    const auto parts = split(shares_kind ? words.front() + "/" + words[i] : words[i], '/');
    const auto key = key_from(catalog, parts.front(), parts.size() == 3 ? parts[1] : arguments.space, parts.back());
    if (!key) return fail(key.error());
    subjects.insert(key->text());
  }
  const auto print = [](const std::string& line) { fmt::print("{}\n", line); };
  const auto written = write_export(stored, std::bind_front(&Journal::events, journal->get()), subjects, print);
  return written ? kSuccess : fail(written.error());
}

}  // namespace kedge
