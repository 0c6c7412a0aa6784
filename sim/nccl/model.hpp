// NCCL as an algorithm: the schedule that it would run for a call, and that schedule's time. Every
// command that says what NCCL would do asks this. See docs/nccl.md.
#pragma once

#include <cmath>
#include <functional>
#include <map>

#include "sim/model/job.hpp"
#include "sim/nccl/closed_form.hpp"
#include "sim/nccl/prediction.hpp"
#include "sim/nccl/wiring.hpp"
#include "sim/network/driver.hpp"

namespace collsim {

/// A call, and how NCCL would run it under one method.
struct NcclPlan {
  NcclCall call;
  NcclMethod method;
  Tiling tiling;
  double slices = 1;  ///< a fraction is a last slice that is shorter than the others
  const ClosedForm* closed_form = nullptr;  ///< points into the model

  int slice_count() const { return static_cast<int>(std::ceil(slices)); }
  /// The time in closed form. `costs` are those of the method's protocol.
  Seconds estimate(const Profile& costs, double enqueue_us = 0) const;
  /// True if the schedule is small enough that a prediction tries to simulate it.
  bool is_simulated() const;
};

/// The index (see Profile::under) of the costs that `method` pays.
int protocol_index(const Profile& profile, NcclMethod method);

/// One communicator. It lays each algorithm when that is first needed, and keeps it.
class NcclModel {
 public:
  /// `fabric` must outlive the model. Throws an InputError if NCCL cannot run on the group.
  NcclModel(const Fabric& fabric, const Group& group);
  NcclModel(const NcclModel&) = delete;
  NcclModel& operator=(const NcclModel&) = delete;
  ~NcclModel() = default;

  const NcclLayout& layout() const { return layout_; }
  const NcclGraphs& graphs() const { return graphs_; }
  const LinkClasses& links() const { return links_; }

  /// The methods that NCCL has for the call.
  std::vector<NcclMethod> methods(const NcclCall& call, const AllowedMethods& choices) const;
  NcclPlan plan(const NcclCall& call, NcclMethod method);
  /// The plan of the method that NCCL would choose, which depends on `profile` only with a tuner.
  NcclPlan plan(const NcclCall& call, const AllowedMethods& choices, const Profile& profile);

  /// The plan's verified schedule, as a job that points into the model.
  Job job(const NcclPlan& plan, const Profile& profile);
  /// Calls `visit` with the path and the bytes of each of the plan's connections.
  void visit_transfers(const NcclPlan& plan, const std::function<void(const Path&, double)>& visit);
  /// Simulates the plan in this process, or takes its closed form if that is too much work and the
  /// driver allows shortcuts. This may start SimGrid, so call it inside run_isolated.
  Prediction predict_here(const NcclPlan& plan, const Profile& profile, SimGridDriver driver);
  /// Does that for each plan, in other processes.
  std::vector<Prediction> predict(std::span<const NcclPlan> plans, const Profile& profile,
                                  SimGridDriver driver = SimGridDriver::fastest);

 private:
  /// What tells one schedule from another.
  using Key = std::tuple<Collective, Rank, bool, SharedMatrix, NcclAlgorithm, int>;
  static Key key_of(const NcclCall& call, NcclMethod method, const Tiling& tiling);
  Shape shape_of(const NcclCall& call) const;
  double slices_of(const NcclCall& call, NcclAlgorithm algorithm, const Tiling& tiling) const;
  NcclPlan cut_through(NcclPlan plan);

  Problem problem_;
  std::vector<NcclBox> boxes_;
  NcclLayout layout_;
  NcclGraphs graphs_;
  LinkClasses links_;
  Striping striping_;
  NcclWiring wiring_;
  std::map<Key, ClosedForm> closed_forms_;
  std::map<Key, Schedule> schedules_;
  std::map<Key, Channels> visited_;
  std::map<Protocol, Profile> usual_costs_;
};

/// What the profile lets NCCL choose from.
AllowedMethods choices_of(const Profile& profile);

}  // namespace collsim
