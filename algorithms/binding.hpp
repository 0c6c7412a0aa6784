// Maps a schedule's chunks to ranges of elements, for a given size and number of slices.
#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/schedule.hpp"

namespace collsim {

/// Returns the start of part `index` when `total` elements are cut into `parts` parts whose sizes
/// differ by at most one. Parts may be empty. For `index == parts`, returns `total`.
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
/// slice is a complete collective on its own elements.
struct Binding {
  std::uint64_t block_elements = 0;
  int chunks_per_block = 1;
  int slices = 1;
  int grain = 1;  ///< the sizes of the block and of each slice are multiples of this

  /// Returns the offset of `slice` within a block, in elements.
  std::uint64_t slice_start(int slice) const;
  /// Returns the number of elements that `chunks` have in `slice`.
  std::uint64_t elements(const Chunks& chunks, int slice) const;
  /// Returns the memory that `chunks` occupy in `slice`, in order and without empty extents.
  std::vector<Extent> extents(const Chunks& chunks, int slice) const;
  /// Returns the number of elements to allocate for a buffer of `chunks` chunks.
  std::uint64_t buffer_elements(int chunks) const;
};

/// Returns the binding for a block size. Pads the block if the schedule needs equal chunks.
Binding bind_sizes(const Schedule& schedule, std::uint64_t block_elements, int slices);

}  // namespace collsim
