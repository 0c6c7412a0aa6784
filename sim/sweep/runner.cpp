#include "sim/sweep/runner.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/os/isolation.hpp"
#include "sim/report.hpp"
#include "sim/reports/parts.hpp"
#include "sim/sweep/saved_points.hpp"

namespace collsim {
namespace {

using Clock = std::chrono::steady_clock;

/// An entry that lacks points.
struct Task {
  const SweepCase* of;
  const Problem* problem;
  const SweepEntry* entry;
  std::size_t old_records = 0;
  int lacking = 0;

  /// Most schedules have about this many messages.
  double weight() const { return static_cast<double>(problem->ranks()) * problem->ranks(); }
};

class Runner {
 public:
  Runner(const SweepPlan& plan, std::filesystem::path folder,
         const std::function<void(const SweepProgress&)>& progress)
      : sizes_(plan.study.sizes), folder_(std::move(folder)), progress_(progress) {
    std::set<std::string> seen;
    for (const SweepCase& one : plan.cases) {
      const Problem* problem = one.problem ? &*one.problem : nullptr;
      if (problem == nullptr) continue;
      const bool bounded = bound_in(Journal::peek(journal_path(folder_, one.key))).has_value();
      for (const SweepEntry& entry : one.entries) {
        if (!seen.insert(entry.key).second) continue;
        const std::vector<Json> records = Journal::peek(journal_path(folder_, entry.key));
        Task task{&one, problem, &entry, records.size()};
        task.lacking = static_cast<int>(lacking(task, records).size());
        total_ += static_cast<int>(sizes_.size());
        weight_ += task.lacking * task.weight();
        if (task.lacking > 0 || !bounded) tasks_.push_back(task);
      }
    }
    // The largest first, so that the cores end together. Neighbours are of different cases, so
    // that one need not wait for the other's bound.
    std::ranges::sort(tasks_, {}, [](const Task& task) {
      return std::tuple(-task.weight(), task.of->entries.data() - task.entry, task.of);
    });
  }

  SweepWork run(int jobs, const Launch& launch) {
    // A process takes its own share, and then the others' from the far end. Locks alone would
    // divide the work; the shares do so where there are none.
    std::vector<const Task*> order;
    for (int i = launch.index; i < std::ssize(tasks_); i += launch.count)
      order.push_back(&tasks_[i]);
    for (int i = static_cast<int>(tasks_.size()) - 1; i >= 0; --i) {
      if (i % launch.count != launch.index) order.push_back(&tasks_[i]);
    }
    // What others were at is waited for, and finished here if they died.
    run_tasks(run_tasks(order, jobs, false), jobs, true);
    return work_;
  }

 private:
  struct Outcome {
    bool taken_by_another = false;
    SweepWork work{};
  };

  std::vector<Bytes> lacking(const Task& task, const std::vector<Json>& records) const {
    const SavedPoints saved = points_in(records, task.old_records);
    std::vector<Bytes> sizes = sizes_;
    std::erase_if(sizes, [&](Bytes size) { return saved.contains(size.count); });
    return sizes;
  }

  void give_up(const Task& task, const Journal& journal, const char* status,
               const std::string& reason) const {
    for (const Bytes size : lacking(task, journal.records()))
      journal.append({{"size_bytes", size.count}, {status, reason}});
  }

  /// Only its rate, which is all that a comparison needs.
  Bound bound_of(const Task& task, SweepWork& work) const {
    const Journal journal(journal_path(folder_, task.of->key), true);
    std::vector<Json> records = journal.records();
    if (!bound_in(records)) {
      Json bound =
          report::for_problem("", "", *task.problem, compute_bound(*task.problem))["bound"];
      bound.erase("cut");
      bound.erase("parts");
      journal.append(records.emplace_back(std::move(bound)));
      ++work.bounds;
    }
    const std::optional<SavedBound> saved = bound_in(records);
    return {saved ? saved->rate : std::nullopt};
  }

  Outcome perform(const Task& task, int jobs, bool wait) const {
    const Journal journal(journal_path(folder_, task.entry->key), wait);
    if (!journal.held()) return {true};
    SweepWork work;
    CompareRequest request{.sizes = lacking(task, journal.records()),
                           .algorithms = {task.entry->choice},
                           .profile = *task.of->profile,
                           .jobs = jobs,
                           .bound = bound_of(task, work)};
    if (request.sizes.empty()) return {false, work};
    request.finished = [&](const Result& result) {
      journal.append({{"size_bytes", result.size.count}, {"result", result_json(result)}});
    };
    request.failed = [&](Bytes size, const std::string& reason) {
      journal.append({{"size_bytes", size.count}, {"failed", reason}});
    };
    work.points = static_cast<int>(request.sizes.size());
    try {
      compare(*task.problem, request);
      ++work.builds;
    } catch (const InputError& error) {
      give_up(task, journal, "skipped", error.what());
    }
    return {false, work};
  }

  /// Returns those that another process was at.
  std::vector<const Task*> run_tasks(const std::vector<const Task*>& tasks, int jobs, bool wait) {
    const auto count = static_cast<int>(tasks.size());
    const int jobs_each = std::max(1, jobs / std::max(count, 1));
    std::vector<const Task*> left;
    run_in_processes(
        count, jobs, [&](int index) { return to_bytes(perform(*tasks[index], jobs_each, wait)); },
        [&](int index, const std::string& bytes) {
          const auto outcome = from_bytes<Outcome>(bytes);
          if (outcome.taken_by_another) left.push_back(tasks[index]);
          work_.points += outcome.work.points;
          work_.bounds += outcome.work.bounds;
          work_.builds += outcome.work.builds;
        },
        {.failed =
             [&](int index, const std::string& reason) {
               const Journal journal(journal_path(folder_, tasks[index]->entry->key), true);
               give_up(*tasks[index], journal, "failed", reason);
             },
         .tick = [this] { look_at_progress(); }});
    return left;
  }

  // From the folder, which shows the other processes' points too.
  void look_at_progress() {
    const Clock::time_point start = Clock::now();
    if (!progress_ || start < next_look_) return;
    SweepProgress progress{total_, total_, 1};
    for (Task& task : tasks_) {
      if (task.lacking == 0) continue;
      task.lacking = static_cast<int>(
          lacking(task, Journal::peek(journal_path(folder_, task.entry->key))).size());
      progress.done -= task.lacking;
      progress.share -= task.lacking * task.weight() / weight_;
    }
    progress_(progress);
    next_look_ = start + std::chrono::milliseconds(400) + 50 * (Clock::now() - start);
  }

  const std::vector<Bytes>& sizes_;
  std::filesystem::path folder_;
  const std::function<void(const SweepProgress&)>& progress_;
  std::vector<Task> tasks_;
  int total_ = 0;
  double weight_ = 0;
  Clock::time_point next_look_;
  SweepWork work_;
};

}  // namespace

SweepWork run_sweep(const SweepPlan& plan, const std::filesystem::path& folder, int jobs,
                    const Launch& launch,
                    const std::function<void(const SweepProgress&)>& progress) {
  std::error_code error;
  std::filesystem::create_directories(journal_path(folder, ""), error);
  if (error) throw InputError("cannot write in \"{}\": {}", folder.string(), error.message());
  return Runner(plan, folder, progress).run(jobs, launch);
}

}  // namespace collsim
