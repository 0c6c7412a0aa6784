// The types of a buffer's elements, and the operations that reduce them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace collsim::real {

enum class ElementType : std::uint8_t { float32, float64, float16, bfloat16, int32, int64 };
enum class ReduceOp : std::uint8_t { sum, product, min, max };

inline constexpr std::array all_element_types{ElementType::float32, ElementType::float64,
                                              ElementType::float16, ElementType::bfloat16,
                                              ElementType::int32,   ElementType::int64};
inline constexpr std::array all_reduce_ops{ReduceOp::sum, ReduceOp::product, ReduceOp::min,
                                           ReduceOp::max};

struct Reduction {
  ElementType type = ElementType::float32;
  ReduceOp op = ReduceOp::sum;
};

std::size_t size_of(ElementType type);
std::string to_string(ElementType type);
std::string to_string(ReduceOp op);
/// Both parsers also take the names that nccl-tests uses: float, double, half and prod.
ElementType parse_element_type(std::string_view text);
ReduceOp parse_reduce_op(std::string_view text);

/// out[i] = a[i] op b[i], on the host. `out` may be `a` or `b`. Integers wrap round.
void reduce_on_host(Reduction reduction, std::byte* out, const std::byte* a, const std::byte* b,
                    std::size_t count);

}  // namespace collsim::real
