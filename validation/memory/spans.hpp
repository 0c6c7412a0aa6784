// Scatter-gather lists.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace collsim::real {

/// The pieces of memory that hold a message, in order. None is empty.
using MemorySpans = std::vector<std::span<std::byte>>;

inline MemorySpans spans_of(std::byte* data, std::size_t bytes) {
  MemorySpans spans;
  if (bytes > 0) spans.emplace_back(data, bytes);
  return spans;
}

inline std::size_t total_bytes(const MemorySpans& spans) {
  std::size_t bytes = 0;
  for (const std::span<std::byte> span : spans) bytes += span.size();
  return bytes;
}

/// A position in a MemorySpans, which must outlive the cursor.
class SpanCursor {
 public:
  explicit SpanCursor(const MemorySpans& spans) : spans_(&spans) {}

  bool at_end() const { return index_ == spans_->size(); }
  /// Returns the memory from the cursor to the end of the current span.
  std::span<std::byte> piece() const { return (*spans_)[index_].subspan(offset_); }
  /// Moves the cursor on. `bytes` must not exceed the size of piece().
  void advance(std::size_t bytes) {
    offset_ += bytes;
    if (offset_ < (*spans_)[index_].size()) return;
    ++index_;
    offset_ = 0;
  }

 private:
  const MemorySpans* spans_;
  std::size_t index_ = 0;
  std::size_t offset_ = 0;
};

}  // namespace collsim::real
