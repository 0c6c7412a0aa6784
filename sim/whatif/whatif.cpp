#include "sim/whatif/whatif.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "algorithms/layout/rerouting.hpp"
#include "algorithms/registry.hpp"
#include "base/error.hpp"
#include "base/os/interruption.hpp"
#include "base/os/isolation.hpp"
#include "sim/nccl/protocols.hpp"
#include "sim/simulate.hpp"
#include "topologies/routing/link_loads.hpp"

namespace collsim {
namespace {

/// A part of an effect that one process works out.
enum class Part : std::uint8_t { forest, rebuilt, present };

struct BoundFigures {
  std::size_t shown = 0;
  int ranks = 0;
  std::optional<double> gigabytes = 0.0;
  bool exact = true;
};

struct SpeedFigures {
  std::optional<double> gigabytes{};
  bool search_cut_short = false;
};

class Enquiry {
 public:
  Enquiry(const Problem& problem, const WhatIfRequest& request)
      : problem_(problem), request_(request), answer_{compute_bound(problem)} {
    for (const std::string& kind : request.failing)
      at_place("--fail-each " + kind, [&] { require_can_fail(kind); });
  }

  WhatIf run() && {
    Effect& unchanged = answer_.unchanged;
    unchanged.ranks = problem_.ranks();
    unchanged.exact = answer_.bound.exact;
    if (answer_.bound.algbw) unchanged.bound = {answer_.bound.algbw->gigabytes_per_second()};
    if (request_.algorithm) {
      present_ = run_afresh(problem_, *request_.algorithm);
      const Result& result = present_.results.front();
      answer_.protocol = result.protocol;
      unchanged.present = unchanged.rebuilt = {result.algbw_gigabytes, "", result.search_cut_short};
    }
    list_changes();  // which can be slow, and so comes after an algorithm may be refused
    find_bounds();
    if (request_.algorithm) simulate_all();
    std::ranges::sort(answer_.effects, {}, severity);
    return std::move(answer_);
  }

 private:
  void list_changes() {
    const auto add = [&](std::vector<ChangeGroup> groups) {
      for (ChangeGroup& group : groups) answer_.effects.push_back({std::move(group)});
    };
    for (const std::string& kind : request_.failing)
      add(at_place("--fail-each " + kind, [&] { return single_failures(problem_, kind); }));
    if (request_.upgrade) add(class_upgrades(problem_.fabric(), *request_.upgrade));
  }

  static std::tuple<double, int, double, double, std::string_view> severity(const Effect& effect) {
    constexpr double none = std::numeric_limits<double>::infinity();
    const auto lost = static_cast<int>(effect.cut_off[effect.shown].size());
    return {effect.bound.gigabytes.value_or(none), -lost, effect.present.gigabytes.value_or(none),
            effect.forest.gigabytes.value_or(none), effect.changes.edits.front()};
  }

  Comparison run_afresh(const Problem& problem, const AlgorithmChoice& choice) const {
    const Profile profile = with_protocols(request_.profile, problem.fabric());
    return compare(
        problem,
        {.sizes = {request_.size}, .algorithms = {choice}, .profile = profile, .bound = Bound{}});
  }

  bool keeps_schedule(const ChangedProblem& changed) const {
    return request_.algorithm && changed.problem() &&
           changed.problem()->ranks() == problem_.ranks() &&
           job_of(present_, 0).schedule->switches.empty();
  }

  /// How long the busiest link takes under the present schedule, in some unit.
  double strain(const ChangedProblem& changed) const {
    const std::optional<Problem>& problem = changed.problem();
    if (!problem || !keeps_schedule(changed)) return 0;
    const Schedule schedule =
        carried_over(*job_of(present_, 0).schedule, *problem, changed.links());
    const IdVector<ConnectionId, double> chunks = chunks_sent(schedule);
    LinkLoads loads(problem->fabric());
    for (const ConnectionId id : chunks.ids()) loads.add(schedule.connections[id].path, chunks[id]);
    return loads.busiest();
  }

  /// BoundFigures, and then the bottleneck in words.
  std::string bound_of(const ChangeGroup& group) const {
    BoundFigures figures;
    double worst = 0;
    for (std::size_t i = 0; request_.algorithm && i < group.edits.size(); ++i) {
      const double load = strain(ChangedProblem(problem_, group.edits[i]));
      if (load <= worst * (1 + 1e-9)) continue;
      worst = load;
      figures.shown = i;
    }
    const ChangedProblem changed(problem_, group.edits[figures.shown]);
    const std::optional<Problem>& problem = changed.problem();
    if (!problem) return to_bytes(figures);
    const Bound bound = compute_bound(*problem);
    figures = {figures.shown, problem->ranks(), std::nullopt, bound.exact};
    if (bound.algbw) figures.gigabytes = bound.algbw->gigabytes_per_second();
    return to_bytes(figures) + bound.description;
  }

