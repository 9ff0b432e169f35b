#include "daemon/cli/flags/command_line.h"

namespace kedge {

void declare_serve_command(CommandLine& line) {
  auto& serve =
      line.command("serve", "Run the daemon", run_serve, R"(  kedge serve --data-dir ./data --project my-project
  kedge serve --data-dir ./data --project demo --endpoint http://127.0.0.1:8085   # on kedge-sandbox
  kedge serve --data-dir ./data --manifests ./estate --prune)");
  serve.add_option("--data-dir", line.arguments.data_dir, "Where the journal is kept")->required()->type_name("DIR");
  line.socket(serve, "Where to listen (default $KEDGE_SOCKET, else DIR/kedge.sock)");
  line.setting(serve, "--metrics-listen", "metricsListen", "HOST:PORT",
               "For /metrics, /healthz and /readyz, or off (default 127.0.0.1:9464)");
  line.setting(serve, "--listen", "listen", "HOST:PORT", "Serve the API over TLS too, for `kedge kubeconfig`");
  line.setting(serve, "--mode", "mode", "MODE",
               "enforce (the default), adopt (create nothing) or observe (write nothing)");
  line.setting(serve, "--manifests", "manifests", "DIR", "Keep the objects as this folder has them");
  serve.add_flag_callback(
      "--skip-unsupported", [&line] { line.arguments.settings["skipUnsupported"] = "true"; },
      "Leave out the manifests of that folder that need a kind which kedge lacks");
  serve.add_flag_callback(
      "--prune", [&line] { line.arguments.settings["prune"] = "true"; },
      "Delete the objects whose manifests leave that folder");
  line.setting(serve, "--prune-share", "pruneShare", "PERCENT",
               "How much of that folder may be deleted in a day without `kedge prune` (default 30%)");
  line.cloud(serve);
  serve.add_flag("--check", line.arguments.verify, "Only check the config, and start nothing");
}

}  // namespace kedge
