#pragma once

#include <string>
#include <vector>

namespace kedge {

// A command as the parser knows it. Man pages and completions are made from this, so they say what --help says.
struct CommandPage {
  struct Option {
    std::vector<std::string> flags;  // none for an operand
    std::string value;               // "DIR", "json|yaml", or empty if it takes none
    std::string description;
    bool is_required = false;
  };

  std::string name;
  std::string path;  // "kedge schema crd"
  std::string description;
  std::string notes;
  std::vector<Option> options;
  std::vector<Option> operands;
  std::vector<CommandPage> commands;
};

// Each returns the exit status.
int run_manual(const CommandPage& root, const std::string& folder);
int run_completion(const CommandPage& root, const std::string& shell);

}  // namespace kedge
