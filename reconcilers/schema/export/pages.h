#pragma once

#include <span>
#include <string>

#include "reconcilers/schema/export/explanation.h"

// The reference, in Markdown.
namespace kedge {

std::string reference_page(const Crd& crd, const Explanation& kind);
std::string reference_file(const Crd& crd);

// It links to each kind's `reference_file`.
std::string reference_index(std::span<const Crd> crds);

}  // namespace kedge
