#include "algorithms/mscclpp/instructions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "algorithms/mscclpp/structure.hpp"

namespace collsim::mscclpp {

std::string Counter::describe() const {
  if (type == ChannelType::none) return fmt::format("semaphore {} of rank {}", number, to.value);
  return fmt::format("{} channel {} from rank {} to rank {}", name_of(type), number, from.value,
                     to.value);
}

bool Instruction::touches_packets() const {
  return std::ranges::count(sources, Space::packets, &Place::space) +
             std::ranges::count(destinations, Space::packets, &Place::space) >
         0;
}

Place Kernels::user_cell(Rank rank, Buffer buffer, std::int64_t cell) const {
  if (!shape.in_place) return {rank, static_cast<Space>(buffer), cell};
  const auto [inputs, outputs] = most_blocks_held(shape);
  const Buffer larger =
      inputs > outputs || shape.collective == Collective::reduce ? Buffer::input : Buffer::output;
  if (buffer != larger && inputs != outputs)
    cell += std::int64_t{rank.value} * chunks_per_block * cells_per_chunk;
  return {rank, static_cast<Space>(larger), cell};
}

std::string Kernels::describe(InstructionId id) const {
  const Instruction& one = instructions[id];
  return fmt::format("rank {}, thread block {}, operation {} ({})", rank_of(one).value,
                     blocks[one.block].id, one.op, name_of(one.code));
}

std::string Kernels::describe(Place cell) const {
  constexpr std::array names{"input", "output", "scratch", "packets in scratch"};
  return fmt::format("rank {}'s {}[{}]", cell.rank.value,
                     names.at(static_cast<std::size_t>(cell.space)), cell.first / cells_per_chunk);
}

std::string Kernels::flush_hint(InstructionId id) const {
  return instructions[id].action == Action::port_put
             ? "; a port channel works later, and a flush needs a dst_buff entry for each channel"
             : "";
}

}  // namespace collsim::mscclpp
