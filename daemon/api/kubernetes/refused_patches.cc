#include "daemon/api/kubernetes/refused_patches.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/api/kubernetes/commit.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/text.h"

namespace kedge::kubernetes {
namespace {

std::string mark_of_run(const ApiRequest& request, const Key& key) {
  return digest(fmt::format("{} {}", key.text(), header(request.headers, "Kubectl-Session")));
}

}  // namespace

void RefusedPatches::note(const ApiRequest& request, const Key& key) {
  if (request.method != "PATCH" || kubectl_command(request) != "apply") return;
  marks_.push_back(mark_of_run(request, key));
  if (marks_.size() > limits::kRefusedPatches) marks_.pop_front();
}

bool RefusedPatches::precede(const ApiRequest& request, const Key& key) const {
  return kubectl_command(request) == "apply" && std::ranges::count(marks_, mark_of_run(request, key)) > 0;
}

}  // namespace kedge::kubernetes
