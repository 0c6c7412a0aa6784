#include <bit>
#include <type_traits>

#include "validation/memory/element.hpp"

// The loader picks the wider code where the processor has it, before a sanitizer could start.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define COLLSIM_EACH_PROCESSOR [[gnu::target_clones("arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define COLLSIM_EACH_PROCESSOR
#endif

namespace collsim::real {
namespace {

/// The upper half of a float.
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
void each(std::byte* out, const std::byte* a, const std::byte* b, std::size_t count,
          Combine combine) {
  auto* result = reinterpret_cast<Stored*>(out);
  const auto* left = reinterpret_cast<const Stored*>(a);
  const auto* right = reinterpret_cast<const Stored*>(b);
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i)
    result[i] =
        static_cast<Stored>(combine(static_cast<Wide>(left[i]), static_cast<Wide>(right[i])));
}

/// Sums and products are worked out as `Wrapping`, and comparisons as `Ordered`.
template <class Stored, class Ordered = Stored, class Wrapping = Ordered>
void reduce_as(ReduceOp op, std::byte* out, const std::byte* a, const std::byte* b,
               std::size_t count) {
  switch (op) {
    case ReduceOp::sum:
      return each<Stored, Wrapping>(out, a, b, count, [](auto x, auto y) { return x + y; });
    case ReduceOp::product:
      return each<Stored, Wrapping>(out, a, b, count, [](auto x, auto y) { return x * y; });
    case ReduceOp::min:
      return each<Stored, Ordered>(out, a, b, count, [](auto x, auto y) { return y < x ? y : x; });
    case ReduceOp::max:
      return each<Stored, Ordered>(out, a, b, count, [](auto x, auto y) { return x < y ? y : x; });
  }
}

COLLSIM_EACH_PROCESSOR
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
