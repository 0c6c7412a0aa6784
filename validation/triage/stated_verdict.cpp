#include "validation/triage/stated_verdict.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace collsim {
namespace {

/// A fault counts if it costs this much, both in the simulation and in the measured time.
constexpr double least_cost = 1.08;
/// NCCL_ALGO and NCCL_PROTO are often set on purpose: on two hosts, a ring measures the NICs, at
/// half the busbw of a tree. They are a fault only beyond that.
constexpr double least_cost_of_a_choice = 2.05;

using FaultList = std::vector<const StatedFault*>;

/// Undoes what NCCL says it chose, since it chose that because of the faults.
void forget_stated_method(Experiment& experiment) {
  LoggedCall& logged = experiment.calls.front();
  if (!logged.method_is_stated) return;
  logged.method_is_stated = false;
  logged.forced = logged.allowed_by_settings;
  logged.call.min_channels = logged.metadata.min_channels;
  logged.call.max_channels = logged.metadata.max_channels;
}

void use_rings(Experiment& experiment) {
  experiment.calls.front().forced = only_method({NcclAlgorithm::ring, Protocol::simple});
}

class FaultScale {
 public:
  FaultScale(const StatedRun& run, const TriageRow& row, bool beyond_range, bool is_large)
      : run_(run),
        row_(row),
        measured_(row.logged->measured),
        beyond_range_(beyond_range),
        is_large_(is_large) {
    for (const StatedFault& fault : run.findings.faults) {
      if (fault.kind == FaultKind::forced_method) {
        choice_ = &fault;
      } else {
        accidents_.push_back(&fault);
      }
    }
    best_ = time_without(accidents_);
  }

  StatedVerdict weigh() && {
    FaultList hidden;
    for (const StatedFault* fault : accidents_) {
      if (costs_time(*fault)) {
        costly_.push_back(fault);
      } else if (is_hidden(*fault)) {
        hidden.push_back(fault);
      } else {
        verdict_.remarks.push_back(
            fmt::format("It costs this run little that {}.", fault->statement));
      }
    }
    if (choice_ != nullptr && is_large_) weigh_choice();
    const bool any_costly = !costly_.empty();
    for (const StatedFault* fault : hidden) {
      costly_.insert(std::ranges::upper_bound(costly_, fault->kind, {}, &StatedFault::kind), fault);
    }
    if (!costly_.empty()) name_faults(any_costly ? gain() : hidden_cost());
    return std::move(verdict_);
  }

 private:
  /// The row's time with the `mended` faults gone, and the run's others present.
  Seconds time_without(const FaultList& mended, bool by_rings = false) const {
    std::vector<Change> changes{forget_stated_method};
    std::ranges::copy(run_.findings.corrections, std::back_inserter(changes));
    for (const StatedFault& fault : run_.findings.faults) {
      const bool gone = std::ranges::count(mended, &fault) > 0;
      std::ranges::copy(gone ? fault.mend : fault.inflict, std::back_inserter(changes));
    }
    if (by_rings) changes.emplace_back(use_rings);
    const auto call = static_cast<std::size_t>(row_.logged - run_.as_run.calls.data());
    return time_after(run_.described, call, changes, run_.profile);
  }

  FaultList all_but(const StatedFault& fault) const {
    FaultList others = accidents_;
    std::erase(others, &fault);
    return others;
  }

  bool costs_time(const StatedFault& fault) const {
    const bool may_explain = beyond_range_ && is_large_ && !fault.cost_is_known;
    return measured_ >= best_ * least_cost &&
           (may_explain || time_without(all_but(fault)) >= best_ * least_cost);
  }

  /// True if the hardware is degraded and the times fit that, but NCCL has taken a method that
  /// makes up for it. Rings use every link evenly, and so show it.
  bool is_hidden(const StatedFault& fault) const {
    return is_large_ && fault.kind <= FaultKind::lost_gpu_links &&
           measured_ >= row_.predicted.low &&
           time_without(all_but(fault), true) >= time_without(accidents_, true) * least_cost;
  }

