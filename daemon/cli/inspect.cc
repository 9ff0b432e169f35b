#include <fmt/format.h>

#include "daemon/api/own_routes.h"
#include "daemon/cli/client.h"
#include "daemon/cli/output.h"
#include "daemon/shell/kinds_dir.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// A table has no room for who paused, and why.
void print_pauses_of(const json::array& objects, const json::object& in_force) {
  for (const auto& pause : array_of(find(in_force, "pauses"))) {
    const auto scope = key_of(pause);
    const auto is_held = [&](const json::value& item) {
      const auto& object = object_of(&item);
      return (scope.space.empty() || scope.space == text_at(object, "metadata.namespace")) &&
             (scope.kind.empty() ||
              (scope.kind == text_at(object, "kind") && scope.name == text_at(object, "metadata.name")));
    };
    if (std::ranges::any_of(objects, is_held)) print_progress(text_in(&pause, "summary"));
  }
}

}  // namespace

int run_get(const Arguments& arguments) {
  const auto space = arguments.all_namespaces  ? ""
                     : arguments.space.empty() ? std::string(kDefaultNamespace)
                                               : arguments.space;
  Client client(arguments);
  const auto answer = client.get("objects", {{"kind", arguments.kind},
                                             {"name", arguments.name},
                                             {"namespace", space},
                                             {"labelSelector", arguments.selector}});
  if (!answer) return fail(answer.error().message);
  if (arguments.output == "json" || arguments.output == "yaml") {
    print_data(*answer, arguments.output);
    return kSuccess;
  }
  json::array objects = array_of(find(*answer, "items"));
  if (!arguments.name.empty()) objects.push_back(*answer);
  if (objects.empty()) {
    print_progress(space.empty() ? "No objects."
                                 : fmt::format("No objects in the namespace {}; -A looks in all.", space));
  } else {
    print_objects(objects, arguments.all_namespaces, arguments.output == "wide");
    print_pauses_of(objects, client.get("pauses").value_or(json::object()));
  }
  return kSuccess;
}

int run_connection(const Arguments& arguments) {
  const auto answer = Client(arguments).get("connection", {{"name", arguments.name}, {"namespace", arguments.space}});
  if (!answer) return fail(answer.error().message);
  const auto* data = find(*answer, "data");
  if (arguments.key.empty()) {
    print_data(*data, arguments.output.empty() ? "yaml" : arguments.output);
  } else if (const auto* value = member(data, arguments.key)) {
    for (const auto& line : split(text_of(value), '\n')) print_line(line);
  } else {
    return fail("the connection secret has no key " + quote(arguments.key));
  }
  return kSuccess;
}

int run_kinds(const Arguments& arguments) {
  const auto folder = arguments.settings.find("kindsDir");
  const bool has_folder = folder != arguments.settings.end();
  const auto catalog = load_catalog(has_folder ? folder->second : "");
  if (!catalog) return fail(catalog.error());
  // A daemon that was named may have kinds of the user's own. Without one, the built-in ones are still of use.
  auto kinds = kinds_view(*catalog);
  const bool has_daemon = !arguments.socket.empty() || !arguments.kubeconfig.empty();
  if (has_daemon && !has_folder) kinds = Client(arguments).get("kinds").value_or(kinds);
  if (!arguments.output.empty()) {
    print_data(kinds, arguments.output);
    return kSuccess;
  }
  std::vector<std::vector<std::string>> rows = {{"KIND", "GROUP", "VERSIONS", "NATURE", "CHECKED-AGAINST"}};
  for (const auto& kind : array_of(find(kinds, "kinds"))) {
    const auto words_at = [&](std::string_view key) {
      std::vector<std::string> words;
      for (const auto& word : array_of(member(&kind, key))) words.push_back(text_of(&word));
      return words.empty() ? "-" : fmt::to_string(fmt::join(words, ","));
    };
    rows.push_back({text_in(&kind, "kind"), text_in(&kind, "group"), words_at("versions"), text_in(&kind, "nature"),
                    words_at("checkedAgainst")});
  }
  print_table(rows);
  return kSuccess;
}

}  // namespace kedge
