#include "sim/reports/msccl.hpp"

#include "algorithms/msccl/import.hpp"
#include "algorithms/msccl/sizes.hpp"
#include "sim/reports/shared_fields.hpp"

namespace collsim {
namespace {

using namespace report;

/// The heading, and the fields that describe an MSCCL XML file.
Json xml_file_report(const std::string& command, Json inputs, const msccl::Document& document) {
  const msccl::Usage usage = msccl::usage_of(document);
  Json runtimes = Json::object();
  for (const msccl::Runtime& runtime : msccl::runtimes) {
    const std::optional<std::string> reason = msccl::reason_not_loadable(document, runtime);
    runtimes[std::string(runtime.name)] = {{"fits", !reason},
                                           {"reason", reason ? Json(*reason) : Json()}};
  }
  const Rank root = msccl::root_of(document);
  const std::optional<Bytes> max_size = msccl::max_size_of(document);
  Json json = heading(command, std::move(inputs));
  json.update(Json{
      {"name", document.name},
      {"collective", to_string(parse_collective(document.collective))},
      {"ranks", document.gpus.size()},
      {"root", root.valid() ? Json(root.value) : Json()},
      {"placement", placement_of(document)},
      {"protocol", document.protocol},
      {"chunks_per_loop", document.chunks_per_loop},
      {"channels", document.channels},
      {"max_blocks_per_rank", usage.blocks},
      {"max_steps_per_block", usage.steps},
      {"scratch_bytes", max_size ? Json(msccl::scratch_at(document, *max_size).count) : Json()},
      {"runtimes", std::move(runtimes)}});
  return json;
}

}  // namespace

std::string placement_of(const msccl::Document& document) {
  if (!document.in_place) return "out-of-place";
  return document.runs_out_of_place() ? "both" : "in-place";
}

Json export_report(const std::string& fabric_name, const Problem& problem,
                   const std::string& algorithm, const msccl::ExportOptions& options,
                   const std::string& file, const msccl::Export& result) {
  Json inputs = problem_inputs(fabric_name, problem);
  inputs.update(Json{{"algorithm", algorithm},
                     {"options", result.settings},
                     {"runtime", options.runtime.name},
                     {"protocol", result.document.protocol},
                     {"placement", placement_of(result.document)},
                     {"name", options.name},
                     {"instances", options.instances},
                     {"min_size_bytes", options.min_size.count},
                     {"max_size_bytes", result.max_size.count},
                     {"max_blocks", result.max_blocks}});
  Json report = xml_file_report("export", std::move(inputs), result.document);
  report["file"] = file;
  report["verified"] = true;
  report["repacked"] = result.repacked;
  report["notes"] = result.notes;
  add_resolved_fabric(report, problem.fabric());
  return report;
}

Json verify_report(const std::string& file, const msccl::Document& document,
                   const std::optional<std::string>& fault) {
  Json report = xml_file_report("verify", {{"file", file}}, document);
  report["verified"] = !fault;
  report["fault"] = fault ? Json(*fault) : Json();
  return report;
}

}  // namespace collsim
