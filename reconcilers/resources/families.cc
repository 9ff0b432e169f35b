#include "reconcilers/resources/families.h"

namespace kedge {

const Family* resources_family(std::string_view code) {
  if (code == "notification-channel") return &notification_channel_family();
  if (code == "org-policy") return &org_policy_family();
  if (code == "project") return &project_family();
  if (code == "service") return &service_family();
  if (code == "service-identity") return &service_identity_family();
  return code == "tag-binding" ? &tag_binding_family() : nullptr;
}

}  // namespace kedge
