#include "validation/memory/pattern.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/hashing.hpp"

namespace collsim::real {
namespace {

constexpr std::uint64_t segment_elements = 1021;
constexpr std::uint64_t max_table_elements = 32'749;

std::uint64_t scramble(std::uint64_t bits) {
  return mix(0, bits - 1);
}

/// Returns the limit up to which a float type holds every integer exactly. Empty for integer types.
std::optional<std::int64_t> exact_limit(ElementType type) {
  switch (type) {
    case ElementType::float32:
      return std::int64_t{1} << 24;
    case ElementType::float64:
      return std::int64_t{1} << 53;
    case ElementType::float16:
      return 2048;
    case ElementType::bfloat16:
      return 256;
    default:
      return std::nullopt;
  }
}

std::int64_t value_of(const Pattern::Parameters& parameters, int rank, std::uint64_t index) {
  const std::uint64_t bits =
      scramble((parameters.seed << 56U) + (static_cast<std::uint64_t>(rank + 1) << 24U) + index);
  const std::optional<std::int64_t> limit = exact_limit(parameters.type);
  if (!limit) {
    // Odd factors keep a wrapping product from becoming zero.
    const std::uint64_t whole = parameters.op == ReduceOp::product ? bits | 1U : bits;
    return parameters.type == ElementType::int32 ? static_cast<std::int32_t>(whole)
                                                 : static_cast<std::int64_t>(whole);
  }
  const auto nonzero_up_to = [&](std::int64_t most) {
    const auto size = static_cast<std::int64_t>((bits >> 1U) % most) + 1;
    return (bits & 1U) == 0 ? size : -size;
  };
  const auto rotation = [&] {
    return static_cast<std::int64_t>((rank + index) % parameters.ranks);
  };
  if (parameters.op == ReduceOp::product)
    return nonzero_up_to(rotation() < 5 ? 3 : 1);  // 3^5 < 256
  if (parameters.op != ReduceOp::sum) return nonzero_up_to(*limit);
  if (parameters.ranks <= *limit) return nonzero_up_to(*limit / parameters.ranks);
  return rotation() < *limit ? nonzero_up_to(1) : 0;
}

std::int64_t combine(ReduceOp op, std::int64_t x, std::int64_t y) {
  const auto left = static_cast<std::uint64_t>(x);
  const auto right = static_cast<std::uint64_t>(y);
  if (op == ReduceOp::sum) return static_cast<std::int64_t>(left + right);
  if (op == ReduceOp::product) return static_cast<std::int64_t>(left * right);
  return op == ReduceOp::min ? std::min(x, y) : std::max(x, y);
}

/// Returns `value` as a `type`, in the low bits. The type holds it exactly, so nothing is rounded.
std::uint64_t encode(ElementType type, std::int64_t value) {
  const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  switch (type) {
    case ElementType::float32:
      return single;
    case ElementType::float64:
      return std::bit_cast<std::uint64_t>(static_cast<double>(value));
    case ElementType::bfloat16:
      return single >> 16U;
    case ElementType::float16:  // the exponent's bias is 15, not 127
      return value == 0 ? 0
                        : ((single >> 16U) & 0x8000U) | (((single << 1U) >> 14U) - (112U << 10U));
    default:
      return static_cast<std::uint64_t>(value);
  }
}

std::vector<std::int64_t> table_of(const Pattern::Parameters& parameters, int rank) {
  std::vector<std::int64_t> values(
      std::clamp<std::uint64_t>(parameters.length, 1, max_table_elements));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = value_of(parameters, rank, i);
  return values;
}

}  // namespace

Pattern Pattern::input(const Parameters& parameters, int rank) {
  return {parameters, table_of(parameters, rank)};
}

Pattern Pattern::reduced(const Parameters& parameters) {
  const ReduceOp op = parameters.op.value_or(ReduceOp::sum);
  std::vector<std::int64_t> values = table_of(parameters, 0);
  for (int rank = 1; rank < parameters.ranks; ++rank) {
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = combine(op, values[i], value_of(parameters, rank, i));
  }
  return {parameters, values};
}

Pattern::Pattern(const Parameters& parameters, const std::vector<std::int64_t>& values)
    : element_bytes_(size_of(parameters.type)),
      seed_(parameters.seed),
      table_(values.size() * element_bytes_) {
  static_assert(std::endian::native == std::endian::little);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t bits = encode(parameters.type, values[i]);
    std::memcpy(&table_[i * element_bytes_], &bits, element_bytes_);
  }
}

void Pattern::read(std::uint64_t position, std::span<std::byte> out) const {
  const std::uint64_t elements = table_.size() / element_bytes_;
  while (!out.empty()) {
    const std::uint64_t within = position % segment_elements;
    const std::uint64_t start =
        elements < max_table_elements
            ? position % elements
            : ((scramble((seed_ << 56U) + (position / segment_elements)) >> 1U) + within) %
                  elements;
    const std::uint64_t count =
        std::min({segment_elements - within, elements - start, out.size() / element_bytes_});
    std::memcpy(out.data(), &table_[start * element_bytes_], count * element_bytes_);
    out = out.subspan(count * element_bytes_);
    position += count;
  }
}

}  // namespace collsim::real
