#include "sim/whatif/whatif.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "algorithms/layout/rerouting.hpp"
#include "algorithms/registry.hpp"
#include "base/error.hpp"
#include "base/os/interruption.hpp"
#include "base/os/isolation.hpp"
#include "sim/model/schedule_protocols.hpp"
#include "sim/nccl/protocols.hpp"
#include "sim/simulate.hpp"
#include "topologies/routing/link_loads.hpp"

namespace collsim {
namespace {

/// Which of an Effect's speeds a worker process computes.
enum class SpeedKind : std::uint8_t { forest, rebuilt, present };

/// A worker's reply with the bound after a change.
struct BoundFigures {
  std::size_t shown = 0;
  int ranks = 0;
  std::optional<double> gigabytes = 0.0;
  bool exact = true;
};

/// A worker's reply with one speed.
struct SpeedFigures {
  std::optional<double> gigabytes{};
  Timing timing{};
  bool switches_reduce = false;
};

class WhatIfAnalysis {
 public:
  WhatIfAnalysis(const Problem& problem, const WhatIfRequest& request)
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
      present_ = build_and_simulate(problem_, *request_.algorithm);
      const Result& result = present_.results.front();
      answer_.protocol = result.nccl ? result.nccl->method : result.protocol;
      answer_.switches_reduce =
          !job_of(present_, 0).schedule->switches.empty() && !problem_.switches_reduce();
      unchanged.present = unchanged.rebuilt = {result.algbw_gigabytes, "", result.timing};
    }
    list_changes();  // slow, so done only once the algorithm is known to apply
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

  /// A sort key that puts the worst effect first.
  static std::tuple<double, int, double, double, std::string_view> severity(const Effect& effect) {
    constexpr double none = std::numeric_limits<double>::infinity();
    const auto lost = static_cast<int>(effect.cut_off[effect.shown].size());
    return {effect.bound.gigabytes.value_or(none), -lost, effect.present.gigabytes.value_or(none),
            effect.forest.gigabytes.value_or(none), effect.changes.edits.front()};
  }

  Comparison build_and_simulate(const Problem& problem, const AlgorithmChoice& choice) const {
    const Profile profile = with_protocols(request_.profile, problem.fabric());
    return compare(problem, {.sizes = {request_.size},
                             .algorithms = {choice},
                             .profile = profile,
                             .bound = Bound{},
                             .driver = request_.driver});
  }

  /// The present schedule on the changed problem. Throws an InputError if it has lost a node.
  Schedule kept_schedule(const Problem& changed, const IdVector<LinkId, LinkId>& links) const {
    if (changed.ranks() != problem_.ranks())
      throw InputError("the present schedule needs the GPU that failed");
    Schedule schedule = *job_of(present_, 0).schedule;
    const auto& nodes = changed.fabric().nodes();
    for (NodeId& node : schedule.switches) {
      const auto kept = std::ranges::find(nodes, problem_.fabric().node(node).id, &Node::id);
      if (kept == nodes.end())
        throw InputError("the present schedule needs the switch that failed");
      node = NodeId(kept - nodes.begin());
    }
    return reroute_after_edit(std::move(schedule), changed, links);
  }

  /// The busiest link's load under the present schedule, in arbitrary units; 0 if it cannot run.
  double peak_link_load(const ChangedProblem& changed) const {
    const std::optional<Problem>& problem = changed.problem();
    if (!problem) return 0;
    Schedule schedule;
    try {
      schedule = kept_schedule(*problem, changed.links());
    } catch (const InputError&) {
      return 0;
    }
    const IdVector<ConnectionId, double> chunks = chunks_sent(schedule);
    LinkLoads loads(problem->fabric());
    for (const ConnectionId id : chunks.ids()) loads.add(schedule.connections[id].path, chunks[id]);
    return loads.busiest();
  }

  /// Serialised BoundFigures, followed by a description of the bottleneck.
  std::string serialised_bound(const ChangeGroup& group) const {
    BoundFigures figures;
    double worst = 0;
    for (std::size_t i = 0; request_.algorithm && i < group.edits.size(); ++i) {
      const double load = peak_link_load(ChangedProblem(problem_, group.edits[i]));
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
        [&](int index) { return serialised_bound(effects[index].changes); },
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
          save_for_interruption(effect, "the bound", effect.bound);
          advance_progress();
        });
  }

