// What a runtime does with a file as the size of a call grows. The figures are those of
// microsoft/msccl at b23e9cd and Azure/msccl-executor-nccl at c6f6b36, with default buffers.
#pragma once

#include <optional>

#include "algorithms/msccl/document.hpp"
#include "base/units.hpp"

namespace collsim::msccl {

/// The most scratch that an export asks for, unless the user sets its range.
inline constexpr Bytes default_scratch_limit{std::uint64_t{4} << 30};

/// A connection's FIFO buffer under one protocol.
struct Fifo {
  int slots;
  Bytes slot_size;
};
Fifo fifo_of(const Document& document);

/// The greatest size that a runtime uses the file for. Empty if the file sets no limit.
std::optional<Bytes> max_size_of(const Document& document);

/// The scratch buffer of the GPU that needs most, for a call of `size`.
Bytes scratch_at(const Document& document, Bytes size);

/// The greatest size, up to `ceiling`, at which the scratch is within the default limit and the
/// runtime can count the slices.
Bytes safe_max_size(const Document& document, Bytes ceiling);

/// Throws a ScheduleFault if the document's maxBytes includes a size below 128 GiB that has more
/// slices than a runtime can count.
void require_countable_slices(const Document& document);

}  // namespace collsim::msccl
