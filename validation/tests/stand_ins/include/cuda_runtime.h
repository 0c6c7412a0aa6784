// A stand-in for CUDA's language: a kernel is a host function, called once for each thread.
#pragma once

#include <cuda_runtime_api.h>

#include <tuple>
#include <type_traits>
#include <utility>

#include "validation/tests/stand_ins/gpu.hpp"

#define __global__
#define __device__

struct dim3 {
  explicit constexpr dim3(unsigned size = 1) noexcept : x(size) {}
  unsigned x;
};
inline dim3 gridDim;
inline dim3 blockDim;
inline dim3 blockIdx;
inline dim3 threadIdx;

namespace stand_in {

template <class Value>
void read_argument(Value& value, const void* argument) {
  value = *static_cast<const Value*>(argument);
  if constexpr (std::is_pointer_v<Value>) value = reinterpret_cast<Value>(resolve(value, 0));
}

}  // namespace stand_in

template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                             std::size_t /*shared_bytes*/, cudaStream_t stream) {
  if (grid.x == 0 || block.x == 0 || block.x > 1024) return cudaErrorInvalidConfiguration;
  std::tuple<Parameters...> values;
  std::apply([&](Parameters&... each) { (stand_in::read_argument(each, *arguments++), ...); },
             values);
  return stand_in::enqueue(stream, [=] {
    gridDim = grid;
    blockDim = block;
    // Backwards, since a kernel must not rely on the order of its threads.
    for (blockIdx = grid; blockIdx.x-- > 0;) {
      for (threadIdx = block; threadIdx.x-- > 0;) std::apply(kernel, values);
    }
    return true;
  });
}
