#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A place in a manifest, as users read and write it:
//   spec.retryPolicy.minimumBackoff    metadata.labels["app.name"]    spec.cluster[clusterId=a].zone    items[0]
namespace kedge {

std::string child_path(std::string_view path, std::string_view key);
std::string index_path(std::string_view path, std::size_t index);
std::string item_path(std::string_view path, std::string_view key, std::string_view value);

// Whether `path` is `outer` or lies within it.
bool covers(std::string_view outer, std::string_view path);

struct PathStep {
  std::string key;
  std::optional<std::string> item;  // In a keyed list: the item whose `key` has this value.
};
using Path = std::vector<PathStep>;

// Reads paths that commas or line ends separate.
std::optional<std::vector<Path>> parse_paths(std::string_view text);
std::string to_text(const Path& path);

}  // namespace kedge
