// The protocols under which the runtimes can run a file on its fabric.
#pragma once

#include <string>

#include "algorithms/msccl/document.hpp"
#include "algorithms/problem.hpp"
#include "base/error.hpp"

namespace collsim::msccl {

/// Thrown for a protocol under which a file would hang or give wrong values.
class UnsafeProtocol : public InputError {
 public:
  using InputError::InputError;
};

/// Returns `wanted` as a file spells it or, if that is empty, the first safe one of Simple, LL128
/// and LL. The document's blocks must have their paths.
std::string safe_protocol(const Document& document, const Problem& problem,
                          const std::string& wanted);

}  // namespace collsim::msccl
