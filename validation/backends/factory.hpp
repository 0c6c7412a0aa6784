// The back ends and devices of this build, by name.
#pragma once

#include "validation/backends/backend.hpp"

namespace collsim::real {

/// Of tcp, mpi, gloo, nccl, cpu and cuda, those that this build has.
std::vector<std::string> built_in();
/// An InputError that says how to get a back end or a device that this build lacks.
void require_built_in(const std::string& name);

std::unique_ptr<Backend> make_backend(const std::string& name, const Member& member);
std::unique_ptr<Device> make_device(const std::string& name, int local_rank);

}  // namespace collsim::real
