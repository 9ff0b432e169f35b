#include "daemon/api/kubernetes/watcher.h"

#include <fmt/format.h>

namespace kedge::kubernetes {

std::string watch_line(std::string_view type, std::string_view object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

std::string bookmark_line(const Form& form, std::uint64_t version, bool ends_initial_events) {
  json::object metadata = {{"resourceVersion", std::to_string(version)}};
  if (!form.table_version.empty()) return watch_line("BOOKMARK", to_text(form.list({}, std::move(metadata))));
  if (ends_initial_events) metadata["annotations"].emplace_object()["k8s.io/initial-events-end"] = "true";
  const json::object mark = {
      {"apiVersion", form.resource.api_version()}, {"kind", form.resource.kind}, {"metadata", std::move(metadata)}};
  return watch_line("BOOKMARK", to_text(mark));
}

std::string expired_line(std::uint64_t version) {
  const auto message = fmt::format("kedge does not have the changes since resource version {}; list again", version);
  return watch_line("ERROR", to_text(failure_status(410, "Expired", message)));
}

}  // namespace kedge::kubernetes
