#include "cli/flags/cluster_flags.hpp"

#include "algorithms/selection.hpp"
#include "base/text.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/fabric_flags.hpp"
#include "cli/flags/group_flags.hpp"
#include "cli/progress.hpp"
#include "sim/nccl/protocols.hpp"

namespace collsim::cli {
namespace {

LogOptions selection_from(const Arguments& arguments) {
  LogOptions selection;
  for (const std::string& name : comma_lists(arguments, "collective"))
    selection.collectives.push_back(
        at_place("--collective", [&] { return parse_collective(name); }));
  if (!arguments.has("nccl-algo") && !arguments.has("nccl-proto")) return selection;
  Choices& choices = selection.forced.emplace();
  if (arguments.has("nccl-algo"))
    at_place("--nccl-algo", [&] { choices.restrict_algorithms(arguments.one("nccl-algo")); });
  if (arguments.has("nccl-proto"))
    at_place("--nccl-proto", [&] { choices.restrict_protocols(arguments.one("nccl-proto")); });
  return selection;
}

}  // namespace

Group group_from(const Arguments& arguments, const Fabric& fabric) {
  return select_ranks(fabric, Collective::allreduce,
                      arguments.read_if("ranks", [](const std::string& text) { return text; }), "0")
      .group.with_outside_relays(arguments.has("relay"));
}

std::vector<Flag> experiment_flags(std::vector<Flag> more) {
  more.insert(
      more.end(),
      {collective_flag("keep only this collective, or name that of a log that does not")
           .repeated()
           .on_record(),
       ranks_flag(), relay_flag(),
       Flag{"nccl-algo", 0, "LIST",
            "NCCL_ALGO of the run, if it was set: ring, tree, nvls, nvls_tree"}
           .among({"ring", "tree", "nvls", "nvls_tree"})
           .on_record(),
       Flag{"nccl-proto", 0, "LIST", "NCCL_PROTO of the run, if it was set: ll, ll128, simple"}
           .among({"ll", "ll128", "simple"})
           .on_record()});
  return with_fabric_flags(std::move(more));
}

std::vector<Experiment> experiments_from(const Arguments& arguments) {
  const std::vector<std::string>& operands = arguments.operands;
  if (operands.size() % 2 != 0)
    throw InputError("the LOG of {} is missing; give a FABRIC and then its LOG", operands.back());
  const LogOptions selection = selection_from(arguments);
  std::vector<Experiment> experiments;
  for (std::size_t pair = 0; 2 * pair < operands.size(); ++pair) {
    const Arguments own =
        arguments_for(arguments, {"nodes", "ranks"}, pair, operands.size() / 2, "LOG");
    const std::string& log_name = operands[(2 * pair) + 1];
    const auto fabric =
        std::make_shared<const Fabric>(load_aloud(operands[2 * pair], fabric_options_from(own)));
    Experiment experiment{operands[2 * pair], log_name, fabric, group_from(own, *fabric)};
    const MeasurementLog log = load_measurements(log_name);
    at_place(log_name, [&] { add_cases(experiment, log, selection); });
    for (const std::string& sentence : experiment.notes)
      note(fmt::format("{}: {}", log_name, sentence));
    experiments.push_back(std::move(experiment));
  }
  return experiments;
}

Layout layout_aloud(const Problem& problem) {
  Layout layout = find_layout(problem);
  for (const std::string& sentence : layout.assumptions) assume(sentence);
  return layout;
}

Flag nccl_profile_flag() {
  return Flag{"profile", 0, "PROFILE", "nccl for NCCL's usual costs, ideal for none, or a file",
              "nccl"}
      .among({"nccl", "ideal"});
}

Profile nccl_profile_from(const Arguments& arguments, const Fabric& fabric, const Layout& layout) {
  const std::string name = lower(arguments.one("profile"));
  if (name == "nccl" || name == "auto")
    return with_protocols(usual_nccl_profile(layout.generation), fabric);
  return at_place("--profile", [&] { return resolve_profile(arguments.one("profile"), fabric); });
}

}  // namespace collsim::cli
