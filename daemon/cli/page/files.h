#pragma once

#include <string_view>

// The files of this folder, as the build embeds them.
namespace kedge::page {

std::string_view html();
std::string_view css();
std::string_view js();

}  // namespace kedge::page
