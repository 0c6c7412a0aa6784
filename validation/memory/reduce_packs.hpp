// One GPU thread's share of a reduction. It is plain C++, so that tests can run it with no GPU.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define COLLSIM_ON_GPU __device__
#else
#define COLLSIM_ON_GPU
#endif

namespace collsim::real {

inline constexpr std::size_t pack_bytes = 16;

/// The elements that one vector instruction loads or stores.
template <class Value>
struct alignas(pack_bytes) Pack {
  static constexpr std::size_t size = pack_bytes / sizeof(Value);
  Value values[size];  // NOLINT(modernize-avoid-c-arrays): std::array is not device code
};

template <class Value>
COLLSIM_ON_GPU Pack<Value> load_pack(const Value* from) {
  if (reinterpret_cast<std::uintptr_t>(from) % pack_bytes == 0)
    return *reinterpret_cast<const Pack<Value>*>(from);
  Pack<Value> pack;
  for (std::size_t i = 0; i < Pack<Value>::size; ++i) pack.values[i] = from[i];
  return pack;
}

/// Reduces the share of `thread`, out of `threads`. A chunk may start at any element, so the
/// elements before and after the aligned packs of `out` are reduced one at a time.
template <class Value, class Combine>
COLLSIM_ON_GPU void reduce_packs(Value* out, const Value* a, const Value* b, std::size_t count,
                                 Combine combine, std::size_t thread, std::size_t threads) {
  constexpr std::size_t width = Pack<Value>::size;
  const std::size_t to_boundary =
      (pack_bytes - (reinterpret_cast<std::uintptr_t>(out) % pack_bytes)) % pack_bytes /
      sizeof(Value);
  const std::size_t head = to_boundary < count ? to_boundary : count;
  const std::size_t tail = head + ((count - head) / width * width);
  for (std::size_t at = head + (thread * width); at < tail; at += threads * width) {
    Pack<Value> left = load_pack(a + at);
    const Pack<Value> right = load_pack(b + at);
    for (std::size_t i = 0; i < width; ++i)
      left.values[i] = combine(left.values[i], right.values[i]);
    *reinterpret_cast<Pack<Value>*>(out + at) = left;
  }
  for (std::size_t at = thread; at < head; at += threads) out[at] = combine(a[at], b[at]);
  for (std::size_t at = tail + thread; at < count; at += threads) out[at] = combine(a[at], b[at]);
}

}  // namespace collsim::real
