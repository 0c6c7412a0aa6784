// Whole numbers in users' JSON.
#pragma once

#include <optional>
#include <string>

#include "base/io/json.hpp"

namespace collsim {

/// Throws an InputError unless `value` is a whole number in the range. A script's arithmetic may
/// turn 4 into 4.0, so that counts too.
int whole_number(const Json& value, int least, int most);

/// The same for the value at `key`, which must be there unless there is a `fallback`.
int number_at(const Json& object, const std::string& key, int least, int most,
              std::optional<int> fallback = {});

}  // namespace collsim
