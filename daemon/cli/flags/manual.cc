#include "daemon/cli/manual.h"

#include "daemon/cli/flags/command_line.h"

namespace kedge {
namespace {

CommandPage::Option option_of(const CLI::Option& option) {
  CommandPage::Option page{.description = option.get_description(), .is_required = option.get_required()};
  for (const auto& name : option.get_snames()) page.flags.push_back(std::string("-").append(name));
  for (const auto& name : option.get_lnames()) page.flags.push_back(std::string("--").append(name));
  // CLI11 gives the type, and after a colon what its checks have to say: TEXT:{json,yaml}.
  const auto type = option.get_type_name();
  const auto open = type.find('{');
  if (page.flags.empty()) {
    page.value = option.get_name();
  } else if (open != std::string::npos) {
    page.value = CLI::detail::find_and_replace(type.substr(open + 1, type.find('}') - open - 1), ",", "|");
  } else if (option.get_expected_min() > 0) {
    page.value = type.substr(0, type.find(':'));
  }
  return page;
}

CommandPage page_of(const CLI::App& command, const std::string& path) {
  CommandPage page{.name = command.get_name(),
                   .path = path,
                   .description = command.get_description(),
                   .notes = command.get_footer()};
  for (const auto* option : command.get_options())
    (option->nonpositional() ? page.options : page.operands).push_back(option_of(*option));
  for (const auto* below : command.get_subcommands({})) {
    auto part = page_of(*below, path + " " + below->get_name());
    if (!part.name.empty()) {
      page.commands.push_back(std::move(part));
      continue;
    }
    // One with no name is a group of options, which has a --help of its own.
    for (auto& option : part.options) {
      if (option.flags.back() == "--help") continue;
      option.is_required = false;
      page.options.push_back(std::move(option));
    }
  }
  return page;
}

}  // namespace

void declare_manual_commands(CommandLine& line) {
  struct Flags {
    const CLI::App* root = nullptr;
    std::string shell;
    std::string out;
  };
  const auto flags = std::make_shared<Flags>();
  auto& completion = line.command(
      "completion", "Print the script that completes kedge's commands in a shell",
      [flags](const Arguments&) { return run_completion(page_of(*flags->root, "kedge"), flags->shell); },
      R"(  source <(kedge completion bash)
  kedge completion fish >~/.config/fish/completions/kedge.fish)");
  completion.add_option("SHELL", flags->shell, "bash, zsh or fish")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  flags->root = completion.get_parent();

  line.command(
          "manual", "Write a man page for each command",
          [flags](const Arguments&) { return run_manual(page_of(*flags->root, "kedge"), flags->out); },
          "  kedge manual --out ~/.local/share/man/man1")
      .add_option("--out", flags->out, "The folder to write them to")
      ->required()
      ->type_name("DIR");
}

}  // namespace kedge
