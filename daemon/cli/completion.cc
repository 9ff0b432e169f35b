// Each script follows the words down to a command, and then offers what that one's table has.
#include <fmt/format.h>

#include <functional>

#include "daemon/cli/commands.h"
#include "daemon/cli/manual.h"
#include "daemon/cli/output.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using Option = CommandPage::Option;

std::string for_each(const CommandPage& command, const std::function<std::string(const CommandPage&)>& write) {
  auto text = write(command);
  for (const auto& below : command.commands) text += for_each(below, write);
  return text;
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.contains(c)) result += '\\';
    result += c == '\n' ? ' ' : c;
  }
  return result;
}

// In double quotes, as bash and zsh read them.
std::string in_quotes(std::string_view text) { return fmt::format("\"{}\"", escaped(text, "\\\"$`")); }

bool takes_path(const Option& option) {
  return option.value == "PATH" || option.value == "FILE" || option.value == "DIR";
}

// With spaces between them; empty if its value is free.
std::string choices_of(const Option& option) {
  const bool has_choices = option.value.contains('|') || (!option.value.empty() && option.value == lower(option.value));
  return has_choices ? fmt::to_string(fmt::join(split(option.value, '|'), " ")) : "";
}

std::string paths_of(const CommandPage& root) {
  return for_each(root, [](const CommandPage& command) { return fmt::format(" \"{}\"", command.path); });
}

std::string bash(const CommandPage& root) {
  const auto cases = for_each(root, [](const CommandPage& command) {
    std::string text;
    std::vector<std::string> flags;
    std::vector<std::string> names;
    names.reserve(command.commands.size());
    for (const auto& below : command.commands) names.push_back(below.name);
    for (const auto& option : command.options) {
      for (const auto& flag : option.flags) {
        flags.push_back(flag);
        if (option.value.empty()) continue;
        text += fmt::format("    \"{}:{}\") {} ;;\n", command.path, flag,
                            takes_path(option) ? "compopt -o default 2>/dev/null"
                                               : fmt::format("offers={}", in_quotes(choices_of(option))));
      }
    }
    return text + fmt::format("    \"{}:\"*) [[ $current == -* ]] && offers=\"{}\" || offers=\"{}\" ;;\n", command.path,
                              fmt::join(flags, " "), fmt::join(names, " "));
  });
  return fmt::format(R"sh(_kedge() {{
  local at=kedge word known offers='' current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    for known in{}; do
      if [[ $known == "$at $word" ]]; then at=$known; break; fi
    done
  done
  case $at:$previous in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$current")
}}
complete -F _kedge kedge)sh",
                     paths_of(root), cases);
}

std::string zsh_action(const Option& option) {
  if (takes_path(option)) return option.value == "DIR" ? "_files -/" : "_files";
  const auto choices = choices_of(option);
  return choices.empty() ? " " : fmt::format("({})", choices);
}

std::string zsh(const CommandPage& root) {
  const auto cases = for_each(root, [](const CommandPage& command) {
    auto text = fmt::format("    \"{}\")\n      commands=(", command.path);
    for (const auto& below : command.commands)
      text += fmt::format("\n        {}", in_quotes(fmt::format("{}:{}", below.name, below.description)));
    text += ")\n      flags=(";
    for (const auto& option : command.options) {
      const auto value =
          option.value.empty() ? "" : fmt::format(":{}:{}", escaped(option.value, ":"), zsh_action(option));
      for (const auto& flag : option.flags) {
        text += fmt::format("\n        {}",
                            in_quotes(fmt::format("*{}[{}]{}", flag, escaped(option.description, "\\[]:"), value)));
      }
    }
    return text + ") ;;\n";
  });
  return fmt::format(R"sh(#compdef kedge
_kedge() {{
  local at=kedge
  local -a commands flags known=({} )
  while (( CURRENT > 2 && ${{known[(Ie)$at $words[2]]}} )); do
    at="$at $words[2]"
    shift words
    (( CURRENT-- ))
  done
  case $at in
{}  esac
  if (( $#commands )) && [[ $words[CURRENT] != -* ]]; then
    _describe command commands
  else
    _arguments $flags '*: : '
  fi
}}
if [[ $funcstack[1] == _kedge ]]; then _kedge "$@"; else compdef _kedge kedge; fi)sh",
                     paths_of(root), cases);
}

std::string fish(const CommandPage& root) {
  const auto lines = for_each(root, [](const CommandPage& command) {
    const auto line = [&](const std::string& what, const std::string& description) {
      return fmt::format("\ncomplete -c kedge -n '__kedge_is_at \"{}\"'{} -d '{}'", command.path, what,
                         escaped(description, "\\'"));
    };
    std::string text;
    for (const auto& below : command.commands) text += line(fmt::format(" -a {}", below.name), below.description);
    for (const auto& option : command.options) {
      std::string what;
      for (const auto& flag : option.flags)
        what += flag.starts_with("--") ? fmt::format(" -l {}", flag.substr(2)) : fmt::format(" -s {}", flag.substr(1));
      if (!option.value.empty()) what += takes_path(option) ? " -r -F" : fmt::format(" -x -a '{}'", choices_of(option));
      text += line(what, option.description);
    }
    return text;
  });
  return fmt::format(R"sh(function __kedge_is_at
    set -l at kedge
    for word in (commandline -opc)[2..]
        contains -- "$at $word"{}; and set at "$at $word"
    end
    test "$at" = "$argv[1]"
end
complete -c kedge -f{})sh",
                     paths_of(root), lines);
}

}  // namespace

int run_completion(const CommandPage& root, const std::string& shell) {
  const auto script = shell == "bash" ? bash(root) : shell == "zsh" ? zsh(root) : fish(root);
  for (const auto& line : split(script, '\n')) print_line(line);
  return kSuccess;
}

}  // namespace kedge
