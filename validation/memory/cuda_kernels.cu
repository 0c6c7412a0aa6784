// The reduction kernel, for each element type and operation.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <array>

#include "validation/memory/cuda_kernels.hpp"
#include "validation/memory/reduce_packs.hpp"

namespace collsim::real {
namespace {

/// Sums and products are computed in the type `Wrapping`, and comparisons in the type `Ordered`.
template <class Stored, class Ordered, class Wrapping, ReduceOp Op>
struct Combine {
  __device__ Stored operator()(Stored x, Stored y) const {
    if constexpr (Op == ReduceOp::sum) {
      return static_cast<Stored>(static_cast<Wrapping>(x) + static_cast<Wrapping>(y));
    } else if constexpr (Op == ReduceOp::product) {
      return static_cast<Stored>(static_cast<Wrapping>(x) * static_cast<Wrapping>(y));
    } else if constexpr (Op == ReduceOp::min) {
      return static_cast<Ordered>(y) < static_cast<Ordered>(x) ? y : x;
    } else {
      return static_cast<Ordered>(x) < static_cast<Ordered>(y) ? y : x;
    }
  }
};

template <class Stored, class Combiner>
__global__ void reduce_kernel(Stored* out, const Stored* a, const Stored* b, std::size_t count) {
  reduce_packs(out, a, b, count, Combiner{}, (std::size_t{blockIdx.x} * blockDim.x) + threadIdx.x,
               std::size_t{gridDim.x} * blockDim.x);
}

template <class Stored, class Ordered = Stored, class Wrapping = Ordered>
cudaError_t launch(cudaStream_t stream, ReduceOp op, std::byte* out, const std::byte* a,
                   const std::byte* b, std::size_t count) {
  constexpr std::size_t threads = 256;
  constexpr std::size_t max_blocks = 4096;
  const auto blocks =
      static_cast<unsigned>(std::min(max_blocks, (count / (threads * Pack<Stored>::size)) + 1));
  auto* kernel = reduce_kernel<Stored, Combine<Stored, Ordered, Wrapping, ReduceOp::sum>>;
  if (op == ReduceOp::product)
    kernel = reduce_kernel<Stored, Combine<Stored, Ordered, Wrapping, ReduceOp::product>>;
  if (op == ReduceOp::min)
    kernel = reduce_kernel<Stored, Combine<Stored, Ordered, Wrapping, ReduceOp::min>>;
  if (op == ReduceOp::max)
    kernel = reduce_kernel<Stored, Combine<Stored, Ordered, Wrapping, ReduceOp::max>>;
  auto* result = reinterpret_cast<Stored*>(out);
  const auto* left = reinterpret_cast<const Stored*>(a);
  const auto* right = reinterpret_cast<const Stored*>(b);
  std::array<void*, 4> arguments{&result, &left, &right, &count};
  // Unlike <<<>>>, this returns its own status, and is C++ that the tests can compile for the host.
  return cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments.data(), 0, stream);
}

}  // namespace

cudaError_t launch_reduce(cudaStream_t stream, Reduction reduction, std::byte* out,
                          const std::byte* a, const std::byte* b, std::size_t count) {
  const ReduceOp op = reduction.op;
  switch (reduction.type) {
    case ElementType::float32:
      return launch<float>(stream, op, out, a, b, count);
    case ElementType::float64:
      return launch<double>(stream, op, out, a, b, count);
    case ElementType::float16:
      return launch<__half, float>(stream, op, out, a, b, count);
    case ElementType::bfloat16:
      return launch<__nv_bfloat16, float>(stream, op, out, a, b, count);
    case ElementType::int32:
      return launch<std::int32_t, std::int32_t, std::uint32_t>(stream, op, out, a, b, count);
    case ElementType::int64:
      return launch<std::int64_t, std::int64_t, std::uint64_t>(stream, op, out, a, b, count);
  }
  return cudaErrorInvalidValue;
}

}  // namespace collsim::real