  void weigh_choice() {
    FaultList all = accidents_;
    all.push_back(choice_);
    const Seconds free = time_without(all);
    const double cost = std::min(best_, measured_) / free;
    if (cost >= least_cost_of_a_choice) {
      costly_.push_back(choice_);
      best_ = free;
    } else if (cost >= least_cost && costly_.empty() && !beyond_range_) {
      verdict_.remarks.push_back(
          fmt::format("Also, {}; without it, expect {}.", choice_->statement, figure(free)));
    }
  }

  std::string figure(Seconds time) const {
    return is_large_ ? fmt::format("{:.4g} GB/s busbw", busbw_of(run_.as_run, row_, time))
                     : fmt::format("{:.4g} us", microseconds(time));
  }

  std::string remedy() const {
    return costly_.size() > 1 ? "with those mended" : costly_.front()->remedy;
  }

  std::string gain() const {
    const bool explained =
        !beyond_range_ || !std::ranges::all_of(costly_, &StatedFault::cost_is_known);
    if (!explained) {
      return fmt::format("that accounts only for a fall from {} to {}", figure(best_),
                         figure(row_.predicted.time));
    }
    return fmt::format("{}, expect {}, or {:.3g} times as fast", remedy(), figure(best_),
                       measured_ / best_);
  }

  std::string hidden_cost() const {
    return fmt::format("its method hides that, but a ring would get {}, and {} {}",
                       figure(time_without({}, true)), figure(time_without(accidents_, true)),
                       remedy());
  }

  void name_faults(const std::string& cost) {
    std::string statements;
    Diagnosis& diagnosis = verdict_.diagnosis;
    for (const StatedFault* fault : costly_) {
      statements += (statements.empty() ? "" : "; and ") + fault->statement;
      diagnosis.sentences.push_back(fmt::format(
          "To check: {}.",
          how_to_confirm(fault->kind, run_.as_run.layout.amd, run_.as_run.fabric->transport)));
      diagnosis.faults.push_back({fault->kind, true});
      verdict_.may_hide_others = verdict_.may_hide_others || !fault->cost_is_known;
    }
    diagnosis.verdict = Verdict::slow;
    diagnosis.sentences.insert(
        diagnosis.sentences.begin(),
        fmt::format("Slow: {}. The run gave {} at {}; {}.", statements, figure(measured_),
                    to_string(row_.logged->call.size), cost));
  }

  const StatedRun& run_;
  const TriageRow& row_;
  Seconds measured_;
  bool beyond_range_;
  bool is_large_;
  FaultList accidents_;  // all faults but the choice of method
  const StatedFault* choice_ = nullptr;
  FaultList costly_;
  Seconds best_{};  // with the faults mended
  StatedVerdict verdict_;
};

}  // namespace

Seconds time_after(const Experiment& described, std::size_t call, std::span<const Change> changes,
                   const Profile& profile) {
  Experiment one = described;
  one.calls = {described.calls[call]};
  return predict(changed(std::move(one), changes), profile).front().time;
}

void drop_refuted_faults(StatedFindings& findings, const Experiment& described,
                         const Profile& profile) {
  constexpr double far_slower = 1.5;
  constexpr double near = 1.3;
  const auto largest = std::ranges::max_element(
      described.calls, {}, [](const LoggedCall& logged) { return logged.call.size; });
  const auto call = static_cast<std::size_t>(largest - described.calls.begin());
  std::erase_if(findings.faults, [&](const StatedFault& fault) {
    if (largest->schedule || fault.kind == FaultKind::forced_method) return false;
    const Seconds with = time_after(described, call, fault.inflict, profile);
    if (with < largest->measured * far_slower ||
        largest->measured > time_after(described, call, fault.mend, profile) * near)
      return false;
    findings.clashes.push_back(
        fmt::format("the files say that {}, but {} would then take {:.4g} us, and it took {:.4g}; "
                    "so that is passed over",
                    fault.statement, to_string(largest->call.size), microseconds(with),
                    microseconds(largest->measured)));
    std::ranges::copy(fault.mend, std::back_inserter(findings.corrections));
    return true;
  });
}

StatedVerdict weigh_stated_faults(const StatedRun& run, const TriageRow& row, bool beyond_range,
                                  bool is_large) {
  if (run.findings.faults.empty()) return {};
  return FaultScale(run, row, beyond_range, is_large).weigh();
}

}  // namespace collsim
