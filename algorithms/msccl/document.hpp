// An MSCCL XML file as plain data. See docs/runtimes.md.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/schedule.hpp"

namespace collsim::msccl {

/// A step's type. The letters stand for receive, reduce, copy and send; `re` is a local reduction.
enum class Type : std::uint8_t { s, r, rcs, rrs, rrc, rrcs, cpy, re, nop };

/// What a step of one Type does.
struct TypeInfo {
  std::string_view name;
  bool receives;
  bool reads;   ///< reads its src buffer
  bool stores;  ///< writes its dst buffer
  bool sends;
};

/// Indexed by Type.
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

/// The buffers' names in XML, indexed by Buffer.
inline constexpr std::array<std::string_view, 3> buffer_names{"i", "o", "s"};

/// The most `re` steps that a runtime can fuse into one reduction.
inline constexpr int max_fused_reductions = 16;
/// The runtimes copy an attribute's value into a buffer of this size, unchecked.
inline constexpr std::size_t max_attribute_bytes = 254;

/// A <step>. `source` and `target` have the same count.
struct Instruction {
  Type type = Type::nop;
  Run source{};
  Run target{};
  StepRef wait{LaneId(), -1};
  bool signals = false;  ///< hasdep
};

/// True if a runtime fuses the two steps into one reduction, which has the count of `next`.
inline bool fused_by_runtime(const Instruction& previous, const Instruction& next) {
  return previous.type == Type::re && next.type == Type::re && !previous.signals &&
         !next.wait.lane.valid() && previous.source.buffer == next.source.buffer &&
         previous.target.buffer == next.target.buffer && previous.target.first == next.target.first;
}

/// A <tb>: a thread block.
struct Block {
  Rank send{};
  Rank receive{};
  int channel = 0;
  std::vector<Instruction> steps{};
  // Hints about the connection that the block sends on. No runtime reads hints.
  Path path{};
  int weight = 1;
};

/// A <gpu>.
struct Gpu {
  std::array<int, 3> chunks{};  ///< the size of each buffer, indexed by Buffer
  IdVector<LaneId, Block> blocks{};
};

/// An <algo>: the whole file.
struct Document {
  std::string name;
  std::string protocol;
  std::string collective;  ///< as the file spells it
  int channels = 1;
  int chunks_per_loop = 1;
  bool in_place = false;
  // These three attributes are optional only in Microsoft's runtime.
  std::optional<bool> out_of_place{};
  std::optional<std::uint64_t> min_bytes{};
  std::optional<std::uint64_t> max_bytes{};
  IdVector<Rank, Gpu> gpus{};
  // Hints, as in a Block.
  Rank root{};
  std::string fabric{};  ///< the fingerprint of the fabric that the paths are for

  /// False if the file has an XML declaration, a tab or a single quote in its markup.
  bool plain_markup = true;

  bool runs_out_of_place() const { return !in_place || out_of_place.value_or(false); }
};

/// The peak use of each limited resource, over a document's ranks, blocks and steps.
struct Usage {
  int blocks = 0;        ///< of a rank
  int steps = 0;         ///< of a block
  int elements = 0;      ///< XML elements that a rank must hold to load the file
  int peers = 0;         ///< sending, or receiving, blocks of a rank on one channel
  int count = 0;         ///< chunks in a step
  int offset = 0;        ///< srcoff or dstoff
  int waited_block = 0;  ///< depid
};
Usage usage_of(const Document& document);

/// Returns "Simple", "LL" or "LL128". `text` may be in any case.
std::string parse_protocol(std::string_view text);

/// Throws an InputError with the line number if the text is ill-formed. Does not check that the
/// program is correct.
Document parse_xml(std::string_view text);
Document load_xml(const std::string& path);

/// Writes the document in the subset of XML that the runtimes' parsers accept.
std::string to_xml(const Document& document);
/// Escapes `text` for use as the value of an attribute.
std::string xml_escaped(std::string_view text);

}  // namespace collsim::msccl