  void find_bounds() {
    std::vector<Effect>& effects = answer_.effects;
    total_ = static_cast<int>(effects.size());
    if (request_.algorithm) total_ = (4 * total_) + 1;
    run_in_processes(
        static_cast<int>(effects.size()), request_.jobs,
        [&](int index) { return bound_of(effects[index].changes); },
        [&](int index, const std::string& bytes) {
          Effect& effect = effects[index];
          const auto figures = from_bytes<BoundFigures>(bytes);
          effect.shown = figures.shown;
          effect.ranks = figures.ranks;
          effect.bound = {figures.gigabytes};
          effect.exact = figures.exact;
          effect.bottleneck = bytes.substr(sizeof figures);
          effect.cut_off.resize(effect.changes.edits.size());
          for (std::size_t i = 0; effect.ranks == 0 && i < effect.cut_off.size(); ++i)
            effect.cut_off[i] = ChangedProblem(problem_, effect.changes.edits[i]).cut_off();
          if (!problem_.barred().empty())
            effect.relays = ChangedProblem(problem_, effect.changes.edits[effect.shown]).relays();
          keep(effect, "the bound", effect.bound);
          count_one();
        });
  }

  SpeedFigures speed_on(const Problem& problem, const AlgorithmChoice& choice) const {
    const Result result = run_afresh(problem, choice).results.front();
    return {result.algbw_gigabytes, result.search_cut_short};
  }

  SpeedFigures speed_of(const Effect& effect, Part part) const {
    if (&effect == &answer_.unchanged) return speed_on(problem_, choose_algorithm("forest"));
    const ChangedProblem changed(problem_, effect.changes.edits[effect.shown]);
    const std::optional<Problem>& problem = changed.problem();
    if (!problem || !request_.algorithm) return {0.0};
    if (part == Part::forest) return speed_on(*problem, choose_algorithm("forest"));
    if (part == Part::rebuilt) return speed_on(*problem, *request_.algorithm);
    if (!job_of(present_, 0).schedule->switches.empty())
      throw InputError("a schedule that runs on switches cannot be routed again");
    if (!keeps_schedule(changed))
      throw InputError("the present schedule needs the GPU that failed");
    Job job = job_of(present_, 0);
    const Schedule schedule = carried_over(*job.schedule, *problem, changed.links());
    job.schedule = &schedule;
    const Profile profile = with_protocols(request_.profile, problem->fabric());
    const Seconds time =
        simulate_together({&job, 1}, problem->fabric(), profile, false).jobs.front().time;
    if (time <= Seconds{}) return {};
    return {static_cast<double>(request_.size.count) / time.count() / 1e9};
  }

  void simulate_all() {
    struct Task {
      Effect* effect;
      Part part;
      Speed* speed;
    };
    std::vector<Task> tasks;  // the slowest kinds first, to keep the cores busy to the end
    tasks.reserve((3 * answer_.effects.size()) + 1);
    for (Effect& effect : answer_.effects) tasks.push_back({&effect, Part::forest, &effect.forest});
    tasks.push_back({&answer_.unchanged, Part::forest, &answer_.unchanged.forest});
    for (Effect& effect : answer_.effects) {
      tasks.push_back({&effect, Part::rebuilt, &effect.rebuilt});
      tasks.push_back({&effect, Part::present, &effect.present});
    }
    run_in_processes(
        static_cast<int>(tasks.size()), request_.jobs,
        [&](int index) { return to_bytes(speed_of(*tasks[index].effect, tasks[index].part)); },
        [&](int index, const std::string& bytes) {
          const auto figures = from_bytes<SpeedFigures>(bytes);
          *tasks[index].speed = {figures.gigabytes, "", figures.search_cut_short};
          check_against_bound(*tasks[index].effect, *tasks[index].speed);
          const std::array parts{"a forest", "the algorithm rebuilt", "the present schedule"};
          keep(*tasks[index].effect, parts.at(static_cast<std::size_t>(tasks[index].part)),
               *tasks[index].speed);
          count_one();
        },
        {.failed = [&](int index, const std::string& reason) {
          *tasks[index].speed = {std::nullopt, reason};
          count_one();
        }});
  }

  static void check_against_bound(const Effect& effect, const Speed& speed) {
    if (!effect.bound.gigabytes || speed.gigabytes <= *effect.bound.gigabytes * (1 + 1e-9)) return;
    throw RunError("a schedule simulates above the bound, which is a fault in collsim");
  }

  static void keep(const Effect& effect, std::string_view what, const Speed& speed) {
    if (!speed.gigabytes) return;
    const std::vector<std::string>& edits = effect.changes.edits;
    os::keep_finished(fmt::format("{} after {}: {:.6g} GB/s", what,
                                  edits.empty() ? "no change" : edits[effect.shown],
                                  *speed.gigabytes));
  }

  void count_one() {
    if (request_.progress) request_.progress(++done_, total_);
  }

  const Problem& problem_;
  const WhatIfRequest& request_;
  WhatIf answer_;
  Comparison present_;
  int done_ = 0;
  int total_ = 0;
};

}  // namespace

WhatIf what_if(const Problem& problem, const WhatIfRequest& request) {
  if (problem.ranks() == 1) throw InputError("a single rank sends nothing, so no change matters");
  return Enquiry(problem, request).run();
}

}  // namespace collsim
