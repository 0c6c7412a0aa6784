// `collsim compare`: simulates algorithms at each size, and compares them with the bound.
#include <fmt/format.h>

#include <algorithm>

#include "algorithms/registry.hpp"
#include "base/error.hpp"
#include "base/os/interruption.hpp"
#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/group_flags.hpp"
#include "cli/flags/parallel_flags.hpp"
#include "cli/flags/problem_flags.hpp"
#include "cli/flags/simulation_flags.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "cli/tables/bound_table.hpp"
#include "cli/tables/comparison_answer.hpp"
#include "cli/tables/comparison_table.hpp"
#include "cli/tables/explanation_table.hpp"
#include "cli/tables/parallel_table.hpp"
#include "cli/tables/skipped_lines.hpp"
#include "sim/explain/report.hpp"
#include "sim/parallel/parallel_report.hpp"

namespace collsim::cli {
namespace {

CompareRequest compare_request_from(const Arguments& arguments) {
  CompareRequest request;
  request.sizes = arguments.read("sizes", parse_sizes);
  for (const std::string& spec : arguments.values.at("algorithm")) {
    request.algorithms.push_back(at_place("--algorithm", [&] { return choose_algorithm(spec); }));
  }
  request.jobs = jobs_from(arguments);
  request.driver = driver_from(arguments);
  return request;
}

/// A problem for each --ranks, or a single problem if there is no --ranks.
std::vector<Problem> problems_from(const Arguments& arguments, const Fabric& fabric) {
  const std::size_t groups = std::max<std::size_t>(arguments.values.at("ranks").size(), 1);
  std::vector<Problem> problems;
  for (std::size_t group = 0; group < groups; ++group) {
    Arguments group_arguments =
        arguments_for_item(arguments, {"ranks", "collective", "root"}, group, groups, "--ranks");
    if (matrix_spec_from(arguments) &&
        group_arguments.read("collective", parse_collective) != Collective::alltoallv)
      group_arguments.values["matrix"].clear();
    problems.push_back(
        apply_switches_reduce_flag(group_arguments, problem_from(group_arguments, fabric)));
  }
  return problems;
}

template <class Compare>
auto with_progress(CompareRequest request, const Compare& compare) {
  ProgressBar bar;
  request.progress = [&](int done, int total) {
    bar.show_time_left(done, total, static_cast<double>(done) / total, "simulated");
  };
  request.finished = [](const Result& result) {
    os::add_partial_result(fmt::format("{} at {}: {:.6g} us", result.algorithm,
                                       to_string(result.size), microseconds(result.time)));
  };
  return compare(request);
}

std::string compare_tables(const std::string& fabric_name, const JointComparison& joint,
                           const Profile& profile) {
  const Comparison& first = joint.groups.front().comparison;
  std::string text = comparison_answer(joint);
  if (joint.groups.size() == 1) {
    text += describe_bound(fabric_name, joint.groups.front().problem, first.bound) +
            comparison_table(first, profile);
  } else {
    text += profile_line(profile);
    for (int number = 0; const GroupComparison& group : joint.groups) {
      text += fmt::format("\ngroup {}:\n{}{}", number++,
                          describe_bound(fabric_name, group.problem, group.comparison.bound),
                          slowdown_table(group));
    }
  }
  return text + explanation_tables(joint) + skipped_lines(first.skipped);
}

std::string trace_text(const JointComparison& joint, const CompareRequest& request) {
  const std::vector<Result>& results = joint.groups.front().comparison.results;
  const std::size_t shown = headline_result(joint);
  if (results.size() > 1) {
    print_note(fmt::format("the trace is of {} at {}; choose another with -a and -s",
                           results[shown].algorithm, to_string(results[shown].size)));
  }
  return at_place("--trace", [&] { return trace_of(joint, shown, request); });
}

void run_compare(const Arguments& arguments) {
  const std::vector<std::string> inputs = simulation_inputs(arguments);
  const Outputs outputs(arguments, {"json"}, inputs);
  std::optional<OutputFile> trace;
  if (arguments.has("trace")) {
    trace = output_file_from(arguments, "trace", outputs, inputs);
    if (trace->is_standard_output()) throw InputError("--trace needs a file of its own");
  }
  CompareRequest request = compare_request_from(arguments);
  const Fabric fabric = fabric_from(arguments);
  const std::optional<ParallelLayout> layout = parallel_layout_from(arguments, fabric);
  const std::vector<Problem> problems = layout ? parallel_problems_from(arguments, *layout, fabric)
                                               : problems_from(arguments, fabric);
  request.sizes = with_matrix_size(arguments, problems.front()).read("sizes", parse_sizes);
  request.profile = profile_from(arguments, fabric);
  const bool explain = arguments.has("explain");
  request.keep_schedules = explain || trace || layout || problems.size() > 1;
  if (layout) {
    const ParallelComparison found = with_progress(request, [&](const CompareRequest& watched) {
      return compare_parallel(problems, watched, explain);
    });
    return outputs.emit(
        parallel_tables(arguments.operand, *layout, found, request.profile),
        [&] { return parallel_report(arguments.operand, request, *layout, found); },
        {{trace ? &*trace : nullptr, [&] { return trace_text(found.all, request); }}});
  }
  const JointComparison joint = with_progress(request, [&](const CompareRequest& watched) {
    return compare_together(problems, watched, explain);
  });
  outputs.emit(compare_tables(arguments.operand, joint, request.profile),
               [&] { return joint_compare_report(arguments.operand, request, joint); },
               {{trace ? &*trace : nullptr, [&] { return trace_text(joint, request); }}});
}

std::vector<Flag> compare_flags() {
  std::vector<Flag> all = problem_flags(
      {parallel_flag(),
       parallel_group_flag(),
       sizes_flag(default_sizes),
       {"algorithm", 'a', "SPEC",
        "NAME[:key=value,...], a plan in JSON, an MSCCL++ plan or an MSCCL XML file; may be "
        "repeated (default: all "
        "that apply)",
        std::nullopt, true},
       profile_flag(),
       switches_reduce_flag(),
       {"explain", 0, "", "show the critical path, and the busiest and the idle links"},
       {"trace", 0, "FILE", "write a Perfetto trace of the winner at the largest size"},
       no_shortcuts_flag(),
       jobs_flag()});
  for (Flag& flag : all) {
    if (flag.name == "ranks") flag.help += "; repeat it to run several groups at once";
    if (flag.name == "ranks" || flag.name == "collective" || flag.name == "root")
      flag.repeatable = true;
  }
  return all;
}

}  // namespace

Command compare_command() {
  return {"compare",
          "FABRIC",
          "Simulate algorithms at each size, and hold them against the fabric's bound",
          {"collsim compare a100:2",
           "collsim compare h100:nodes=4,nics=4 --collective allgather --sizes 1MiB..8MiB",
           "collsim compare dgx1 -a ring:channels=2 -a bcube:base=4 --sizes 4KiB,1GiB --json -",
           "collsim compare a100:2 -a ring:channels=1 -s 64MiB --explain --trace trace.json",
           "collsim compare a100:2 -a ring -s 64MiB --ranks 0-3,8-11 --ranks 4-7,12-15",
           "collsim compare h100:4 --parallel tp=8,pp=2,dp -a ring -s 64MiB"},
          compare_flags(),
          run_compare};
}

}  // namespace collsim::cli
