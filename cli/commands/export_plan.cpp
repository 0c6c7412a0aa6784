// `collsim export --format mscclpp`.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "algorithms/msccl/gpu_limits.hpp"
#include "algorithms/mscclpp/cluster_fit.hpp"
#include "base/limits.hpp"
#include "cli/commands/export.hpp"
#include "cli/console.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/simulation_flags.hpp"
#include "cli/progress.hpp"
#include "cli/tables/plan_summary.hpp"
#include "sim/reports/mscclpp.hpp"
#include "sim/reports/shared_fields.hpp"

namespace collsim::cli {
namespace {

PlanOptions plan_options_from(const ExportJob& job) {
  const Arguments& arguments = *job.arguments;
  if (job.placement == "both")
    throw InputError("a plan has one placement; export one in-place and one out-of-place");
  PlanOptions options{
      .in_place = job.placement == "in-place",
      .instances = arguments.read_if("instances", integer_from(1, 1024)).value_or(automatic),
      .max_blocks = arguments.read_if("max-blocks", integer_from(1, 1024)).value_or(automatic)};
  if (arguments.has("protocol")) {
    const std::string protocol = arguments.read("protocol", msccl::parse_protocol);
    if (protocol == "LL128")
      throw InputError("--protocol: MSCCL++ has no LL128; give Simple or LL");
    options.packets = protocol == "LL";
  }
  return options;
}

/// The sizes that a plan is to serve, and the one to make it fastest at.
struct PlanSizes {
  Bytes least;
  std::optional<Bytes> most;
  Bytes target;
};

PlanSizes plan_sizes_from(const Arguments& arguments, const PlanOptions& options) {
  PlanSizes sizes{arguments.read_if("min-size", parse_least_size).value_or(Bytes()),
                  arguments.read_if("max-size", parse_size),
                  options.packets.value_or(false) ? Bytes{64 << 10} : Bytes{256 << 20}};
  const Bytes most = sizes.most.value_or(limits::largest_size);
  if (sizes.least > most) {
    throw InputError("--min-size {} is above --max-size {}; swap them", to_string(sizes.least),
                     to_string(most));
  }
  sizes.target =
      arguments.read_if("size", parse_size).value_or(std::clamp(sizes.target, sizes.least, most));
  if (sizes.target < sizes.least || sizes.target > most)
    throw InputError("--size {} is not from --min-size to --max-size", to_string(sizes.target));
  return sizes;
}

/// If the user named no size, a plan that cannot serve the usual one is made for a smaller one.
TimedPlan best_plan(PlanSearch& search, PlanSizes& sizes, bool size_is_given) {
  while (true) {
    try {
      return search.best(sizes.target);
    } catch (const SizeTooLarge& error) {
      const Bytes smaller{std::bit_floor(error.largest().count)};
      if (size_is_given || smaller < std::max(sizes.least, Bytes{1})) throw;
      sizes.target = smaller;
    }
  }
}

std::vector<std::string> plan_notes(PlanSearch& search, const TimedPlan& made,
                                    const PlanSizes& sizes) {
  std::vector<std::string> notes;
  const mscclpp::Document& plan = made.plan;
  if (std::optional<std::string> why = search.explain_time(made, sizes.target))
    notes.push_back(*std::move(why));
  if (sizes.most && sizes.most->count - plan.max_size.count >= plan.size_multiple().count) {
    notes.push_back(
        fmt::format("it stops short of --max-size, at {}, since the runtime's offsets "
                    "have 32 bits",
                    to_string(plan.max_size)));
  }
  if (!std::has_single_bit(plan.size_multiple().count) ||
      sizes.target.count % plan.size_multiple().count != 0) {
    notes.push_back(fmt::format("the runtime refuses a size that is no multiple of {} bytes",
                                plan.size_multiple().count));
  }
  if (const auto note = msccl::resident_blocks_note(plan.most_blocks(), search.problem()))
    notes.push_back(*note);
  if (plan.root.valid())
    notes.push_back(fmt::format(
        "the runtime knows of no root, and this plan is right for root {} only", plan.root.value));
  if (const auto note = mscclpp::nic_note(search.problem())) notes.push_back(*note);
  if (const auto note = search.problem().relay_note()) notes.push_back(*note);
  return notes;
}

}  // namespace

void export_plan(const ExportJob& job) {
  const Arguments& arguments = *job.arguments;
  const std::string& spec = job.choice.label;
  const std::string& path = arguments.value("output");
  const PlanOptions options = plan_options_from(job);
  PlanSizes sizes = plan_sizes_from(arguments, options);
  const Profile profile = profile_from(arguments, job.problem.fabric());

  std::optional<ProgressBar> bar(std::in_place, "trying ways to write the plan");
  PlanSearch search =
      at_place(spec, [&] { return PlanSearch(job.choice, job.problem, profile, options); });
  TimedPlan made = at_place(spec, [&] { return best_plan(search, sizes, arguments.has("size")); });
  std::string text =
      finish_plan(made.plan, job.name, sizes.least, sizes.most.value_or(limits::largest_size));
  const std::vector<std::string> notes = plan_notes(search, made, sizes);
  const Seconds own_time = search.algorithm_timing(sizes.target).time;
  bar.reset();

  for (const std::string& sentence : notes) print_note(sentence);
  const auto build_report = [&] {
    Json inputs = report::problem_inputs(arguments.operand, job.problem);
    inputs.update(Json{{"algorithm", spec},
                       {"options", made.settings},
                       {"runtime", mscclpp_format},
                       {"protocol", made.plan.protocol()},
                       {"placement", placement_name(options.in_place)},
                       {"name", job.name},
                       {"instances", made.instances},
                       {"min_size_bytes", made.plan.min_size.count},
                       {"max_size_bytes", made.plan.max_size.count},
                       {"max_blocks", search.max_blocks()},
                       {"size_bytes", sizes.target.count},
                       {"profile", profile.name}});
    Json json = plan_report("export", std::move(inputs), made.plan, made.plan.root);
    json.update(Json{{"file", path},
                     {"verified", true},
                     {"time_us", report::figure(microseconds(made.time))},
                     {"algorithm_time_us", report::figure(microseconds(own_time))},
                     {"notes", notes}});
    report::add_resolved_fabric(json, job.problem.fabric());
    return json;
  };
  job.outputs->emit(
      plan_summary(path, made.plan, made.plan.root,
                   {{"time:", fmt::format("{} us at {}, where the algorithm takes {} us",
                                          rounded(microseconds(made.time)), to_string(sizes.target),
                                          rounded(microseconds(own_time)))}}),
      build_report, {{job.file, [&] { return std::move(text); }}});
}

}  // namespace collsim::cli
