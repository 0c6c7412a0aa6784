#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/schedule.hpp"

namespace collsim {

/// Where part `index` starts when `total` elements are cut into `parts` that differ by at most
/// one. Parts may be empty, and part `parts` starts at `total`.
inline std::uint64_t part_start(std::uint64_t total, int parts, int index) {
  return (total / parts * index) + (total % parts * index / parts);
}

/// Adjacent elements of one buffer.
struct Extent {
  Buffer buffer = Buffer::input;
  std::uint64_t offset = 0;
  std::uint64_t count = 0;
  bool operator==(const Extent&) const = default;
};

/// Gives chunks their sizes. A block is cut into slices, and each slice into chunks, so that each
/// slice is a whole collective on elements of its own.
struct Binding {
  std::uint64_t block_elements = 0;
  int chunks_per_block = 1;
  int slices = 1;
  int grain = 1;  ///< divides the block, and each slice of it

  std::uint64_t slice_start(int slice) const;
  std::uint64_t elements(const Chunks& chunks, int slice) const;
  /// The memory of `chunks`, in order, without empty extents.
  std::vector<Extent> extents(const Chunks& chunks, int slice) const;
  /// The elements to allocate for a buffer of `chunks` chunks.
  std::uint64_t buffer_elements(int chunks) const;
};

/// Pads the block where the schedule needs equal chunks.
Binding bind_sizes(const Schedule& schedule, std::uint64_t block_elements, int slices);

}  // namespace collsim
