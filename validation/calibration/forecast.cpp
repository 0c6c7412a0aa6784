#include "validation/calibration/forecast.hpp"

#include <algorithm>

#include "validation/triage/triage.hpp"

namespace collsim {

double NcclForecast::algbw_gigabytes(std::size_t index) const {
  const Seconds time = predictions[index].time;
  return time > Seconds{} ? static_cast<double>(sizes[index].count) / time.count() / 1e9 : 0;
}

bool NcclForecast::above_bound(std::size_t index) const {
  return predictions[index].time < time_at_bound(bound, sizes[index]);
}

NcclForecast forecast_nccl(const Problem& problem, const NcclLayout& layout, const Profile& profile,
                           const std::vector<Bytes>& sizes) {
  const NcclCosts costs = nccl_costs_for(profile, layout);
  NcclForecast forecast{compute_bound(problem), sizes};
  for (const Bytes size : sizes)
    forecast.predictions.push_back(
        predict(layout, costs, {problem.collective(), size}, costs.choices));
  if (std::ranges::any_of(forecast.predictions, &NcclMethod::uses_switch, &Prediction::method))
    forecast.switch_bound = bound_if_switches_reduce(problem, layout, forecast.bound);
  // The model sees only a summary of the graph, so on an irregular fabric it may beat the bound.
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    Prediction& prediction = forecast.predictions[i];
    const Bound& limit = prediction.method.uses_switch() && forecast.switch_bound
                             ? *forecast.switch_bound
                             : forecast.bound;
    prediction.time = std::max(prediction.time, time_at_bound(limit, sizes[i]));
  }
  return forecast;
}

}  // namespace collsim
