#include "daemon/net/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <limits>
#include <memory>

namespace kedge::net {

std::expected<std::string, std::string> gunzip(std::string_view compressed, std::size_t max_bytes) {
  constexpr int kGzipWindowBits = MAX_WBITS + 16;
  z_stream stream{};
  if (compressed.size() > std::numeric_limits<uInt>::max() || inflateInit2(&stream, kGzipWindowBits) != Z_OK) {
    return std::unexpected("is too large to decompress");
  }
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(compressed.data());
  stream.avail_in = static_cast<uInt>(compressed.size());

  std::string plain;
  std::array<char, std::size_t{32} << 10> piece;
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    const int outcome = inflate(&stream, Z_NO_FLUSH);
    if (outcome != Z_OK && outcome != Z_STREAM_END) return std::unexpected("is not valid gzip");
    const std::size_t count = piece.size() - stream.avail_out;
    if (count > max_bytes - plain.size()) {
      return std::unexpected("is over " + std::to_string(max_bytes) + " bytes once decompressed");
    }
    plain.append(piece.data(), count);
    if (outcome == Z_STREAM_END) {
      if (stream.avail_in == 0) return plain;
      inflateReset(&stream);  // The format allows one member after another.
    }
  }
}

}  // namespace kedge::net
