// The runner's names for topologies/system/process.hpp.
#pragma once

#include "topologies/system/process.hpp"
#include "validation/team/descriptor.hpp"

namespace collsim::real {

using os::become;
using os::describe_ending;
using os::memory_file;
using os::path_of;
using os::Process;
using os::ProgramCall;
using os::ProgramResult;
using os::run_and_capture;

}  // namespace collsim::real
