#pragma once

#include <string>

namespace kedge {

// Why a request has no response.
struct CallFailure {
  enum class Kind {
    kNotSent,  // No byte of the request left, and another try may work.
    kRefused,  // Not sent either, and it takes a person: a bad certificate, URL or credential.
    kLost,     // The peer may have acted on it.
  };
  Kind kind = Kind::kLost;
  std::string message;
};

}  // namespace kedge
