#include "algorithms/msccl/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "algorithms/msccl/runtime.hpp"
#include "algorithms/verifier.hpp"

namespace collsim::msccl {
namespace {

int scratch_chunks(const Document& document) {
  int most = 0;
  for (const Gpu& gpu : document.gpus) most = std::max(most, gpu.chunks[2]);
  return most;
}

bool has_waits(const Gpu& gpu) {
  return std::ranges::any_of(gpu.blocks, [](const Block& block) {
    return std::ranges::any_of(block.steps, &Instruction::signals);
  });
}

// A block that waits for a slice past MSCCL_MAX_ITER never sees its signal.
constexpr std::uint64_t max_counted_slices = 65'536;

/// The greatest size whose slices a runtime can count.
Bytes countable_size(const Document& document) {
  if (std::ranges::none_of(document.gpus, has_waits)) return {UINT64_MAX};
  return {max_counted_slices * fifo_of(document).slot_size.count * document.chunks_per_loop};
}

}  // namespace

Fifo fifo_of(const Document& document) {
  const std::string protocol = parse_protocol(document.protocol);
  if (protocol == "LL") return {8, {32 << 10}};
  if (protocol == "LL128") return {8, {576'000}};
  return {2, {2 << 20}};
}

std::optional<Bytes> max_size_of(const Document& document) {
  // Azure's runtime and RCCL take 0 for no limit.
  if (document.max_bytes == 0U) return std::nullopt;
  // Microsoft's runtime excludes maxBytes itself, so files for that runtime add one byte.
  const std::uint64_t limit = document.max_bytes.value_or(default_max_bytes);
  return Bytes{limit > 1 ? limit - (limit % 2) : limit};
}

Bytes scratch_at(const Document& document, Bytes size) {
  const Int128 bytes = Int128{size.count} * scratch_chunks(document) / document.chunks_per_loop;
  return {static_cast<std::uint64_t>(std::min<Int128>(bytes, UINT64_MAX))};
}

Bytes safe_max_size(const Document& document, Bytes ceiling) {
  const auto chunks = static_cast<std::uint64_t>(document.chunks_per_loop);
  std::uint64_t size = ceiling.count;
  if (const int scratch = scratch_chunks(document); scratch > 0) {
    // Microsoft's runtime allocates for maxBytes, which is one more than the greatest size.
    constexpr std::uint64_t mebibyte = 1 << 20;
    const std::uint64_t most = (default_scratch_limit.count * chunks / scratch) - 1;
    size = std::min(size, most < mebibyte ? most : most - (most % mebibyte));
  }
  return std::min(Bytes{size}, countable_size(document));
}

void require_countable_slices(const Document& document) {
  constexpr Bytes largest_buffer{std::uint64_t{128} << 30};
  const Bytes most = countable_size(document);
  if (most >= std::min(largest_buffer, max_size_of(document).value_or(Bytes{}))) return;
  throw ScheduleFault(
      Fault::deadlock,
      fmt::format(
          "it hangs above {}, as a runtime counts only {} slices of a chunk; lower its maxBytes",
          to_string(most), max_counted_slices));
}

}  // namespace collsim::msccl
