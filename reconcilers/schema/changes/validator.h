#pragma once

#include <memory>

#include "reconcilers/schema/model/crd.h"

namespace kedge {

// Judges values as a Kubernetes API server does. An error is a reason to refuse, and a warning is something that
// could not be checked. No message repeats a value, since it may be a secret.
// It keeps the patterns and rules that it has compiled, so use one for many values.
class Validator {
 public:
  Validator();
  ~Validator();

  Problems check_value(json::value value, const Schema& schema);
  // By the schema of the version that the object names.
  Problems check_object(json::value object, const Crd& crd);

 private:
  struct Compiled;
  class Walk;
  std::unique_ptr<Compiled> compiled_;
};

}  // namespace kedge
