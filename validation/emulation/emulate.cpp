#include "validation/emulation/emulate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "algorithms/registry.hpp"
#include "base/io/json.hpp"
#include "base/os/isolation.hpp"
#include "base/text.hpp"
#include "sim/simulate.hpp"
#include "sim/tuning.hpp"
#include "topologies/routing/striping.hpp"
#include "validation/emulation/shaped_network.hpp"
#include "validation/prediction/correct_results.hpp"
#include "validation/runner/local_job.hpp"
#include "validation/runner/planning.hpp"
#include "validation/runner/run_rank.hpp"

namespace collsim::real {
namespace {

constexpr std::size_t max_emulated_gpus = 128;
constexpr Bandwidth slowest_link{100'000};

/// Returns the fabric as it is emulated: the same link ids, with scaled bandwidths and no
/// latencies, which token buckets cannot add. A socket cannot stripe, so the lead link of each pool
/// gets the pool's bandwidth, and link classes are renamed so that none stripes.
Fabric as_emulated(const Fabric& fabric, double scale) {
  if (fabric.adaptive) {
    throw InputError(
        "adaptive routing cannot be emulated, as a socket keeps to one path; use the fabric "
        "without it, or with one wide spine");
  }
  Fabric result;
  for (const Node& node : fabric.nodes()) result.add_node(node);
  const Striping striping(fabric);
  for (const LinkId id : fabric.links().ids()) {
    Link link = striping.lead(id) == id ? striping.pooled(id) : fabric.link(id);
    if (striping.any()) link.link_class = "emulated " + link.link_class;
    if (link.bandwidth * scale < slowest_link) {
      throw InputError(
          "at --scale {:.6g}, the link from {} to {} would be under {}, which is too slow to "
          "emulate; {}",
          scale, fabric.node(link.from).id, fabric.node(link.to).id, to_string(slowest_link),
          link.bandwidth < slowest_link ? "give it more bandwidth"
                                        : "give a larger --scale, up to 1, or a smaller fabric");
    }
    result.add_one_way_link(link.from, link.to, {link.bandwidth * scale, {}, link.link_class});
  }
  return result;
}

/// An algorithm's candidate schedules. Each becomes a Routine the first time that it is chosen.
class Candidates {
 public:
  Candidates(AlgorithmChoice choice, const Problem& problem)
      : choice_(std::move(choice)),
        schedules_(make_schedules(choice_, problem)),
        routines_(schedules_.size()) {}

  int slices() const { return choice_.slices; }
  std::span<const Schedule> schedules() const { return schedules_; }
  std::shared_ptr<const Routine> routine(std::size_t index) {
    if (!routines_[index])
      routines_[index] = make_routine(choice_.label, choice_, schedules_[index]);
    return routines_[index];
  }

 private:
  AlgorithmChoice choice_;
  std::vector<Schedule> schedules_;
  std::vector<std::shared_ptr<const Routine>> routines_;
};

/// Chooses the schedule and the slices for one size. Messages are free in `profile`, but real ones
/// take processor time. The choice therefore assumes a cost for each message, and the slices are
/// then halved until this machine can handle that many messages.
Point choose_point(Candidates& candidates, const Fabric& emulated, Profile profile, Bytes size,
                   const JobSettings& settings, SimGridDriver driver) {
  constexpr double messages_per_second = 30'000;  // on one core
  profile.other_classes.per_message = Seconds(200e-6);
  const Timing best =
      simulate_best(candidates.schedules(), emulated, profile, size, candidates.slices(), driver);
  const auto routine = candidates.routine(best.schedule);
  const double max_messages = messages_per_second * usable_cores() * best.time.count();
  int slices = best.slices;
  while (candidates.slices() == automatic && slices > 1 &&
         static_cast<double>(routine->census.messages * slices) > max_messages)
    slices /= 2;
  return make_point(routine, size, slices, settings);
}

struct EmulationPlan {
  Job job;
  std::vector<Seconds> times{};  ///< predicted, for each of the job's points
};

EmulationPlan plan_emulation(const Problem& problem, const Fabric& emulated, const Profile& profile,
                             const EmulationRequest& request) {
  JobSettings settings = request.settings;
  settings.spin = {};  // the processors are needed for the links
  EmulationPlan result{{settings, problem.group(), problem.shape()}};
  std::vector<std::vector<Point>> by_size(request.sizes.size());
  result.job.skipped = for_each_algorithm(request.algorithms, [&](const std::string& spec) {
    if (spec_name(spec) == native_algorithm)
      throw InputError("emulation takes only algorithms that it can name and route");
    Candidates candidates(choose_algorithm(spec), problem);
    for (std::size_t i = 0; i < request.sizes.size(); ++i) {
      by_size[i].push_back(
          choose_point(candidates, emulated, profile, request.sizes[i], settings, request.driver));
    }
  });
  for (const std::vector<Point>& points : by_size) {
    for (const Point& point : points) {
      const Bytes size =
          padded_size(problem.shape(), point.binding.block_elements, settings.reduction.type);
      result.times.push_back(simulate(point.routine->schedule, emulated, profile, size,
                                      point.binding.slices, request.driver)
                                 .time);
      result.job.points.push_back(point);
    }
  }
  return result;
}

/// Returns the run's report, with the links' byte counters, as text for the parent process. Takes
/// this process out of the host's network for good.
std::string run_on_shaped_network(const Fabric& emulated, const Job& job,
                                  const EmulationRequest& request) {
  std::set<Path> paths;
  for (const Point& point : job.points) {
    for (const Connection& connection : point.routine->schedule.connections)
      paths.insert(connection.path);
  }
  const ShapedNetwork network(emulated, paths);
  const auto ranks = static_cast<int>(emulated.gpus().size());
  const auto rank_main = [&](Rendezvous rendezvous, RankHooks hooks) {
    hooks.progress = request.progress;
    hooks.backend = [&](const RankContext& context) {
      return make_tcp_backend(context, network.path_hosts());
    };
    rendezvous.own_address = network.enter(emulated.gpus()[rendezvous.launch.rank]);
    return run_rank(job, rendezvous, hooks);
  };
  Json report =
      run_local_job("", job, open_rendezvous(ranks, ShapedNetwork::hub_address()), rank_main);
  report["carried"] = Json::array();
  for (const auto& [link, bytes] : network.carried_bytes())
    report["carried"].push_back({link.value, bytes});
  return json_text(report);
}

/// The time of all processors since the machine started, in ticks.
struct ProcessorTime {
  double total = 0;
  double idle = 0;
};

ProcessorTime processor_time() {
  std::ifstream counters("/proc/stat");  // "cpu user nice system idle iowait irq softirq steal"
  counters.ignore(3);
  ProcessorTime time;
  for (int column = 0; column < 8; ++column) {
    double ticks = 0;
    counters >> ticks;
    time.total += ticks;
    if (column == 3 || column == 4) time.idle += ticks;
  }
  return time;
}

std::vector<std::string> notes_on(const Fabric& fabric, double scale) {
  std::vector<std::string> notes;
  if (scale != 1) {
    notes.push_back(
        fmt::format("Every bandwidth was multiplied by {:.6g}, which --scale sets. Measured and "
                    "predicted times are those of that slower fabric.",
                    scale));
  }
  if (std::ranges::any_of(fabric.links(),
                          [](const Link& link) { return link.latency > Seconds{}; }))
    notes.emplace_back(
        "The links' latencies are not emulated, and are left out of the prediction too.");
  notes.emplace_back(tcp_caveat);
  return notes;
}

}  // namespace

double affordable_scale(const Fabric& fabric, int cores) {
  // Two cores carry about 5 Gbit/s in all, and one link is served by one core at a time.
  constexpr double bits_per_core = 2e9;
  constexpr double bits_per_link = 1e9;
  double total = 0;
  for (const NodeId gpu : fabric.gpus())
    total += static_cast<double>(fabric.bandwidth_at(gpu, Direction::forward).bits_per_second);
  double excess = total / (bits_per_core * cores);
  for (const Link& link : fabric.links())
    excess = std::max(excess, static_cast<double>(link.bandwidth.bits_per_second) / bits_per_link);
  return 1 / std::max(std::ceil(excess), 1.0);
}

Validation emulate(const Problem& problem, const EmulationRequest& request) {
  const Fabric& fabric = problem.fabric();
  if (fabric.gpus().size() > max_emulated_gpus)
    throw InputError("emulation takes up to {} GPUs, and this fabric has {}", max_emulated_gpus,
                     fabric.gpus().size());
  const double scale = request.scale.value_or(affordable_scale(fabric, usable_cores()));
  const Fabric emulated = as_emulated(fabric, scale);
  Validation validation{.profile = {.name = "shaped TCP"}, .notes = notes_on(fabric, scale)};
  validation.profile.other_classes.efficiency = ShapedNetwork::goodput;

  const EmulationPlan plan = plan_emulation(problem, emulated, validation.profile, request);
  require_memory(plan.job, problem.ranks());
  const Repeats& repeats = request.settings.repeats;
  Seconds total{};
  for (const Seconds time : plan.times)
    total += time * (1 + repeats.warmup.value_or(0) + repeats.iterations.value_or(3));
  if (request.announce) request.announce(total);

  Json report;
  const ProcessorTime before = processor_time();
  run_in_processes(
      1, 1, [&](int /*index*/) { return run_on_shaped_network(emulated, plan.job, request); },
      [&](int /*index*/, const std::string& text) { report = parse_json(text); });
  const ProcessorTime after = processor_time();
  const double busy = 1 - ((after.idle - before.idle) / (after.total - before.total));
  if (busy > 0.8) {
    validation.notes.push_back(
        fmt::format("The machine's processors were {:.0f}% busy, which slows the links. Stop other "
                    "work, or halve the links' rates with --scale {:.6g}.",
                    100 * busy, scale / 2));
  }
  const RunRecord record = read_correct_results(report);
  for (const RunRecord::Result& result : record.results) {
    validation.observations.push_back(result.observation);
    validation.observations.back().predicted = plan.times.at(result.position);
  }
  validation.skipped = record.skipped;
  validation.failure = record.failure;
  EmulationFacts& facts = validation.emulation.emplace(EmulationFacts{scale});
  for (const Json& entry : report.at("carried"))
    facts.carried_bytes[LinkId(entry[0].get<int>())] = entry[1];
  return validation;
}

}  // namespace collsim::real
