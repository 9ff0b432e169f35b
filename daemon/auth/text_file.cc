#include "daemon/auth/text_file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <string_view>
#include <system_error>

#include "daemon/net/ascii.h"

namespace kedge::auth {
namespace {

constexpr std::size_t kMaxFileBytes = std::size_t{1} << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

std::unexpected<std::string> unreadable() {
  return std::unexpected("cannot be read: " + std::generic_category().message(errno));
}

}  // namespace

std::expected<std::string, std::string> read_text_file(const std::string& path) {
  const std::unique_ptr<std::FILE, FileCloser> file(std::fopen(path.c_str(), "rbe"));
  if (!file) return unreadable();
  std::string text;
  std::array<char, 4096> piece;
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(piece.data(), 1, piece.size(), file.get());
    if (std::ferror(file.get()) != 0) return unreadable();
    text.append(piece.data(), count);
    if (text.size() > kMaxFileBytes) return std::unexpected("is over 1 MiB, too large for a credential");
  }

  // Windows PowerShell writes UTF-16 when output is redirected to a file.
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return std::unexpected("is UTF-16; save it as UTF-8");
  }
  if (text.starts_with("\x30\x82")) return std::unexpected("looks like a P12 key; create a JSON key instead");
  if (text.contains('\0')) return std::unexpected("is not UTF-8 text");
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (ascii::trimmed(text).empty()) return std::unexpected("is empty");
  return text;
}

}  // namespace kedge::auth
