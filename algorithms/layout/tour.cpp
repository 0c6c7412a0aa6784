#include "algorithms/layout/tour.hpp"

#include <algorithm>

namespace collsim {

// This is the one 3-opt move that reverses nothing, so it suits one-way costs.
double improve_tour(std::vector<Rank>& tour, const TourCosts& costs) {
  const auto size = static_cast<int>(tour.size());
  const auto cost = [&](int from, int to) { return costs[tour[from]][tour[to == size ? 0 : to]]; };
  for (bool improved = true; improved;) {
    improved = false;
    for (int a = 0; a < size; ++a) {
      for (int b = a + 1; b < size; ++b) {
        for (int c = b + 1; c < size; ++c) {
          const double before = cost(a, a + 1) + cost(b, b + 1) + cost(c, c + 1);
          const double after = cost(a, b + 1) + cost(c, a + 1) + cost(b, c + 1);
          if (after >= before * (1 - 1e-9)) continue;
          std::rotate(tour.begin() + a + 1, tour.begin() + b + 1, tour.begin() + c + 1);
          improved = true;
        }
      }
    }
  }
  double total = 0;
  for (int i = 0; i < size; ++i) total += cost(i, i + 1);
  return total;
}

}  // namespace collsim
