#include "daemon/cli/manual.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "daemon/cli/commands.h"
#include "daemon/cli/output.h"
#include "daemon/engine/version.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// One line of text, in which roff finds no request and changes no character.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  for (const char c : text) {
    switch (c) {
      case '\\':
        line += "\\e";
        break;
      case '-':
        line += "\\-";
        break;
      case '\'':
        line += "\\(aq";
        break;
      case '`':
        line += "\\(ga";
        break;
      case '~':
        line += "\\(ti";
        break;
      default:
        line += c == '\n' ? ' ' : c;
    }
  }
  return line;
}

std::string page_name(const CommandPage& command) {
  auto name = command.path;
  std::ranges::replace(name, ' ', '-');
  return name;
}

std::string synopsis(const CommandPage& command) {
  std::string words;
  for (const auto& option : command.options) {
    if (option.is_required) words += fmt::format("{} {} ", option.flags.front(), option.value);
  }
  words += command.commands.empty() ? "[OPTION...]" : "COMMAND ...";
  for (const auto& operand : command.operands)
    words += operand.is_required ? fmt::format(" {}", operand.value) : fmt::format(" [{}]", operand.value);
  return fmt::format(".SH SYNOPSIS\n\\fB{}\\fR\n{}\n", roff(command.path), roff(words));
}

std::string listing(const char* heading, const std::vector<CommandPage::Option>& options) {
  auto text = options.empty() ? std::string() : fmt::format(".SH {}\n", heading);
  for (const auto& option : options) {
    text += fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}\n", roff(fmt::to_string(fmt::join(option.flags, ", "))),
                        option.flags.empty() ? "" : " ", roff(option.value), roff(option.description));
  }
  return text;
}

// Examples are the lines that are indented.
std::string notes(const CommandPage& command) {
  std::string examples;
  std::string prose;
  for (const auto& line : split(command.notes, '\n')) {
    if (line.starts_with("  ")) {
      examples += roff(line.substr(2)) + "\n";
    } else if (!line.empty() && line != "Examples:") {
      prose += roff(line) + "\n";
    }
  }
  return (examples.empty() ? std::string() : fmt::format(".SH EXAMPLES\n.EX\n{}.EE\n", examples)) +
         (prose.empty() ? std::string() : fmt::format(".SH NOTES\n{}", prose));
}

std::string man_page(const CommandPage& command) {
  const auto name = page_name(command);
  auto text = fmt::format(".TH {} 1 \"\" \"kedge {}\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n", name,
                          this_version().version(), name, roff(command.description));
  text += synopsis(command);
  if (!command.commands.empty()) text += ".SH COMMANDS\n";
  for (const auto& below : command.commands)
    text += fmt::format(".TP\n\\fB{}\\fR(1)\n{}\n", roff(page_name(below)), roff(below.description));
  text += listing("ARGUMENTS", command.operands) + listing("OPTIONS", command.options) + notes(command);
  if (command.path != command.name) text += ".SH SEE ALSO\n.BR kedge (1)\n";
  return text;
}

}  // namespace

int run_manual(const CommandPage& root, const std::string& folder) {
  std::error_code reported_below;
  std::filesystem::create_directories(folder, reported_below);
  const auto file = std::filesystem::path(folder) / (page_name(root) + ".1");
  if (!(std::ofstream(file) << man_page(root) << std::flush))
    return fail(fmt::format("{}: {}", file.string(), std::strerror(errno)));
  for (const auto& below : root.commands) {
    if (run_manual(below, folder) != kSuccess) return kFailure;
  }
  return kSuccess;
}

}  // namespace kedge
