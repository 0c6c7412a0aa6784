#pragma once

#include <algorithm>
#include <vector>

namespace collsim {

/// The middle value, or the mean of the two in the middle. There must be at least one.
template <class Value>
Value median_of(std::vector<Value> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace collsim
