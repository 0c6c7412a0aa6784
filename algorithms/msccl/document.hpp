// An MSCCL XML file as plain data. See docs/msccl.md.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/schedule.hpp"

namespace collsim::msccl {

enum class Type : std::uint8_t { s, r, rcs, rrs, rrc, rrcs, cpy, re, nop };

struct TypeInfo {
  std::string_view name;
  bool receives;
  bool reads;   ///< its src
  bool stores;  ///< in its dst
  bool sends;
};

/// In the order of Type.
inline constexpr std::array<TypeInfo, 9> types{{{"s", false, true, false, true},
                                                {"r", true, false, true, false},
                                                {"rcs", true, false, true, true},
                                                {"rrs", true, true, false, true},
                                                {"rrc", true, true, true, false},
                                                {"rrcs", true, true, true, true},
                                                {"cpy", false, true, true, false},
                                                {"re", false, true, true, false},
                                                {"nop", false, false, false, false}}};
inline const TypeInfo& info(Type type) {
  return types.at(static_cast<std::size_t>(type));
}

/// In the order of Buffer.
inline constexpr std::array<std::string_view, 3> buffer_names{"i", "o", "s"};

/// The most `re` steps that a runtime can run as one.
inline constexpr int most_fused_reductions = 16;
/// The runtimes copy an attribute's value into a buffer of this size, unchecked.
inline constexpr std::size_t longest_value = 254;

/// A <step>. `source` and `target` have the same count.
struct Instruction {
  Type type = Type::nop;
  Run source{};
  Run target{};
  StepRef wait{LaneId(), -1};
  bool signals = false;  ///< hasdep
};

/// Whether a runtime joins the two into one reduction, all with the count of `next`.
inline bool runs_as_one(const Instruction& previous, const Instruction& next) {
  return previous.type == Type::re && next.type == Type::re && !previous.signals &&
         !next.wait.lane.valid() && previous.source.buffer == next.source.buffer &&
         previous.target.buffer == next.target.buffer && previous.target.first == next.target.first;
}

/// A <tb>.
struct Block {
  Rank send{};
  Rank receive{};
  int channel = 0;
  std::vector<Instruction> steps{};
  // Hints about the connection that it sends on. No runtime reads them.
  Path path{};
  int weight = 1;
};

struct Gpu {
  std::array<int, 3> chunks{};  ///< by Buffer
  IdVector<LaneId, Block> blocks{};
};

struct Document {
  std::string name;
  std::string protocol;
  std::string collective;  ///< as the file spells it
  int channels = 1;
  int chunks_per_loop = 1;
  bool in_place = false;
  // Only Microsoft's runtime does without these three.
  std::optional<bool> out_of_place{};
  std::optional<std::uint64_t> min_bytes{};
  std::optional<std::uint64_t> max_bytes{};
  IdVector<Rank, Gpu> gpus{};
  // Hints, as in a Block.
  Rank root{};
  std::string fabric{};  ///< the fingerprint of the fabric that the paths are for

  /// False if it has an XML declaration, a tab or a single quote in its markup.
  bool plain_markup = true;

  bool runs_out_of_place() const { return !in_place || out_of_place.value_or(false); }
};

/// The most that any one rank, block or step of a document uses.
struct Usage {
  int blocks = 0;
  int steps = 0;     ///< of a block
  int elements = 0;  ///< that a rank must hold to load the file
  int peers = 0;     ///< sending, or receiving, blocks of a rank on one channel
  int count = 0;
  int offset = 0;
  int waited_block = 0;
};
Usage usage_of(const Document& document);

/// "Simple", "LL" or "LL128", from any case.
std::string parse_protocol(std::string_view text);

/// An InputError that gives the line if the text is ill-formed. It may still be a wrong program.
Document parse_xml(std::string_view text);
Document load_xml(const std::string& path);

/// In the subset of XML that the runtimes' parsers take.
std::string to_xml(const Document& document);
std::string escaped(std::string_view text);

}  // namespace collsim::msccl
