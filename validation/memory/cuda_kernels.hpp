// The entry to the CUDA kernels. nvcc reads this header and element.hpp, so both keep to C++17.
#pragma once

#include <cuda_runtime_api.h>

#include "validation/memory/element.hpp"

namespace collsim::real {

/// Queues reduce_on_host's work on the GPU. The pointers need only be aligned to an element.
cudaError_t launch_reduce(cudaStream_t stream, Reduction reduction, std::byte* out,
                          const std::byte* a, const std::byte* b, std::size_t count);

}  // namespace collsim::real
