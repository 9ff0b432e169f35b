#include "reconcilers/schema/typed/builtin.h"

#include "reconcilers/schema/typed/message_crd.h"

namespace kedge {

std::vector<Crd> typed_crds() {
  // The definitions are our own, and a test reads them all.
  const auto set = Descriptors::read(typed_descriptors(), "proto/crd").value();
  std::vector<Crd> crds;
  for (const auto* message : set.messages()) {
    if (set.option(message->options(), kResourceOption).is_null()) continue;
    crds.push_back(crd_of_message(set, *message).value().crd);
  }
  return crds;
}

}  // namespace kedge
