// `collsim deploy`: writes a file for each band of sizes in which some algorithm beats NCCL.
#include <fmt/format.h>

#include <deque>
#include <filesystem>

#include "algorithms/mscclpp/cluster_fit.hpp"
#include "algorithms/mscclpp/import.hpp"
#include "algorithms/registry.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/export.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/problem_flags.hpp"
#include "cli/flags/simulation_flags.hpp"
#include "cli/progress.hpp"
#include "cli/tables/plan_summary.hpp"
#include "sim/reports/mscclpp.hpp"
#include "sim/reports/shared_fields.hpp"

namespace collsim::cli {
namespace {

/// A runtime would load the files of an earlier run too, for sizes that they no longer suit.
void require_no_earlier_files(const std::filesystem::path& folder, Collective collective) {
  std::error_code error;
  if (!std::filesystem::exists(folder, error)) return;
  const std::filesystem::directory_iterator entries(folder, error);
  if (error)
    throw InputError("{} cannot be read as a folder: {}", folder.string(), error.message());
  for (const std::filesystem::directory_entry& entry : entries) {
    if (entry.path().filename().string().starts_with(band_name_prefix(collective)))
      throw InputError("{} is from an earlier run; remove that run's files, or give another folder",
                       entry.path().string());
  }
}

DeployRequest deploy_request_from(const Arguments& arguments, const Problem& problem) {
  DeployRequest request{{.sizes = arguments.read_if("sizes", parse_sizes)
                                      .value_or(default_deployed_sizes(problem.shape())),
                         .profile = profile_from(arguments, problem.fabric()),
                         .jobs = jobs_from(arguments)},
                        {}};
  for (const std::string& spec : arguments.values.at("algorithm")) {
    request.comparison.algorithms.push_back(at_place("--algorithm", [&] {
      AlgorithmChoice choice = choose_algorithm(spec);
      if (mscclpp::is_execution_plan(choice.algorithm))
        throw InputError("{} is a plan for MSCCL++ already; give it to `compare`", spec);
      return choice;
    }));
  }
  if (const std::string format = one_of(arguments, "format", export_formats());
      format != mscclpp_format)
    request.files.xml_runtime = msccl::parse_runtime(format);
  request.files.in_place =
      one_of(arguments, "placement", {"out-of-place", "in-place"}) == "in-place";
  request.files.max_blocks =
      arguments.read_if("max-blocks", integer_from(1, 1024)).value_or(automatic);
  return request;
}

void run_deploy(const Arguments& arguments) {
  const std::vector<std::string> inputs = simulation_inputs(arguments);
  const std::filesystem::path folder = arguments.value("output");
  const Fabric fabric = fabric_from(arguments);
  const Problem problem = problem_from(arguments, fabric);
  DeployRequest request = deploy_request_from(arguments, problem);
  require_deployable(problem, request);
  at_place("--output", [&] {
    require_no_earlier_files(folder, problem.collective());
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) throw InputError("cannot make the folder {}: {}", folder.string(), error.message());
  });
  const Outputs outputs(arguments, {"json"}, inputs);

  Deployment deployment;
  {
    ProgressBar bar;
    request.comparison.progress = [&](int done, int total) {
      bar.show_time_left(done, total, static_cast<double>(done) / total, "sizes");
    };
    deployment = deploy(problem, request);
  }

  if (const auto note = mscclpp::nic_note(problem);
      note && !request.files.xml_runtime && !deployment.bands.empty())
    print_note(*note);

  std::vector<std::string> paths;
  std::deque<OutputFile> files;
  std::vector<ExtraFile> texts;
  for (const Band& band : deployment.bands) {
    paths.push_back(folder / (band.name + (request.files.xml_runtime ? ".xml" : ".json")));
    texts.push_back({&files.emplace_back(paths.back(), inputs), [&band] { return band.text; }});
    if (outputs.includes(files.back()))
      throw InputError("--json: {} is the name of a band's file; give another", paths.back());
  }
  const auto build_report = [&] {
    Json given = report::problem_inputs(arguments.operand, problem);
    Json sizes = Json::array();
    for (const DeployedSize& row : deployment.sizes) sizes.push_back(row.nccl.size.count);
    given.update(Json{{"sizes_bytes", sizes},
                      {"algorithms", arguments.values.at("algorithm")},
                      {"runtime", one_of(arguments, "format", export_formats())},
                      {"placement", placement_name(request.files.in_place)},
                      {"profile", request.comparison.profile.name}});
    if (request.files.max_blocks != automatic) given["max_blocks"] = request.files.max_blocks;
    return deploy_report(std::move(given), problem, deployment, paths);
  };
  outputs.emit(deployment_tables(problem, deployment, paths), build_report, std::move(texts));
}

}  // namespace

Command deploy_command() {
  return {
      "deploy",
      "FABRIC",
      "Write a file for each band of sizes in which an algorithm beats NCCL",
      {"collsim deploy a100:1 --sizes 1KiB..1MiB --placement in-place -o plans",
       "collsim deploy a100:1 -c allgather -a direct --format azure -s 64KiB,1MiB -o files"},
      problem_flags(
          {Flag{"output", 'o', "FOLDER", "where the files go; it is made if it is missing"}
               .as_required(),
           Flag{"sizes", 's', "LIST",
                "the sizes to try, such as 4KiB,1MiB..1GiB (default: doubling from about 1KiB to "
                "1GiB)"},
           {"algorithm", 'a', "SPEC",
            "an algorithm to try; may be repeated (default: all that apply)", std::nullopt, true},
           Flag{"format", 0, "RUNTIME", "mscclpp; or, for XML, msccl, azure or rccl",
                mscclpp_format}
               .with_choices(export_formats()),
           Flag{"placement", 0, "WHICH", "out-of-place or in-place", "out-of-place"}.with_choices(
               {"out-of-place", "in-place"}),
           {"max-blocks", 0, "N", "thread blocks on a GPU (default: its number of SMs)"},
           profile_flag(),
           jobs_flag()}),
      run_deploy};
}

}  // namespace collsim::cli
