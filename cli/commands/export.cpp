// `collsim export`: writes an algorithm's schedule as a file for a runtime.
#include "cli/commands/export.hpp"

#include <fmt/format.h>

#include "algorithms/algorithm_file.hpp"
#include "algorithms/msccl/runtime.hpp"
#include "algorithms/mscclpp/import.hpp"
#include "algorithms/mscclpp/lowering.hpp"
#include "algorithms/registry.hpp"
#include "base/text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/problem_flags.hpp"
#include "cli/flags/simulation_flags.hpp"

namespace collsim::cli {
namespace {

std::vector<std::string> placements() {
  return {"out-of-place", "in-place", "both"};
}

void run_export(const Arguments& arguments) {
  const std::vector<std::string> inputs = simulation_inputs(arguments);
  const Outputs outputs(arguments, {"json"}, inputs);
  const OutputFile file = output_file_from(arguments, "output", outputs, inputs);

  const bool as_plan = arguments.has("format")
                           ? one_of(arguments, "format", export_formats()) == mscclpp_format
                           : lower(arguments.value("output")).ends_with(".json");
  const std::string placement =
      arguments.has("placement") ? one_of(arguments, "placement", placements()) : "";
  arguments.read_if("protocol", msccl::parse_protocol);  // before a large fabric is loaded
  const AlgorithmChoice choice = arguments.read("algorithm", choose_algorithm);
  if (mscclpp::is_execution_plan(choice.algorithm))
    throw InputError("{} is a plan for MSCCL++ already; export the algorithm that it came from",
                     choice.label);
  const Fabric fabric = fabric_from(arguments);
  const Collective collective = arguments.read("collective", parse_collective);
  if (as_plan)
    mscclpp::require_plan_collective(collective, placement == "in-place");
  else
    msccl::require_runtime_collective(collective);
  (as_plan ? export_plan : export_xml)(
      {&arguments, &outputs, &file, choice, problem_from(arguments, fabric), placement,
       arguments.has("name") ? arguments.value("name")
                             : fmt::format("{}_{}", to_string(collective), choice.algorithm.name)});
}

}  // namespace

Command export_command() {
  return {
      "export",
      "FABRIC",
      "Write an algorithm as a verified MSCCL++ plan or MSCCL XML file",
      {"collsim export a100:2 -c allgather -a ring --format mscclpp -o allgather.json",
       "collsim export h100:1 -a nvls --format mscclpp --placement in-place -o nvls.json",
       "collsim export a100:2 --collective allgather --algorithm ring -o allgather.xml",
       "collsim export mi250:1 -a direct --format rccl --protocol LL --max-size 1MiB -o small.xml"},
      problem_flags(
          {Flag{"algorithm", 'a', "SPEC",
                "NAME[:key=value,...], a plan in JSON, or an MSCCL XML file"}
               .as_required(),
           Flag{"output", 'o', "FILE", "where the file goes; - is standard output"}.as_required(),
           Flag{"format", 0, "RUNTIME",
                "mscclpp; or, for XML, msccl, azure or rccl (default: mscclpp for a FILE.json, "
                "else msccl, or rccl on AMD GPUs)"}
               .with_choices(export_formats()),
           {"size", 0, "SIZE",
            "the size to make an MSCCL++ plan fastest at (default: 256MiB, or 64KiB under LL, "
            "within its range)"},
           profile_flag(),
           {"instances", 0, "N",
            "copies that run side by side, each on a share of the data (default: 1 in XML, and "
            "the fastest in a plan)"},
           Flag{"protocol", 0, "NAME",
                "Simple, LL or, in XML, LL128 (default: the fastest in a plan; in XML Simple where "
                "safe, or the file's own)"}
               .with_choices({"Simple", "LL", "LL128"}),
           Flag{"placement", 0, "WHICH",
                "out-of-place, in-place or both (default: out-of-place, or an XML file's own)"}
               .with_choices(placements()),
           {"min-size", 0, "SIZE", "the least size that the runtime uses it for (default: 0)"},
           {"max-size", 0, "SIZE",
            "the greatest such size (default: as much as keeps scratch within 4GiB)"},
           {"max-blocks", 0, "N", "thread blocks on a GPU (default: its number of SMs)"},
           {"name", 0, "TEXT", "its name in the file (default: COLLECTIVE_ALGORITHM)"}}),
      run_export};
}

}  // namespace collsim::cli
