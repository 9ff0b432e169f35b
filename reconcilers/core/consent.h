#pragma once

#include <optional>

#include "reconcilers/core/pass.h"

// Why a write is made, and whether a person has to allow it first.
namespace kedge {

// What it takes for the cloud to count as the same as it is now.
pb::Settled settling_of(const Pass& pass);

// Another version may work out other digests of the same manifest and resource, which would pass for a change. So after
// an upgrade they are worked out again, from the reads that the object had settled on.
void carry_over_settled(Pass& pass);

// A difference is drift if the manifest that last held would have to make it up too.
void give_causes(const Pass& pass, const Ownership& ownership, Diff& diff);

std::optional<Obstacle> awaited_consent(const Pass& pass, const Diff& diff);

// The status of an object whose write waits for `kedge resume`.
Obstacle held_by_upgrade();

// For a resource that is absent.
std::optional<Obstacle> awaited_consent_to_create(const Pass& pass);

}  // namespace kedge
