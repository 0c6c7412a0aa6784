// Interning: a hash table that gives each distinct key a small integer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

namespace collsim {

/// Numbers distinct keys from 0, in order of first appearance. With millions of keys, this
/// open-addressing table is several times faster and smaller than std::unordered_map, which
/// allocates for each key. `Hash` must have well-distributed low bits, as `mix` has.
template <class Key, class Hash, class Equal = std::equal_to<>>
class Numbering {
 public:
  explicit Numbering(Hash hash = {}, Equal equal = {}) : hash_(hash), equal_(equal) {}

  /// Returns the key's number. A new key gets the next unused number.
  int number(const Key& key) {
    if (keys_.size() * 2 >= slots_.size()) grow();
    const auto hash = static_cast<std::uint32_t>(hash_(key));
    for (std::size_t at = hash;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.number < 0) {
        slot = {hash, count()};
        keys_.push_back(key);
        return slot.number;
      }
      if (slot.hash == hash && equal_(keys_[slot.number], key)) return slot.number;
    }
  }

  int count() const { return static_cast<int>(keys_.size()); }
  const Key& key(int number) const { return keys_[number]; }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    int number = -1;
  };

  void grow() {
    std::vector<Slot> larger(std::max<std::size_t>(slots_.size() * 2, 16));
    const std::size_t mask = larger.size() - 1;
    for (const Slot& slot : slots_) {
      if (slot.number < 0) continue;
      std::size_t at = slot.hash;
      while (larger[at & mask].number >= 0) ++at;
      larger[at & mask] = slot;
    }
    slots_ = std::move(larger);
  }

  Hash hash_;
  Equal equal_;
  std::vector<Slot> slots_;
  std::vector<Key> keys_;
};

}  // namespace collsim
