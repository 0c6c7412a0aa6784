// The back ends and devices of this build, by name.
#pragma once

#include "validation/backends/backend.hpp"

namespace collsim::real {

/// Returns those of tcp, mpi, gloo, nccl, cpu and cuda that this build has.
std::vector<std::string> available_backends_and_devices();
/// If this build lacks the back end or device, throws an InputError that says how to get it.
void require_built_in(const std::string& name);

std::unique_ptr<Backend> make_backend(const std::string& name, const RankContext& context);
std::unique_ptr<Device> make_device(const std::string& name, int local_rank);

}  // namespace collsim::real
