#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "ops/sandbox/url.h"

namespace kedge::sandbox {

// Resource Manager's projects.get and projects.testIamPermissions. To these every project exists, and its number
// follows from its id. Version 1 of the get is the Project kind's, where that is served.
class Projects {
 public:
  static constexpr std::string_view kHost = "cloudresourcemanager.googleapis.com";

  // The id or number that a request asks about, if it is such a request. `url.host` may be empty.
  static std::optional<std::string> asked_for(std::string_view method, const Url& url);

  static std::string number_of(std::string_view id);

  Answer get(const std::string& id_or_number, const Url& url);

  static bool is_search(std::string_view method, const Url& url);
  static bool is_test_of_permissions(std::string_view method, const Url& url);
  // The caller has each permission but the `denied` ones. Both lists are separated by commas.
  static Answer test_permissions(std::string_view body, std::string_view denied, std::string_view untestable);

  // Lets a later call find this project by its number.
  void remember(std::string_view id);

 private:
  std::map<std::string, std::string, std::less<>> ids_;  // by number
};

}  // namespace kedge::sandbox
