#pragma once

#include <filesystem>
#include <string>

namespace kedge {

// What the files under .git say of the checkout that a folder is in. Nothing is run, and no configuration is read.
struct Checkout {
  std::string revision;  // empty outside a checkout, and before the first commit
  std::string busy;      // "FILE: what it means", while git has not finished the work tree
};

Checkout checkout_of(const std::filesystem::path& folder);

}  // namespace kedge
