#include "store/chain.h"

#include <sodium.h>

namespace kedge {
namespace {

std::string without_link(const pb::Event& event) {
  if (event.chain().empty()) return event.SerializeAsString();
  auto bare = event;
  bare.clear_chain();
  return bare.SerializeAsString();
}

std::string link_after(std::string_view before, std::string_view event) {
  const auto bytes = std::string(before).append(event);
  std::string link(crypto_generichash_BYTES_MIN, '\0');
  crypto_generichash(reinterpret_cast<unsigned char*>(link.data()), link.size(),
                     reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), nullptr, 0);
  return link;
}

}  // namespace

std::string next_link(std::string_view before, const pb::Event& event) {
  return link_after(before, without_link(event));
}

std::string chained(std::string bytes, std::string& link) {
  pb::Event only_link;
  only_link.set_chain(link = link_after(link, bytes));
  // Protobuf reads two messages in a row as one with the fields of both.
  only_link.AppendToString(&bytes);
  return bytes;
}

}  // namespace kedge
