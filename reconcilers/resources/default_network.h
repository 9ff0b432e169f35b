#pragma once

#include "reconcilers/core/family.h"

// The network that Compute Engine gives a new project, and that auto-create-network: "false" wants gone. To remove it
// is an obligation of the project's create.
namespace kedge::default_network {

// The key of the project under which `read` leaves what remains to do. No write may carry it.
inline constexpr std::string_view kRemains = "defaultNetwork";

void oblige_create(const Context& context, pb::Intent& create);

// Goes on with a look that has found the project.
void read(const Context& context, Look& look);

// As Family::oblige.
Intents removal(Context& context, const json::object& project);

}  // namespace kedge::default_network
