// Fuzz targets for every input file but fabrics: MSCCL XML, logs, profiles, studies and reports.
#include <algorithm>
#include <cmath>

#include "algorithms/msccl/import.hpp"
#include "algorithms/mscclpp/import.hpp"
#include "algorithms/mscclpp/proof.hpp"
#include "algorithms/plan_file/plan_algorithm.hpp"
#include "algorithms/plan_file/plan_check.hpp"
#include "algorithms/traffic/matrix.hpp"
#include "algorithms/traffic/tables.hpp"
#include "algorithms/verifier.hpp"
#include "base/error.hpp"
#include "base/io/json_writer.hpp"
#include "base/io/text_file.hpp"
#include "fuzz/targets.hpp"
#include "sim/profile.hpp"
#include "sim/sweep/saved_points.hpp"
#include "sim/sweep/study.hpp"
#include "topologies/load_fabric.hpp"
#include "validation/measurements/raw_run.hpp"
#include "validation/measurements/run_record.hpp"

namespace collsim::fuzz {
namespace {

void fuzz_msccl_xml(const std::string& bytes) {
  const msccl::Document document = msccl::parse_xml(decode_text(bytes));
  msccl::usage_of(document);
  // The verifier's time grows with the chunks, and the verifier has tests of its own.
  const auto is_large = [](const msccl::Gpu& gpu) { return gpu.chunks[2] > 1000; };
  if (document.chunks_per_loop > 1000 || std::ranges::any_of(document.gpus, is_large)) return;
  try {
    msccl::verified_schedule(document);
  } catch (const ScheduleFault& fault) {
    throw InputError("{}", fault.what());
  }
}

enum class LogFormat : std::uint8_t { text, json, table };

template <LogFormat Format>
void fuzz_log(const std::string& bytes) {
  const std::string text = decode_text(bytes);
  const bool json = text.find('{') != std::string::npos;
  if ((Format == LogFormat::json && !json) ||
      (Format == LogFormat::table && !logs::find_measurement_header(plain_text(text))))
    throw InputError("is in another format");
  for (const Series& series : read_runs(text).series) {
    require(!series.points.empty(), "a series has points");
    require(
        series.metadata.min_ranks >= 1 && series.metadata.min_ranks <= series.metadata.max_ranks,
        "a series allows some count of ranks");
    for (const Sample& point : series.points) {
      require(point.size.count > 0 && point.time > Seconds{} && std::isfinite(point.time.count()),
              "a measurement is positive");
    }
  }
}

void fuzz_profile(const std::string& bytes) {
  const auto rewrite = [](const std::string& text) {
    return report::text_of(profile_to_json(read_profile(text)));
  };
  require_round_trip(rewrite(decode_text(bytes)), rewrite);
}

void fuzz_study(const std::string& bytes) {
  const Study read = read_study(parse_document(decode_text(bytes)));
  for (const std::string& fabric : read.fabrics) {
    for (const Json& values : variable_assignments(read, {fabric}, Json::object()))
      substitute_variables(fabric, values);
  }
  require_round_trip(report::text_of(study_to_json(read)), [](const std::string& text) {
    return report::text_of(study_to_json(read_study(parse_document(text))));
  });
}

/// No fuzzer would guess a checksum, so each line is also tried with the right one.
void fuzz_saved_points(const std::string& bytes) {
  std::string text = bytes;
  for (std::string_view rest = bytes; const auto line = take_line(rest);)
    text += "\n" + Journal::checksummed_line(std::string(*line));
  const std::vector<Json> records = Journal::parse(text);
  const SavedPoints points = read_saved_points(records, 1);
  for (const auto& [size, point] : points) {
    const char* outcome = point.contains("failed") ? "failed" : "skipped";
    require(point.contains("result") ? point.at("result").at("time_us").get<double>() >= 0
                                     : point.at(outcome).is_string(),
            "a point has a time or a reason");
  }
  const std::optional<SavedBound> bound = read_saved_bound(records);
  require(!bound || !bound->rate || bound->rate->bytes_per_second() > 0, "a bound is positive");
  if (!bound && points.empty()) throw InputError("has no sound record");
}

void fuzz_run_record(const std::string& bytes) {
  const real::RunRecord record = real::parse_run_record(parse_document(decode_text(bytes)));
  for (const auto& result : record.results)
    require(result.observation.measured > Seconds{}, "a time is positive");
}

void fuzz_matrix(const std::string& bytes) {
  constexpr int ranks = 3;
  const TrafficMatrix matrix("fuzz", ranks, traffic::read_table(decode_text(bytes), "", ranks));
  require(std::ranges::max(matrix.bytes()) <= matrix.size().count, "no block is above the size");
}

/// A plan that passes its own check must give a schedule that the verifier proves.
void fuzz_plan(const std::string& bytes) {
  const plans::Document plan = plans::read_plan(plans::parse_plan(decode_text(bytes)));
  if (plan.shape.ranks > 16 || plan.chunks_per_block > 100) return;
  const Fabric fabric = load_fabric("star:" + std::to_string(plan.shape.ranks));
  const Problem problem(fabric, Group::everyone(plan.shape.ranks), plan.shape.collective,
                        plan.shape.root, false, load_traffic_matrix("distance", plan.shape.ranks));
  try {
    plans::check_plan(plan, problem.shape().matrix);
  } catch (const ScheduleFault& fault) {
    throw InputError("{}", fault.what());
  }
  verify(plans::schedule_of(plan, problem), problem);
}

/// A plan that is proved must give a schedule that the verifier, which shares no code, proves too.
void fuzz_mscclpp_plan(const std::string& bytes) {
  const mscclpp::Document plan = mscclpp::read_plan(plans::parse_plan(decode_text(bytes)));
  if (is_ascii(plan.name)) {
    require_round_trip(mscclpp::to_json_text(plan), [](const std::string& text) {
      return mscclpp::to_json_text(mscclpp::read_plan(parse_json(text)));
    });
  }
  constexpr int most = 100;
  if (std::ranges::any_of(plan.gpus, [](const mscclpp::Gpu& gpu) {
        return std::max({gpu.input_chunks, gpu.output_chunks, gpu.scratch_chunks}) > most ||
               std::ranges::any_of(gpu.semaphores, [](int lead) { return lead > most; });
      }))
    return;
  Rank root;
  try {
    root = mscclpp::prove(plan);
  } catch (const ScheduleFault& fault) {
    throw InputError("{}", fault.what());
  }
  const Fabric fabric = load_fabric("star:" + std::to_string(plan.gpus.size()));
  const Problem problem(fabric, Group::everyone(plan.gpus.count()), plan.collective, root);
  verify(mscclpp::schedule_of(plan, problem), problem);
}

}  // namespace

std::vector<Target> document_targets() {
  return {{"msccl-xml", fuzz_msccl_xml},
          {"mscclpp-plan", fuzz_mscclpp_plan},
          {"log-text", fuzz_log<LogFormat::text>},
          {"log-json", fuzz_log<LogFormat::json>},
          {"log-table", fuzz_log<LogFormat::table>},
          {"matrix", fuzz_matrix},
          {"plan", fuzz_plan},
          {"profile", fuzz_profile},
          {"study", fuzz_study},
          {"saved-points", fuzz_saved_points},
          {"run-record", fuzz_run_record}};
}

}  // namespace collsim::fuzz
