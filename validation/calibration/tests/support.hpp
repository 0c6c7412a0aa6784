// Made-up logs and experiments for the tests of calibrate and triage.
#pragma once

#include "topologies/load_fabric.hpp"
#include "validation/calibration/experiment.hpp"

namespace collsim::test {

/// Returns the experiment of `log`, on all the GPUs of the preset.
inline Experiment experiment_on(const std::string& preset, const MeasurementLog& log) {
  const auto fabric = std::make_shared<const Fabric>(load_fabric(preset));
  Experiment experiment{preset, "log", fabric,
                        Group::everyone(static_cast<int>(fabric->gpus().size()))};
  add_logged_calls(experiment, log, {});
  return experiment;
}

/// Returns the log that a machine with these costs would write.
inline MeasurementLog predicted_log(const std::string& preset, NcclCosts costs,
                                    const std::vector<Collective>& collectives) {
  const Fabric fabric = load_fabric(preset);
  const NcclLayout layout = find_layout(Problem(fabric, Collective::allreduce));
  add_default_classes(costs, layout);
  MeasurementLog log;
  for (const Collective collective : collectives) {
    log.series.push_back({{.collectives = {to_string(collective)},
                           .min_ranks = layout.ranks,
                           .max_ranks = layout.ranks}});
    for (const Bytes size : parse_sizes("1KiB..4GiB"))
      log.series.back().points.push_back(
          {size, predict(layout, costs, {collective, size}, costs.choices).time});
  }
  return log;
}

}  // namespace collsim::test
