#include "algorithms/mscclpp/memory_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "algorithms/mscclpp/scratch_reuse.hpp"
#include "algorithms/verifier/contributors.hpp"
#include "algorithms/verifier/structure.hpp"

namespace collsim::mscclpp {
namespace {

class SymbolicMemory {
 public:
  SymbolicMemory(const Document& plan, const Kernels& kernels, const Ordering& order)
      : plan_(plan),
        kernels_(kernels),
        order_(order),
        calls_(order),
        contributors_(kernels.shape.ranks),
        cells_per_block_(std::int64_t{kernels.chunks_per_block} * kernels.cells_per_chunk),
        cells_(kernels.shape.ranks) {
    for (const Rank rank : cells_.ids()) {
      for (std::int64_t cell = 0; cell < kernels.shape.input_blocks(rank) * cells_per_block_;
           ++cell)
        at(kernels.user_cell(rank, Buffer::input, cell)).value = {
            cell, verifier::Contributors::only(rank)};
    }
  }

  void check() {
    for (const InstructionId id : order_.sequence) {
      if (kernels_.instructions[id].moves_data()) perform(id);
    }
    for (const Rank rank : cells_.ids()) check_output(rank);
    for (const Rank rank : cells_.ids())
      check_scratch_reuse(plan_, kernels_, calls_, scratch_uses(rank));
  }

 private:
  /// The sum of one cell of the input over a set of ranks.
  struct Value {
    std::int64_t cell = -1;  ///< -1 if undefined
    verifier::SetId from{};
  };
  struct Cell {
    Value value;
    Access first_writer;
    Access writer;
    boost::container::small_vector<Access, 1> readers;  ///< since the last write
  };

  std::vector<Cell>& cells_of(Rank rank, Space space) {
    return cells_[rank].at(static_cast<std::size_t>(space));
  }
  Cell& at(Place place) {
    std::vector<Cell>& cells = cells_of(place.rank, place.space);
    if (place.first >= std::ssize(cells)) cells.resize(place.first + 1);
    return cells[place.first];
  }
  std::string name(Access access) const { return kernels_.describe(access.instruction); }

  void require_order(Access earlier, Access later, Place place) const {
    if (!earlier.event.valid() || order_.graph.precedes(earlier.event, later.event)) return;
    verifier::fail(Fault::race, "{} races with {} on {}: one writes it, and nothing orders them{}",
                   name(later), name(earlier), kernels_.describe(place),
                   kernels_.flush_hint(earlier.instruction));
  }

  /// Before and after a rank's kernel, its input and output belong to the caller.
  void require_running(Access access, Place place) const {
    if (place.space != Space::input && place.space != Space::output) return;
    if (!calls_.follows_start(access.event, place.rank))
      verifier::fail(Fault::race, "{} may use {} before that rank has begun the call", name(access),
                     kernels_.describe(place));
    if (!calls_.precedes_end(access.event, place.rank))
      verifier::fail(Fault::race, "{} may use {} after that rank has ended the call{}",
                     name(access), kernels_.describe(place),
                     kernels_.flush_hint(access.instruction));
  }

  Value read(Place place, Access access) {
    require_running(access, place);
    Cell& cell = at(place);
    if (cell.value.cell < 0)
      verifier::fail(Fault::undefined_read, "{} reads {}, which nothing must have written by then",
                     name(access), kernels_.describe(place));
    require_order(cell.writer, access, place);
    cell.readers.push_back(access);
    return cell.value;
  }

  void write(Place place, Value value, Access access) {
    if (place.space == Space::input && !plan_.in_place)
      verifier::fail(Fault::wrong_result, "{} overwrites {}, though the plan is not in place",
                     name(access), kernels_.describe(place));
    require_running(access, place);
    Cell& cell = at(place);
    require_order(cell.writer, access, place);
    for (const Access& reader : cell.readers) require_order(reader, access, place);
    cell = {value, cell.writer.event.valid() ? cell.first_writer : access, access, {}};
  }

  Value sum(Value a, Value b, Access access) {
    if (!is_reducing(plan_.collective))
      verifier::fail(Fault::wrong_result, "{} adds values, which {} never does", name(access),
                     to_string(plan_.collective));
    if (a.cell != b.cell)
      verifier::fail(Fault::wrong_result, "{} adds input chunk {} to input chunk {}", name(access),
                     chunk_of(a.cell), chunk_of(b.cell));
    const verifier::SetId both = contributors_.disjoint_union(a.from, b.from);
    if (!both.valid())
      verifier::fail(Fault::doubled, "{} counts the contribution of rank {} to chunk {} twice",
                     name(access), contributors_.first_shared(a.from, b.from).value,
                     chunk_of(a.cell));
    return {a.cell, both};
  }

