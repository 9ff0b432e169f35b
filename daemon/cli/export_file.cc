#include "daemon/cli/export_file.h"

#include "daemon/shell/read_file.h"
#include "reconcilers/schema/limits.h"

namespace kedge {

std::expected<std::unique_ptr<Export>, std::string> load_export(const std::string& file) {
  const auto text = read_file(file == "-" ? "/dev/stdin" : file, limits::kExportBytes);
  if (!text) return std::unexpected(text.error());
  auto loaded = read_export(*text);
  if (!loaded) return std::unexpected(file + ":" + loaded.error());
  return loaded;
}

}  // namespace kedge
