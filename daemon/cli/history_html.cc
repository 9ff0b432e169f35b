#include <fmt/format.h>
#include <sodium.h>

#include "daemon/cli/history.h"
#include "daemon/cli/page/files.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// How a Content-Security-Policy names the one script or style that it allows.
std::string hash_source(std::string_view text) {
  const std::vector<unsigned char> bytes(text.begin(), text.end());
  std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
  crypto_hash_sha256(hash.data(), bytes.data(), bytes.size());
  return fmt::format("'sha256-{}'", to_base64(std::string(hash.begin(), hash.end())));
}

// JSON with no "<" cannot end its script element, nor open a comment in it.
std::string inert(const json::object& data) {
  std::string text;
  for (const char letter : printable(to_text(data))) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

}  // namespace

std::string history_html(const json::object& history) {
  return fmt::format(fmt::runtime(page::html()), fmt::arg("style", page::css()), fmt::arg("script", page::js()),
                     fmt::arg("style_hash", hash_source(page::css())), fmt::arg("script_hash", hash_source(page::js())),
                     fmt::arg("data", inert(history)));
}

}  // namespace kedge
