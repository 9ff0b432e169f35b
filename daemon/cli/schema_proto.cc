#include <fmt/format.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/output.h"
#include "daemon/shell/read_file.h"
#include "reconcilers/schema/typed/message_crd.h"

namespace kedge {

int run_schema_from_proto(const Arguments& arguments) {
  const auto& file = arguments.schema.descriptors;
  const auto bytes = read_file(file == "-" ? "/dev/stdin" : file);
  if (!bytes) return fail(bytes.error());
  const auto set = Descriptors::read(*bytes, file);
  if (!set) return fail(set.error());
  const auto message = set->message(arguments.schema.message);
  if (!message) return fail(fmt::format("{}: {}", file, message.error()));
  const auto made = crd_of_message(*set, **message);
  if (!made) return fail(fmt::format("{}: {}", file, made.error()));
  for (const auto& warning : made->warnings) print_progress("warning: " + warning);
  print_data(to_json(made->crd), arguments.output.empty() ? "yaml" : arguments.output);
  return kSuccess;
}

}  // namespace kedge
