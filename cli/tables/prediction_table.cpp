#include "cli/tables/prediction_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cli/tables/table.hpp"
#include "cli/tables/time_range.hpp"

namespace collsim::cli {

std::string prediction_table(const Problem& problem, const NcclForecast& forecast) {
  std::vector<Row> rows{
      {"size", "time us", "range us", "algbw GB/s ", "busbw GB/s", "channels", "method"}};
  for (std::size_t i = 0; i < forecast.sizes.size(); ++i) {
    const Prediction& prediction = forecast.predictions[i];
    const double algbw = forecast.algbw_gigabytes(i);
    rows.push_back({to_string(forecast.sizes[i]),
                    (prediction.closed_form ? "=" : "") + rounded(microseconds(prediction.time)),
                    time_range(prediction.low, prediction.high),
                    rounded(algbw) + (forecast.above_bound(i) ? "!" : " "),
                    rounded(algbw * bus_factor(problem.collective(), problem.ranks())),
                    std::to_string(prediction.channels), to_string(prediction.method)});
  }
  using enum Align;
  std::string text = tabulate(rows, {right, right, right, right, right, right, left});
  text += "Four of five measurements should lie in the range.\n";
  if (std::ranges::any_of(forecast.predictions, &Prediction::closed_form))
    text += "= by a formula, as the schedule is slow to simulate; see --no-shortcuts\n";
  if (forecast.switch_bound && forecast.switch_bound->algbw) {
    text += fmt::format(
        "\nUnder nvls and collnet the switches reduce, which raises the bound to {:.6g} GB/s "
        "algbw.\n",
        forecast.switch_bound->algbw->gigabytes_per_second());
    if (std::ranges::any_of(std::views::iota(std::size_t{0}, forecast.sizes.size()),
                            [&](std::size_t i) { return forecast.above_bound(i); }))
      text += "! marks a rate above the bound for switches that do not.\n";
  }
  return text;
}

}  // namespace collsim::cli
