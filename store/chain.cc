#include "store/chain.h"

#include <sodium.h>

namespace kedge {

std::string next_link(std::string_view before, pb::Event event) {
  event.clear_chain();
  std::string bytes(before);
  event.AppendToString(&bytes);
  std::string link(crypto_generichash_BYTES_MIN, '\0');
  crypto_generichash(reinterpret_cast<unsigned char*>(link.data()), link.size(),
                     reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), nullptr, 0);
  return link;
}

}  // namespace kedge
