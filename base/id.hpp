// Strongly typed indices, and vectors indexed by them.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <utility>
#include <vector>

namespace collsim {

/// An index that cannot be mixed up with an index of another kind. The default value is invalid.
template <class Tag>
struct Id {
  std::int32_t value = -1;

  constexpr Id() = default;
  constexpr explicit Id(std::integral auto index) : value(static_cast<std::int32_t>(index)) {}
  constexpr bool valid() const { return value >= 0; }
  auto operator<=>(const Id&) const = default;
};

/// A vector that only the right kind of Id can index.
template <class Key, class Value>
class IdVector : public std::vector<Value> {
  using Base = std::vector<Value>;

 public:
  using Base::Base;
  typename Base::reference operator[](Key key) { return Base::operator[](key.value); }
  typename Base::const_reference operator[](Key key) const { return Base::operator[](key.value); }

  /// Appends `value`, and returns its key.
  Key add(Value value) {
    Base::push_back(std::move(value));
    return Key(Base::size() - 1);
  }
  int count() const { return static_cast<int>(Base::size()); }

  struct Ids {
    struct Iterator {
      Key key;
      Key operator*() const { return key; }
      void operator++() { ++key.value; }
      bool operator==(const Iterator&) const = default;
    };
    int count;
    Iterator begin() const { return {Key(0)}; }
    Iterator end() const { return {Key(count)}; }
  };
  /// Returns every key, for a range-based loop.
  Ids ids() const { return {count()}; }
};

}  // namespace collsim
