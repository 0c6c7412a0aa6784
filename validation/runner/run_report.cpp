#include "validation/runner/run_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "algorithms/traffic/matrix.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "validation/runner/buffers.hpp"

namespace collsim::real {
namespace {

using report::figure;

Json inputs_of(const std::string& fabric_name, int world_size, const Job& job) {
  const JobSettings& settings = job.settings;
  Json inputs{{"fabric", fabric_name},
              {"collective", to_string(job.shape.collective)},
              {"world_size", world_size},
              {"group", Json::array()},
              {"relay", job.group.outsiders_relay()},
              {"root", job.shape.root.value},
              {"backend", settings.backend},
              {"device", settings.device},
              {"type", to_string(settings.reduction.type)},
              {"op", to_string(settings.reduction.op)},
              {"timeout", collsim::to_string(settings.timeout)}};
  for (const GlobalRank rank : job.group.members()) inputs["group"].push_back(rank.value);
  if (job.shape.matrix) inputs["matrix"] = job.shape.matrix->name();
  const auto add_once = [](Json& list, const Json& value) {
    for (const Json& item : list) {
      if (item == value) return;
    }
    list.push_back(value);
  };
  for (const Point& point : job.points) {
    add_once(inputs["sizes_bytes"], point.size.count);
    add_once(inputs["algorithms"], point.routine->algorithm);
  }
  return inputs;
}

Json spread_of(const Measurement& measurement) {
  const std::vector<Seconds>& samples = measurement.samples;
  const auto count = static_cast<double>(samples.size());
  const Seconds mean = std::accumulate(samples.begin(), samples.end(), Seconds{}) / count;
  double squares = 0;
  for (const Seconds sample : samples) squares += std::pow(microseconds(sample - mean), 2);
  return {{"min_us", figure(microseconds(samples.front()))},
          {"max_us", figure(microseconds(samples.back()))},
          {"mean_us", figure(microseconds(mean))},
          {"stddev_us",
           figure(count > 1 ? std::optional(std::sqrt(squares / (count - 1))) : std::nullopt)},
          {"iterations", measurement.iterations},
          {"batch", measurement.batch}};
}

Json result_of(const Job& job, const Point& point, const Measurement& measurement) {
  const Routine& routine = *point.routine;
  const double algbw =
      static_cast<double>(point.size.count) / std::max(measurement.median().count(), 1e-12) / 1e9;
  Json result{{"algorithm", routine.algorithm},
              {"size_bytes", point.size.count},
              {"time_us", figure(microseconds(measurement.median()))},
              {"wrong", measurement.wrong},
              {"algbw_GBps", figure(algbw)},
              {"busbw_GBps", figure(algbw * bus_factor(job.shape.collective, job.shape.ranks))},
              {"count", point.binding.block_elements}};
  if (measurement.wrong > 0) result["first_wrong"] = measurement.first_wrong;
  result.update(spread_of(measurement));
  std::uint64_t buffers = 0;
  for (Rank rank(0); rank.value < job.shape.ranks; ++rank.value) {
    buffers = std::max(buffers, RankBuffers::bytes_needed(routine.schedule, point.binding, rank,
                                                          job.settings.reduction.type));
  }
  result["buffer_bytes"] = buffers;
  result["staging_bytes"] = measurement.staging_bytes;
  if (routine.is_native()) return result;
  result["options"] = routine.options;
  result["options"]["slices"] = point.binding.slices;
  result["schedule"] = {{"algorithm", routine.spec}, {"fingerprint", routine.census.fingerprint}};
  return result;
}

Json probes_of(const Job& job, const JobResult& result, const DeviceRates& rates) {
  Json pairs = Json::array();
  for (std::size_t i = 0; i < job.probes.size(); ++i) {
    const Probe& probe = job.probes[i];
    pairs.push_back({{"ranks", {probe.first.value, probe.second.value}},
                     {"size_bytes", probe.point.size.count},
                     {"messages", probe.point.binding.slices},
                     {"time_us", figure(microseconds(result.probes[i].median()))}});
  }
  Json host = Json::array();
  for (const HostProbe& probe : result.host_probes) {
    host.push_back({{"size_bytes", probe.size.count},
                    {"messages", probe.messages},
                    {"swap_us", figure(microseconds(probe.swap))},
                    {"reduce_us", figure(microseconds(probe.reduce))},
                    {"copy_us", figure(microseconds(probe.copy))},
                    {"pair_us", figure(microseconds(probe.pair))}});
  }
  return {{"reduce_GBps", figure(rates.reduce.gigabytes_per_second())},
          {"copy_GBps", figure(rates.copy.gigabytes_per_second())},
          {"pairs", std::move(pairs)},
          {"host", std::move(host)}};
}

}  // namespace

Json run_report(const std::string& fabric_name, int world_size, const Job& job,
                const JobResult& result) {
  Json report = report::heading("run", inputs_of(fabric_name, world_size, job));
  report["collective"] = to_string(job.shape.collective);
  report["ranks"] = job.shape.ranks;
  if (job.shape.matrix) report["matrix_bytes"] = job.shape.matrix->bytes();
  report["hosts"] = result.hosts;
  report["library"] = result.library;
  report["device_name"] = result.device_name;
  report["peak_resident_bytes"] = result.peak_resident_bytes;
  report["results"] = Json::array();
  for (std::size_t i = 0; i < result.points.size(); ++i)
    report["results"].push_back(result_of(job, job.points[i], result.points[i]));
  report["skipped"] = Json::array();
  for (const Skip& skip : job.skipped)
    report["skipped"].push_back({{"algorithm", skip.algorithm}, {"reason", skip.reason}});
  if (result.rates) report["probes"] = probes_of(job, result, *result.rates);
  return report;
}

Json last_result(const Job& job, const JobResult& result) {
  return result_of(job, job.points[result.points.size() - 1], result.points.back());
}

std::string failure_of(const Json& report) {
  if (report.contains("failure")) return required_text(report, "failure");
  for (const Json& result : report.at("results")) {
    const auto wrong = result.at("wrong").get<std::uint64_t>();
    if (wrong == 0) continue;
    return fmt::format("{} at {} gave {}: {}", result.at("algorithm").get<std::string>(),
                       to_string(Bytes{result.at("size_bytes")}), counted(wrong, "wrong element"),
                       result.value("first_wrong", "its time means nothing"));
  }
  return "";
}

void require_right_results(const Json& report) {
  if (const std::string failure = failure_of(report); !failure.empty())
    throw RunError("{}", failure);
}

}  // namespace collsim::real
