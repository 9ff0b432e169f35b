#include "daemon/cli/question.h"

#include <unistd.h>

#include <iostream>

#include "reconcilers/schema/text.h"

namespace kedge {

bool user_confirms(std::string_view question) {
  if (isatty(STDIN_FILENO) == 0) return false;
  std::cerr << question << " Type yes: ";
  std::string reply;
  std::getline(std::cin, reply);
  return lower(trim(reply)) == "yes" || lower(trim(reply)) == "y";
}

}  // namespace kedge
