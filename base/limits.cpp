#include "base/limits.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace collsim::limits {

void Limit::refuse() const {
  constexpr int mebibyte = 1 << 20;
  const std::string amount =
      most % mebibyte == 0 ? fmt::format("{} ({}MiB)", of, most / mebibyte) : std::string(of);
  throw InputError("more than the limit of {} {}{}{}", most, amount, remedy.empty() ? "" : "; ",
                   remedy);
}

}  // namespace collsim::limits
