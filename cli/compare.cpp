#include "sim/compare.hpp"

#include <algorithm>

#include "algorithms/msccl/placement.hpp"
#include "algorithms/registry.hpp"
#include "cli/comparison_table.hpp"
#include "cli/output.hpp"
#include "cli/problem_flags.hpp"
#include "cli/progress.hpp"
#include "sim/isolation.hpp"
#include "sim/report.hpp"
#include "topologies/error.hpp"

namespace collsim::cli {
namespace {

CompareRequest request_from(const Arguments& arguments) {
  CompareRequest request;
  request.sizes = at_place("--sizes", [&] { return parse_sizes(arguments.one("sizes")); });
  for (const std::string& spec : arguments.values.at("algorithm")) {
    request.algorithms.push_back(at_place("--algorithm", [&] { return choose_algorithm(spec); }));
  }
  request.profile = at_place("--profile", [&] { return load_profile(arguments.one("profile")); });
  request.jobs = at_place("--jobs", [&] {
    return arguments.has("jobs") ? parse_integer(arguments.one("jobs"), 1, 512)
                                 : std::min(usable_cores(), 16);
  });
  return request;
}

/// A misspelt class would otherwise cost nothing, silently.
void warn_of_unused_classes(const Profile& profile, const Fabric& fabric) {
  for (const auto& entry : profile.classes) {
    if (std::ranges::count(fabric.links(), entry.first, &Link::link_class) > 0) continue;
    tell(fmt::format("collsim: note: the profile has costs for class \"{}\", which no link has\n",
                     entry.first));
  }
}

Comparison compare_with_progress(const Problem& problem, CompareRequest request) {
  const ProgressBar bar;
  request.progress = [&](int done, int total) { bar.show(done, total); };
  return compare(problem, request);
}

void run(const Arguments& arguments) {
  std::vector<std::string> inputs{arguments.operand, arguments.one("profile")};
  for (const std::string& spec : arguments.values.at("algorithm"))
    inputs.push_back(msccl::file_of(spec).value_or(""));
  const Outputs outputs(arguments, {"json"}, inputs);
  const CompareRequest request = request_from(arguments);
  const Fabric fabric = fabric_from(arguments);
  const Problem problem = problem_from(arguments, fabric);
  warn_of_unused_classes(request.profile, fabric);
  const Comparison comparison = compare_with_progress(problem, request);
  outputs.emit(describe_bound(arguments.operand, problem, comparison.bound) +
                   comparison_table(comparison, request.profile),
               [&] { return compare_report(arguments.operand, problem, request, comparison); });
}

}  // namespace

Command compare_command() {
  return {
      "compare",
      "FABRIC",
      "Simulate algorithms at each size, and hold them against the fabric's bound",
      {"collsim compare a100:2",
       "collsim compare h100:nodes=4,nics=4 --collective allgather --sizes 1MiB..8MiB",
       "collsim compare dgx1 -a ring:channels=2 -a bcube:base=4 --sizes 4KiB,1GiB --json -"},
      problem_flags(
          {{"sizes", 's', "SIZES", "a list, or a doubling range such as 1MiB..1GiB",
            "1KiB, 8KiB, 64KiB, 256KiB, 1MiB, 4MiB, 16MiB, 64MiB, 256MiB, 1GiB"},
           {"algorithm", 'a', "SPEC",
            "NAME[:key=value,...] or an MSCCL XML file; may be repeated (default: all that apply)",
            std::nullopt, true},
           {"profile", 0, "PROFILE", "software costs: ideal for none, or a file", "ideal"},
           {"jobs", 'j', "N", "simulations at once (default: one for each core, up to 16)"}}),
      run};
}

}  // namespace collsim::cli
