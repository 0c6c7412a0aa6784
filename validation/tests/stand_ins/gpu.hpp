// What the stand-ins for CUDA and NCCL share. They are not a GPU, and their times mean nothing.
//
// These variables of the environment control them:
//   STAND_IN_GPUS        the number of GPUs; 8 by default
//   STAND_IN_FAULT       the name of a fault to inject; see the calls of has_fault
//   STAND_IN_FAULTY_GPU  the one GPU that has that fault; all by default
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <string_view>

namespace stand_in {

/// Returns true once its work is done. Until then it is called again, and holds up its stream.
using Task = std::function<bool()>;

/// Blocks while the stream's queue is full, as a launch does.
cudaError_t enqueue(cudaStream_t stream, Task task);

/// Returns where the GPU finds the bytes at `address`. If they are not all in one allocation of
/// device or pinned memory, the GPU gets an illegal address, and does no more work.
std::byte* resolve(const void* address, std::size_t bytes);

bool has_fault(std::string_view name);
int variable(const char* name, int otherwise);

}  // namespace stand_in
