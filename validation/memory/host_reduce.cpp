// Vectorised reductions on the host, for each element type and operation.
#include <bit>
#include <type_traits>

#include "validation/memory/element.hpp"

// The loader picks the AVX2 clone where the processor has it. That happens before ThreadSanitizer
// has started, so such builds do without.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define COLLSIM_TARGET_CLONES [[gnu::target_clones("arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define COLLSIM_TARGET_CLONES
#endif

namespace collsim::real {
namespace {

/// A bfloat16 is the upper 16 bits of a float.
class Bfloat16 {
 public:
  explicit Bfloat16(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    bits_ = (bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U;  // to nearest, ties to even
  }
  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits_} << 16U); }

 private:
  std::uint16_t bits_;
};

template <class Stored, class Wide, class Combine>
void combine_elements(std::byte* out, const std::byte* a, const std::byte* b, std::size_t count,
                      Combine combine) {
  auto* result = reinterpret_cast<Stored*>(out);
  const auto* left = reinterpret_cast<const Stored*>(a);
  const auto* right = reinterpret_cast<const Stored*>(b);
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i)
    result[i] =
        static_cast<Stored>(combine(static_cast<Wide>(left[i]), static_cast<Wide>(right[i])));
}

/// Sums and products are computed in the type `Wrapping`, and comparisons in the type `Ordered`.
template <class Stored, class Ordered = Stored, class Wrapping = Ordered>
void reduce_as(ReduceOp op, std::byte* out, const std::byte* a, const std::byte* b,
               std::size_t count) {
  switch (op) {
    case ReduceOp::sum:
      return combine_elements<Stored, Wrapping>(out, a, b, count,
                                                [](auto x, auto y) { return x + y; });
    case ReduceOp::product:
      return combine_elements<Stored, Wrapping>(out, a, b, count,
                                                [](auto x, auto y) { return x * y; });
    case ReduceOp::min:
      return combine_elements<Stored, Ordered>(out, a, b, count,
                                               [](auto x, auto y) { return y < x ? y : x; });
    case ReduceOp::max:
      return combine_elements<Stored, Ordered>(out, a, b, count,
                                               [](auto x, auto y) { return x < y ? y : x; });
  }
}

COLLSIM_TARGET_CLONES
void reduce_any(Reduction reduction, std::byte* out, const std::byte* a, const std::byte* b,
                std::size_t count) {
  const ReduceOp op = reduction.op;
  switch (reduction.type) {
    case ElementType::float32:
      return reduce_as<float>(op, out, a, b, count);
    case ElementType::float64:
      return reduce_as<double>(op, out, a, b, count);
    case ElementType::float16:
      return reduce_as<_Float16, float>(op, out, a, b, count);
    case ElementType::bfloat16:
      return reduce_as<Bfloat16, float>(op, out, a, b, count);
    case ElementType::int32:
      return reduce_as<std::int32_t, std::int32_t, std::uint32_t>(op, out, a, b, count);
    case ElementType::int64:
      return reduce_as<std::int64_t, std::int64_t, std::uint64_t>(op, out, a, b, count);
  }
}

}  // namespace

void reduce_on_host(Reduction reduction, std::byte* out, const std::byte* a, const std::byte* b,
                    std::size_t count) {
  reduce_any(reduction, out, a, b, count);
}

}  // namespace collsim::real
