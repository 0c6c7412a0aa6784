#include "algorithms/size_limits.hpp"

#include <cmath>

#include "base/error.hpp"

namespace collsim {

void require_within_limit(int ranks, std::int64_t count, std::int64_t limit,
                          std::string_view what) {
  if (count <= limit) return;
  const double share = std::sqrt(static_cast<double>(limit) / static_cast<double>(count));
  throw InputError("it needs {} {}, above the limit of {}; use fewer ranks: --ranks 0-{} would fit",
                   count, what, limit, static_cast<int>((ranks - 1) * share) - 1);
}

}  // namespace collsim
