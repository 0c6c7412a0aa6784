// `collsim export` for the runtimes that read MSCCL XML.
#include <algorithm>

#include "algorithms/algorithm_file.hpp"
#include "algorithms/msccl/gpu_limits.hpp"
#include "algorithms/msccl/sizes.hpp"
#include "algorithms/registry.hpp"
#include "cli/commands/export.hpp"
#include "cli/console.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/tables/msccl_summary.hpp"
#include "sim/reports/msccl.hpp"

namespace collsim::cli {
namespace {

/// The default options. If --algorithm is an XML file, they are that file's protocol and sizes,
/// since it may be fast, or free of deadlock, only with those.
msccl::ExportOptions export_defaults(const Arguments& arguments) {
  msccl::ExportOptions options;
  const std::string& spec = arguments.value("algorithm");
  const std::optional<std::string> path = algorithm_file_of(spec);
  if (!path || std::ranges::count(algorithms(), spec_name(spec), &Algorithm::name) > 0)
    return options;
  const AlgorithmFile file = read_algorithm_file(*path);
  if (!std::holds_alternative<msccl::Document>(file)) return options;
  const auto& source = std::get<msccl::Document>(file);
  options.protocol = msccl::parse_protocol(source.protocol);
  if (arguments.has("min-size") || arguments.has("max-size")) return options;
  options.min_size = {source.min_bytes.value_or(0)};
  options.size_ceiling =
      std::min(options.size_ceiling, msccl::max_size_of(source).value_or(options.size_ceiling));
  return options;
}

msccl::ExportOptions export_options_from(const Arguments& arguments) {
  msccl::ExportOptions options = export_defaults(arguments);
  const auto read = [&](const std::string& flag, auto& value, const auto& parse) {
    if (arguments.has(flag)) value = arguments.read(flag, parse);
  };
  const auto count = integer_from(1, 1024);
  read("format", options.runtime, msccl::parse_runtime);
  read("protocol", options.protocol, msccl::parse_protocol);
  read("instances", options.instances, count);
  read("max-blocks", options.max_blocks, count);
  read("min-size", options.min_size, parse_least_size);
  read("max-size", options.max_size, parse_size);
  return options;
}

}  // namespace

void export_xml(const ExportJob& job) {
  const Arguments& arguments = *job.arguments;
  for (const char* flag : {"size", "profile"}) {
    if (arguments.given.contains(flag))
      throw InputError("--{} is for --format mscclpp; an XML file is the same for every size",
                       flag);
  }
  const std::string& spec = job.choice.label;
  const std::string& path = arguments.value("output");
  msccl::ExportOptions options = export_options_from(arguments);
  const Problem problem(job.problem.fabric(), job.problem.group(), job.problem.collective(),
                        job.problem.root(), job.placement == "in-place");
  if (!arguments.has("format")) options.runtime = msccl::default_runtime(problem);
  options.both_placements = job.placement == "both";
  options.name = job.name;

  const msccl::Export result = msccl::export_algorithm(job.choice, problem, options);
  if (const std::string actual = placement_of(result.document);
      !job.placement.empty() && actual != job.placement) {
    throw InputError("{0} runs {1} only; give --placement {1}", spec, actual);
  }
  for (const std::string& sentence : result.notes) print_note(sentence);
  job.outputs->emit(
      msccl_summary(path, result.document),
      [&] { return export_report(arguments.operand, problem, spec, options, path, result); },
      {{job.file, [&] { return result.xml; }}});
}

}  // namespace collsim::cli
