#include "validation/prediction/validation.hpp"

#include <algorithm>
#include <cmath>

#include "base/median.hpp"

namespace collsim::real {

double Validation::median_error() const {
  std::vector<double> errors;
  errors.reserve(observations.size());
  for (const Observation& observation : observations)
    errors.push_back(std::abs(observation.error()));
  return median_of(std::move(errors));
}

const Observation& Validation::worst() const {
  return *std::ranges::max_element(observations, {}, [](const Observation& observation) {
    return std::abs(observation.error());
  });
}

std::vector<Ranking> rankings(const Validation& validation) {
  std::map<Bytes, std::vector<Observation>> by_size;
  for (const Observation& observation : validation.observations)
    by_size[observation.size].push_back(observation);
  std::vector<Ranking> result;
  for (const auto& [size, same_size] : by_size) {
    if (same_size.size() < 2) continue;
    Ranking ranking{size, std::ranges::min(same_size, {}, &Observation::measured).algorithm,
                    std::ranges::min(same_size, {}, &Observation::predicted).algorithm};
    for (const Observation& a : same_size) {
      for (const Observation& b : same_size) {
        if (a.predicted <= b.predicted && a.measured > b.measured &&
            a.measured / b.measured > a.predicted / b.predicted * (1 + tie_margin)) {
          ranking.swapped.emplace_back(a.algorithm, b.algorithm);
        }
      }
    }
    result.push_back(std::move(ranking));
  }
  return result;
}

}  // namespace collsim::real
