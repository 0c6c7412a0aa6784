// The communicators that a job is likely to make on a fabric.
#pragma once

#include "sim/nccl/layout.hpp"

namespace collsim {

/// The layout of each, with fewer nodes first, but for the one that has the shape of `known`. Each
/// has a number of the fabric's nodes, and the same number of GPUs on each of them.
std::vector<Layout> other_communicators(const Fabric& fabric, const Layout& known);

}  // namespace collsim
