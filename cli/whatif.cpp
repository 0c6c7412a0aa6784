#include "sim/whatif/whatif.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "algorithms/registry.hpp"
#include "cli/common_flags.hpp"
#include "cli/output.hpp"
#include "cli/problem_flags.hpp"
#include "cli/progress.hpp"
#include "cli/simulation_flags.hpp"
#include "cli/table.hpp"
#include "topologies/error.hpp"
#include "topologies/text.hpp"

namespace collsim::cli {
namespace {

/// None if the user named none, and the usual one is out of reach: the bounds still have their use.
std::optional<AlgorithmChoice> present_algorithm(const Arguments& arguments,
                                                 const Problem& problem) {
  constexpr int most_ranks = 64;
  if (arguments.has("algorithm")) return arguments.read("algorithm", choose_algorithm);
  AlgorithmChoice usual =
      choose_algorithm(problem.collective() == Collective::alltoall ? "direct" : "ring");
  try {
    if (problem.ranks() > most_ranks)
      throw InputError("over {} ranks are slow to simulate", most_ranks);
    make_schedule(usual, problem);
    return usual;
  } catch (const InputError& error) {
    note(fmt::format("only bounds are given, since {}; --algorithm adds the rest", error.what()));
    return std::nullopt;
  }
}

WhatIfRequest request_from(const Arguments& arguments, const Problem& problem) {
  WhatIfRequest request;
  for (const std::string& list : arguments.values.at("fail-each")) {
    for (const std::string& kind : split(lower(list), ',')) {
      if (std::ranges::count(request.failing, kind) == 0) request.failing.push_back(kind);
    }
  }
  if (arguments.has("upgrade")) {
    request.upgrade = arguments.read("upgrade", number_from(0.001, 1000));
  } else if (request.failing.empty()) {
    request = {{"link"}, 2};
  }
  request.size = arguments.read("size", parse_size);
  request.profile = profile_from(arguments, problem.fabric());
  request.jobs = jobs_from(arguments);
  if (arguments.has("bound-only")) {
    if (arguments.has("algorithm"))
      throw InputError("--bound-only simulates no --algorithm; keep one of them");
    return request;
  }
  request.algorithm = present_algorithm(arguments, problem);
  return request;
}

std::string cell(const Speed& speed, const Speed& unchanged) {
  std::string change;
  if (speed.gigabytes && unchanged.gigabytes && &speed != &unchanged) {
    const double thousandths = std::round(1000 * (*speed.gigabytes / *unchanged.gigabytes - 1));
    change = fmt::format("({:+.1f}%)", (thousandths / 10) + 0.0);  // adding 0 turns -0 into 0
  }
  return fmt::format("{}{} {:>9}", speed.search_cut_short ? "~" : "",
                     speed.gigabytes ? rounded(*speed.gigabytes) : "-", change);
}

std::string partition_note(const Effect& effect) {
  std::vector<std::string> ranks;
  for (const int rank : effect.cut_off[effect.shown]) ranks.push_back(std::to_string(rank));
  if (ranks.empty()) return "";
  return fmt::format("cuts off {} {}", ranks.size() == 1 ? "rank" : "ranks", listed(ranks, 8));
}

std::string ranking(const WhatIfRequest& request, const WhatIf& answer) {
  const Effect& unchanged = answer.unchanged;
  std::vector<Row> rows{{"change", "cases", "bound"}};
  if (request.algorithm) rows[0].insert(rows[0].end(), {"present", "rebuilt", "new forest"});
  std::set<std::string> notes;
  const auto add = [&](const Effect& effect, const std::string& change, const std::string& cases) {
    Row& row = rows.emplace_back(Row{change, cases, cell(effect.bound, unchanged.bound)});
    if (!effect.exact) {
      row.back().insert(0, "<");
      notes.insert("< an upper limit; it may be out of reach");
    }
    for (const auto part : {&Effect::present, &Effect::rebuilt, &Effect::forest}) {
      if (request.algorithm) row.push_back(cell(effect.*part, unchanged.*part));
      if (!(effect.*part).reason.empty()) notes.insert("- " + (effect.*part).reason);
      if ((effect.*part).search_cut_short)
        notes.insert("~ more slices may help, but are slow to simulate");
    }
  };
  add(unchanged, "none", "");
  for (const Effect& effect : answer.effects) {
    add(effect, effect.changes.edits[effect.shown], std::to_string(effect.changes.edits.size()));
    rows.back().push_back(partition_note(effect));
  }
  std::vector<Align> aligns(rows[0].size(), Align::right);
  aligns.front() = Align::left;
  aligns.push_back(Align::left);
  std::string text = "\nAlgbw in GB/s, the worst first\n" + tabulate(rows, aligns);
  if (request.algorithm) {
    text += fmt::format("\nSimulated at {} with profile {}{}\n", to_string(request.size),
                        request.profile.name,
                        answer.protocol.empty() ? "" : ", protocol " + answer.protocol);
    text += fmt::format(
        "present: the schedule of {}, with lost paths routed again; rebuilt: laid out afresh\n",
        request.algorithm->label);
  }
  for (const std::string& line : notes) text += line + "\n";
  return text;
}

WhatIf ask_with_progress(const Problem& problem, WhatIfRequest request) {
  const ProgressBar bar;
  request.progress = [&](int done, int total) { bar.show(done, total); };
  return what_if(problem, request);
}

void run(const Arguments& arguments) {
  const Outputs outputs(arguments, {"json"}, simulation_inputs(arguments));
  const Fabric fabric = fabric_from(arguments);
  Problem problem = problem_from(arguments, fabric);
  const WhatIfRequest request = request_from(arguments, problem);
  if (request.algorithm && request.algorithm->algorithm.needs_reducing_switches)
    problem = at_place(request.algorithm->label, [&] { return problem.with_reducing_switches(); });
  const WhatIf answer = ask_with_progress(problem, request);
  outputs.emit(describe_bound(arguments.operand, problem, answer.bound) + ranking(request, answer),
               [&] { return whatif_report(arguments.operand, problem, request, answer); });
}

}  // namespace

Command whatif_command() {
  return {
      "whatif",
      "FABRIC",
      "Rank every single failure, or upgrade of a class of links, by its effect",
      {"collsim whatif a100:2 --collective allgather --fail-each link",
       "collsim whatif rail:2 --fail-each nic,switch --upgrade 2 --bound-only"},
      problem_flags(
          {Flag{"fail-each", 0, "KIND",
                "link, nic, switch or gpu; may be repeated (default, with no --upgrade: link, and "
                "upgrades by 2)",
                std::nullopt, true}
               .among({"link", "nic", "switch", "gpu"}),
           {"upgrade", 0, "FACTOR", "multiply the bandwidth of each class of links in turn"},
           {"algorithm", 'a', "SPEC", "the present one (default: ring, or direct for alltoall)"},
           {"size", 's', "SIZE", "at which to simulate", "256MiB"},
           {"bound-only", 0, "", "simulate nothing"},
           profile_flag(),
           jobs_flag()}),
      run};
}

}  // namespace collsim::cli
