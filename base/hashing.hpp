// Hash functions that give the same result on every machine, which std::hash does not promise.
#pragma once

#include <cstdint>
#include <string_view>

namespace collsim {

/// Folds `value` into `hash`, with the finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  std::uint64_t bits = (hash * 0x9e3779b97f4a7c15U) + value + 1;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

constexpr std::uint64_t mix(std::uint64_t hash, std::string_view text) {
  for (const char letter : text) hash = mix(hash, static_cast<unsigned char>(letter));
  return mix(hash, text.size());
}

}  // namespace collsim
