// What Resource Manager and Service Usage do that neither a kind file nor its Rules can say.
#pragma once

#include <string>
#include <string_view>

#include "ops/sandbox/call.h"

namespace kedge::sandbox {

// The path with the id under which a tag binding is stored in place of its name. Any other path stays as it is.
std::string with_tag_binding_id(std::string_view path);

// A regional tag binding has its location only in the host.
void locate_tag_binding(Call& call, std::string_view host);

// Nothing but its finished operation tells of a service agent, so that one's response is complete.
void show_service_agent(Store& store, const Call& call, json::object& operation);

// projects.search. It finds a project that has been created, by the query "id:ID".
Answer search_projects(Store& store, const Url& url);

}  // namespace kedge::sandbox