  SpeedFigures speed_on(const Problem& problem, const AlgorithmChoice& choice) const {
    const Comparison comparison = build_and_simulate(problem, choice);
    const Result& result = comparison.results.front();
    return {result.algbw_gigabytes, result.timing,
            !job_of(comparison, 0).schedule->switches.empty()};
  }

  AlgorithmChoice synthesised() const {
    return choose_algorithm(is_personalised(problem_.collective()) ? "multipath" : "forest");
  }

  SpeedFigures speed_of(const Effect& effect, SpeedKind kind) const {
    if (&effect == &answer_.unchanged) return speed_on(problem_, synthesised());
    const ChangedProblem changed(problem_, effect.changes.edits[effect.shown]);
    const std::optional<Problem>& problem = changed.problem();
    if (!problem || !request_.algorithm) return {0.0};
    if (kind == SpeedKind::forest) return speed_on(*problem, synthesised());
    if (kind == SpeedKind::rebuilt) return speed_on(*problem, *request_.algorithm);
    Job job = job_of(present_, 0);
    const Schedule schedule = kept_schedule(*problem, changed.links());
    const Profile profile = with_protocols(request_.profile, problem->fabric());
    if (profile.under(job.protocol).name == "ll128" &&
        may_use_ll128(*job.schedule, problem_.fabric(), profile) &&
        !may_use_ll128(schedule, problem->fabric(), profile))
      job.protocol = protocols_for(schedule, profile, false).front();
    job.schedule = &schedule;
    const Seconds time =
        simulate_together({&job, 1}, problem->fabric(), profile, false, request_.driver)
            .jobs.front()
            .time;
    if (time <= Seconds{}) return {};
    return {static_cast<double>(request_.size.count) / time.count() / 1e9,
            {},
            !schedule.switches.empty()};
  }

  void simulate_all() {
    struct Task {
      Effect* effect;
      SpeedKind kind;
      Speed* speed;
    };
    std::vector<Task> tasks;  // the slowest kinds first, to keep the cores busy to the end
    tasks.reserve((3 * answer_.effects.size()) + 1);
    for (Effect& effect : answer_.effects)
      tasks.push_back({&effect, SpeedKind::forest, &effect.forest});
    tasks.push_back({&answer_.unchanged, SpeedKind::forest, &answer_.unchanged.forest});
    for (Effect& effect : answer_.effects) {
      tasks.push_back({&effect, SpeedKind::rebuilt, &effect.rebuilt});
      tasks.push_back({&effect, SpeedKind::present, &effect.present});
    }
    run_in_processes(
        static_cast<int>(tasks.size()), request_.jobs,
        [&](int index) { return to_bytes(speed_of(*tasks[index].effect, tasks[index].kind)); },
        [&](int index, const std::string& bytes) {
          const auto figures = from_bytes<SpeedFigures>(bytes);
          *tasks[index].speed = {figures.gigabytes, "", figures.timing};
          if (!figures.switches_reduce)
            check_against_bound(*tasks[index].effect, *tasks[index].speed);
          const std::array descriptions{"a forest", "the algorithm rebuilt",
                                        "the present schedule"};
          save_for_interruption(*tasks[index].effect,
                                descriptions.at(static_cast<std::size_t>(tasks[index].kind)),
                                *tasks[index].speed);
          advance_progress();
        },
        {.failed = [&](int index, const std::string& reason) {
          *tasks[index].speed = {std::nullopt, reason};
          advance_progress();
        }});
  }

  static void check_against_bound(const Effect& effect, const Speed& speed) {
    if (!effect.bound.gigabytes || speed.gigabytes <= *effect.bound.gigabytes * (1 + 1e-9)) return;
    throw RunError("a schedule simulates above the bound, which is a fault in collsim");
  }

  /// Saves a finished figure, to be shown if the run is interrupted.
  static void save_for_interruption(const Effect& effect, std::string_view what,
                                    const Speed& speed) {
    if (!speed.gigabytes) return;
    const std::vector<std::string>& edits = effect.changes.edits;
    os::add_partial_result(fmt::format("{} after {}: {:.6g} GB/s", what,
                                       edits.empty() ? "no change" : edits[effect.shown],
                                       *speed.gigabytes));
  }

  void advance_progress() {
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
  return WhatIfAnalysis(problem, request).run();
}

}  // namespace collsim
