// The JSON reports of calibrate, triage, predict and tune.
#pragma once

#include "validation/calibration/calibrate.hpp"
#include "validation/calibration/forecast.hpp"
#include "validation/calibration/tuner_table.hpp"
#include "validation/triage/triage.hpp"

namespace collsim {

/// The mean of |predicted / measured - 1|.
double mean_error(const Experiment& experiment, const Profile& profile);

std::string profile_file(const Calibration& calibration);
std::string calibrate_report(std::span<const Experiment> experiments,
                             const Calibration& calibration);
std::string triage_report(const Experiment& experiment, const Profile& profile,
                          std::span<const TriageSection> sections);
std::string predict_report(const std::string& fabric_name, const Problem& problem,
                           const Bound& bound, const Profile& profile, std::span<const Bytes> sizes,
                           std::span<const Prediction> predictions);
/// The same, with the bound that holds where NCCL has switches reduce.
std::string predict_report(const std::string& fabric_name, const Problem& problem,
                           const Profile& profile, const NcclForecast& forecast);
std::string tune_report(const std::string& fabric_name, const Problem& problem,
                        const Profile& profile, std::span<const TunerShape> shapes);

}  // namespace collsim
