#include "base/io/json_numbers.hpp"

#include <cmath>

#include "base/io/json_reader.hpp"

namespace collsim {

int whole_number(const Json& value, int least, int most) {
  const double number = value.is_number() ? value.get<double>() : std::nan("");
  if (number != std::floor(number) || number < least || number > most)
    throw InputError("{} is not a whole number from {} to {}", json_text(value), least, most);
  return static_cast<int>(number);
}

int number_at(const Json& object, const std::string& key, int least, int most,
              std::optional<int> fallback) {
  if (fallback && !object.contains(key)) return *fallback;
  const Json& value = required(object, key);
  return at_place(key, [&] { return whole_number(value, least, most); });
}

}  // namespace collsim
