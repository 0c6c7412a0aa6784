// What the runtime's kernel does for a plan at one size: the thirty operations as seven actions on
// resolved addresses, with the loops unrolled.
#pragma once

#include <boost/container/small_vector.hpp>
#include <string>
#include <vector>

#include "algorithms/mscclpp/document.hpp"

namespace collsim::mscclpp {

/// Packets live in scratch, but at twice the offset, so they count as a space of their own.
enum class Space : std::uint8_t { input, output, scratch, packets };

/// The start of a run of cells. Chunks are cut into cells wherever any operation starts or ends.
struct Place {
  Rank rank;
  Space space = Space::input;
  std::int64_t first = 0;
  bool operator==(const Place&) const = default;
};
using Places = boost::container::small_vector<Place, 2>;

using CounterId = Id<struct CounterTag>;

/// What signals raise and waits lower: one direction of a channel, or a semaphore of one GPU.
struct Counter {
  ChannelType type = ChannelType::none;  ///< none for a semaphore
  Rank from;
  Rank to;
  int number = 0;  ///< among the channels from `from` to `to`, or among the GPU's semaphores
  int initial = 0;

  std::string describe() const;
};

enum class Action : std::uint8_t {
  sync_threads,  ///< the threads of a block wait for each other, as they do nowhere else
  barrier,       ///< and for those of other blocks
  signal,        ///< by one thread
  wait,          ///< by one thread
  flush,         ///< one thread waits until a port channel has delivered what it was given
  port_put,      ///< one thread hands a copy to a port channel, which does it later
  move,          ///< all threads write the sum of the sources, after waiting for any packets
};

struct Instruction {
  Action action = Action::sync_threads;
  Opcode code = Opcode::nop;
  int block = 0;   ///< among the blocks of all ranks
  int op = 0;      ///< its place in the block, counting the bodies of loops
  int turn = -1;   ///< of its loop; -1 outside loops
  int thread = 0;  ///< for a barrier, the barrier's id
  CounterId counter{};
  std::int64_t count = 0;  ///< cells; or the blocks that meet at a barrier
  Places sources{};
  Places destinations{};

  bool moves_data() const { return action == Action::move || action == Action::port_put; }
  bool uses_switch() const {
    return code == Opcode::switch_reduce || code == Opcode::switch_store ||
           code == Opcode::switch_store_packets;
  }
  bool touches_packets() const;
  /// True if it packs plain scratch over itself. The threads race, so only the flags are defined.
  /// Its destinations are then the two plain runs that the packets cover.
  bool wipes() const { return code == Opcode::copy_packets && destinations.size() == 2; }
};

using InstructionId = Id<struct InstructionTag>;

struct Kernels {
  struct Block {
    Rank rank;
    int id = 0;  ///< on its GPU
    InstructionId first;
    InstructionId end;
  };
  Shape shape;
  int chunks_per_block = 1;
  int cells_per_chunk = 1;
  std::vector<Block> blocks{};
  IdVector<InstructionId, Instruction> instructions{};
  IdVector<CounterId, Counter> counters{};

  Rank rank_of(const Instruction& instruction) const { return blocks[instruction.block].rank; }
  /// Returns where the runtime finds a cell of the input or output, which overlap in place.
  Place user_cell(Rank rank, Buffer buffer, std::int64_t cell) const;
  /// Returns text such as "rank 3, thread block 0, operation 7 (put)".
  std::string describe(InstructionId id) const;
  /// Returns text such as "rank 1's scratch[4]".
  std::string describe(Place cell) const;
  /// Returns what to add to the message of a race, if the instruction is a port channel's.
  std::string flush_hint(InstructionId id) const;
};

}  // namespace collsim::mscclpp
