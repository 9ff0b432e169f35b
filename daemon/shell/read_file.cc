#include "daemon/shell/read_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

namespace kedge {

std::expected<std::string, std::string> read_file(const std::filesystem::path& file, std::size_t most_bytes) {
  const auto too_large = [&] {
    return std::unexpected(fmt::format("{}: is larger than {} MiB; split it", file.string(), most_bytes >> 20));
  };
  std::string text;
  std::error_code has_no_size;
  if (const auto size = std::filesystem::file_size(file, has_no_size); !has_no_size) {
    if (size > most_bytes) return too_large();
    text.reserve(size);
  }
  std::ifstream in(file, std::ios::binary);
  for (std::array<char, 65536> piece{}; in;) {
    in.read(piece.data(), piece.size());
    // Before the text grows, which would double it.
    if (text.size() + in.gcount() > most_bytes) return too_large();
    text.append(piece.data(), in.gcount());
  }
  if (!in.is_open() || in.bad()) return std::unexpected(fmt::format("{}: {}", file.string(), std::strerror(errno)));
  return text;
}

bool is_blank_file(const std::filesystem::path& file) {
  using std::string_view_literals::operator""sv;
  // White space, the dashes between documents, and what byte order marks and UTF-16 add.
  constexpr auto kFiller = " \t\r\n-\xEF\xBB\xBF\xFE\xFF\0"sv;
  const auto text = read_file(file);
  return text && text->find_first_not_of(kFiller) == std::string::npos;
}

}  // namespace kedge
