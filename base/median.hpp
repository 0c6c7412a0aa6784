// The median of a list of numbers or durations.
#pragma once

#include <algorithm>
#include <vector>

namespace collsim {

/// Returns the middle value, or the mean of the two middle values. `values` must not be empty.
template <class Value>
Value median_of(std::vector<Value> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace collsim
