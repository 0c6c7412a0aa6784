// Tests the reduction kernels, and the patterns that check them.
#include <cstring>
#include <numeric>
#include <set>

#include "topologies/tests/support.hpp"
#include "validation/backends/factory.hpp"
#include "validation/memory/pattern.hpp"
#include "validation/memory/reduce_packs.hpp"
#include "validation/tests/cuda_fixture.hpp"

namespace collsim::real::test {
namespace {

template <class Value>
Value combined(ElementType type, ReduceOp op, Value a, Value b) {
  Value out{};
  reduce_on_host({type, op}, reinterpret_cast<std::byte*>(&out), reinterpret_cast<std::byte*>(&a),
                 reinterpret_cast<std::byte*>(&b), 1);
  return out;
}

TEST(HostKernels, RoundHalvesToNearestEvenAndWrapIntegers) {
  using enum ElementType;
  // 256 + 1 and 258 + 1 are ties in bfloat16, as 2048 + 1 and 2050 + 1 are in float16.
  EXPECT_EQ(combined<std::uint16_t>(bfloat16, ReduceOp::sum, 0x4380, 0x3F80), 0x4380);
  EXPECT_EQ(combined<std::uint16_t>(bfloat16, ReduceOp::sum, 0x4381, 0x3F80), 0x4382);
  EXPECT_EQ(combined<std::uint16_t>(float16, ReduceOp::sum, 0x6800, 0x3C00), 0x6800);
  EXPECT_EQ(combined<std::uint16_t>(float16, ReduceOp::sum, 0x6801, 0x3C00), 0x6802);
  EXPECT_EQ(combined<std::uint16_t>(float16, ReduceOp::min, 0xBC00, 0xC000), 0xC000);
  EXPECT_EQ(combined(int32, ReduceOp::sum, INT32_MAX, 1), INT32_MIN);
  EXPECT_EQ(combined<std::int64_t>(int64, ReduceOp::max, -1, 2), 2);
}

std::vector<std::byte> elements_of(const Pattern& pattern, ElementType type, std::uint64_t position,
                                   std::size_t count) {
  std::vector<std::byte> bytes(count * size_of(type));
  pattern.read(position, bytes);
  return bytes;
}

/// Reduces the inputs of `ranks` ranks on `device`, last rank first, and from an odd element on.
void expect_exact(Device& device, Reduction reduction, int ranks, std::size_t count) {
  const Pattern::Parameters parameters{reduction.type, reduction.op, ranks, count, 1};
  const std::size_t element = size_of(reduction.type);
  const Memory total = device.allocate((count + 1) * element);
  const Memory next = device.allocate_pinned(count * element);
  std::byte* out = total.get() + element;
  for (int rank = ranks - 1; rank >= 0; --rank) {
    Pattern::input(parameters, rank).read(0, {next.get(), count * element});
    if (rank == ranks - 1) {
      device.copy(0, out, next.get(), count * element);
    } else {
      device.reduce(0, reduction, out, next.get(), out, count);
    }
    device.wait(0, {});
  }
  device.copy(0, next.get(), out, count * element);
  device.wait(0, {});
  EXPECT_EQ(std::memcmp(next.get(),
                        elements_of(Pattern::reduced(parameters), reduction.type, 0, count).data(),
                        count * element),
            0)
      << to_string(reduction.type) << " " << to_string(reduction.op) << " on " << ranks;
}

void expect_exact_for_every_reduction(Device& device) {
  for (const ElementType type : all_element_types) {
    for (const ReduceOp op : all_reduce_ops) {
      expect_exact(device, {type, op}, 3, 70'001);
      expect_exact(device, {type, op}, 300, 101);  // more ranks than bfloat16 can count
    }
  }
}

TEST(Pattern, ReducesExactlyInAnyOrder) {
  expect_exact_for_every_reduction(*make_host_device());
}

TEST_F(Cuda, KernelsAreExactForEveryTypeAndOperation) {
  expect_exact_for_every_reduction(*make_device("cuda", 0));
}

TEST(Pattern, DiffersByRankSeedAndPositionBeyond32Bits) {
  const auto piece = [](int rank, std::uint64_t seed, std::uint64_t position) {
    const Pattern::Parameters parameters{ElementType::bfloat16, ReduceOp::sum, 9,
                                         std::uint64_t{1} << 40U, seed};
    return elements_of(Pattern::input(parameters, rank), parameters.type, position, 64);
  };
  std::set<std::vector<std::byte>> pieces{piece(1, 1, 0), piece(0, 2, 0), piece(0, 1, 0)};
  for (unsigned bit = 0; bit < 40; ++bit) pieces.insert(piece(0, 1, std::uint64_t{1} << bit));
  EXPECT_EQ(pieces.size(), 43);
}

TEST(GpuKernel, ItsThreadsTakeEachElementOnceAtAnyAlignment) {
  constexpr std::size_t threads = 3;
  for (std::size_t offsets = 0; offsets < 64; ++offsets) {
    for (const std::size_t count : {0, 1, 7, 8, 9, 77}) {
      alignas(pack_bytes) std::array<std::uint16_t, 96> out{};
      alignas(pack_bytes) std::array<std::uint16_t, 96> other{};
      std::iota(other.begin(), other.end(), 1);
      const std::size_t start = offsets % 8;
      for (std::size_t thread = 0; thread < threads; ++thread)
        reduce_packs(&out.at(start), &out.at(start), &other.at(offsets / 8), count,
                     std::plus<std::uint16_t>(), thread, threads);
      for (std::size_t i = 0; i < out.size(); ++i)
        ASSERT_EQ(out.at(i), i >= start && i < start + count ? i - start + (offsets / 8) + 1 : 0)
            << offsets << " " << count;
    }
  }
}

}  // namespace
}  // namespace collsim::real::test
