// Maps a schedule's chunks to ranges of elements, for a given size and number of slices.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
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

  /// Where blocks differ in size: the offset of each block of each rank's buffers, and their ends.
  using BlockStarts = IdVector<Rank, std::array<std::vector<std::uint64_t>, 3>>;
  std::shared_ptr<const BlockStarts> uneven{};

  double last_slice = 1;  ///< its size over that of each other slice

  /// Returns the offset of `slice` within a block of weight 1, in elements.
  std::uint64_t slice_start(int slice) const;
  /// Returns the offset of a block within a rank's buffer or, after the last block, its length.
  std::uint64_t block_start(Rank rank, Buffer buffer, int index) const {
    return uneven ? (*uneven)[rank].at(static_cast<std::size_t>(buffer))[index]
                  : block_elements * index;
  }
  /// Returns the number of elements that a rank's `chunks` have in `slice`.
  std::uint64_t elements(Rank rank, const Chunks& chunks, int slice) const;
  /// Returns the memory that they occupy, in order and without empty extents.
  std::vector<Extent> extents(Rank rank, const Chunks& chunks, int slice) const;
  /// Returns the number of elements to allocate for the first `chunks` chunks of a buffer.
  std::uint64_t buffer_elements(Rank rank, Buffer buffer, int chunks) const;
};

/// Returns the binding for a block of weight 1 of this size. Pads the block if the schedule needs
/// equal chunks.
Binding bind_sizes(const Schedule& schedule, std::uint64_t block_elements, int slices);

}  // namespace collsim