  std::int64_t chunk_of(std::int64_t cell) const { return cell / kernels_.cells_per_chunk; }

  /// The threads of a block work on different elements at once, and in no order.
  void require_no_shifted_overlap(InstructionId id) const {
    const Instruction& one = kernels_.instructions[id];
    for (const Place& to : one.destinations) {
      const auto overlaps = [&](const Place& other) {
        return other.rank == to.rank && other.space == to.space && other.first != to.first &&
               std::abs(other.first - to.first) < one.count;
      };
      if (std::ranges::any_of(one.sources, overlaps) ||
          std::ranges::any_of(one.destinations, overlaps))
        verifier::fail(Fault::race, "{} has buffers that overlap in part", kernels_.describe(id));
    }
  }

  void perform(InstructionId id) {
    const Instruction& one = kernels_.instructions[id];
    if (one.count > 1) require_no_shifted_overlap(id);
    const bool event_for_each_cell = one.touches_packets();
    for (std::int64_t cell = 0; cell < one.count; ++cell) {
      const Access access{id, EventId(order_.events[id].value + (event_for_each_cell ? cell : 0))};
      Value value;
      for (const Place& from : one.sources) {
        const Value more = read({from.rank, from.space, from.first + cell}, access);
        value = value.cell < 0 ? more : sum(value, more, access);
      }
      for (const Place& to : one.destinations)
        write({to.rank, to.space, to.first + cell}, one.wipes() ? Value() : value, access);
    }
  }

  /// Says what is wrong with `value`. An invalid `source` means that every rank must contribute.
  std::optional<std::string> flaw_of(Value value, std::int64_t wanted, Rank source) const {
    if (value.cell < 0) return "is never written";
    if (value.cell != wanted)
      return fmt::format("holds input chunk {}, not {}", chunk_of(value.cell), chunk_of(wanted));
    if (source.valid()) {
      if (value.from == verifier::Contributors::only(source)) return std::nullopt;
      return fmt::format("holds the data of rank {}, not of rank {}", value.from.value,
                         source.value);
    }
    const std::optional<Rank> lost = contributors_.first_missing(value.from);
    if (!lost) return std::nullopt;
    return fmt::format("lacks the contribution of rank {}", lost->value);
  }

  void check_output(Rank rank) {
    const Shape& shape = kernels_.shape;
    const BlockList output = shape.output(rank);
    for (std::int64_t index = 0; index < output.count * cells_per_block_; ++index) {
      const int block = output.at(static_cast<int>(index / cells_per_block_));
      const Rank source = shape.source(block);
      const int held_at = shape.input(std::max(source, Rank(0))).index_of(block).value_or(0);
      const Cell& cell = at(kernels_.user_cell(rank, Buffer::output, index));
      const std::optional<std::string> flaw =
          flaw_of(cell.value, (held_at * cells_per_block_) + (index % cells_per_block_), source);
      if (!flaw) continue;
      verifier::fail(
          Fault::wrong_result, "{} {}{}", kernels_.describe({rank, Space::output, index}), *flaw,
          cell.writer.event.valid() ? "; it was last written by " + name(cell.writer) : "");
    }
  }

  std::vector<ScratchUse> scratch_uses(Rank rank) {
    std::vector<ScratchUse> uses;
    for (const Space space : {Space::scratch, Space::packets}) {
      for (std::int64_t index = 0; const Cell& cell : cells_of(rank, space)) {
        const Place place{rank, space, index++};
        if (!cell.writer.event.valid()) continue;
        uses.push_back({place, cell.first_writer, cell.writer,
                        cell.readers.empty() ? std::span(&cell.writer, 1)
                                             : std::span(cell.readers.data(), cell.readers.size()),
                        space == Space::scratch && cell.value.cell >= 0});
      }
    }
    return uses;
  }

  const Document& plan_;
  const Kernels& kernels_;
  const Ordering& order_;
  CallOrder calls_;
  verifier::Contributors contributors_;
  std::int64_t cells_per_block_;
  IdVector<Rank, std::array<std::vector<Cell>, 4>> cells_;
};

}  // namespace

void check_memory(const Document& plan, const Kernels& kernels, const Ordering& order) {
  SymbolicMemory(plan, kernels, order).check();
}

}  // namespace collsim::mscclpp
