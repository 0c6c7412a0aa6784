// The runtimes that load MSCCL XML, and what each of them holds.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "algorithms/msccl/document.hpp"

namespace collsim::msccl {

// Limits that they all have.
inline constexpr int most_peers = 32;  ///< sending, or receiving, blocks of a rank on one channel
inline constexpr int most_count = 71;
inline constexpr int most_offset = 32'767;
inline constexpr int most_elements = 4095;
inline constexpr int most_ranks = 1024;
/// Microsoft's maxBytes for a file that gives none.
inline constexpr std::uint64_t default_max_bytes = std::uint64_t{1} << 27;

struct Runtime {
  std::string_view name;
  int steps;   ///< of a block
  int blocks;  ///< of a rank
  int channels;
  /// Microsoft's own, from which the others differ in their attributes.
  bool original;

  std::string spelling(Collective collective) const;
};

inline constexpr std::array<Runtime, 3> runtimes{
    {{"msccl", 256, 216, 32, true}, {"azure", 64, 1024, 32, false}, {"rccl", 64, 64, 128, false}}};

Runtime parse_runtime(std::string_view text);

struct Excess {
  std::string what;        ///< "needs 70 steps in a block, and the limit is 64"
  double ratio = 1;        ///< of the need to the limit
  bool of_blocks = false;  ///< true if the limit is that on a rank's thread blocks
};

/// Empty if `needed` is within `limit`.
std::optional<Excess> excess(std::int64_t needed, int limit, std::string_view what);
/// The same for a rank's thread blocks. `at_least` says that `needed` is only a lower bound.
std::optional<Excess> block_excess(std::int64_t needed, int limit, bool at_least = false);

/// The limit that the document passes by the most, if it passes any.
std::optional<Excess> worst_excess(const Document& document, const Runtime& runtime);

/// Why the runtime would not load the document: a limit, an attribute or its markup.
std::optional<std::string> refusal(const Document& document, const Runtime& runtime);

}  // namespace collsim::msccl
