#include "sim/network/simgrid/solver.hpp"

#include <simgrid/kernel/resource/Model.hpp>
#include <utility>

#include "base/error.hpp"
#include "sim/network/simgrid/platform.hpp"

namespace collsim::network {

/// The SimGrid objects that all solvers of a process share. The engine never runs, so no flow ever
/// ends.
struct SimGridContext {
  SimGridContext() {
    for (kernel::resource::Model* one : s4u::Engine::get_instance()->get_all_models()) {
      if (one->get_name() == "Network_CM02") model = one;
    }
    if (model == nullptr) throw RunError("SimGrid did not start its CM02 network model");
  }

  static SimGridContext& instance() {
    // NOLINTNEXTLINE(cppcoreguidelines-owning-memory): it must last as long as SimGrid
    static SimGridContext& context = *new SimGridContext;
    return context;
  }

  // Lazy updates would keep a heap of times that no one reads.
  SimGridPlatform platform{"network/optim:Full", "network/maxmin-selective-update:yes"};
  kernel::resource::Model* model = nullptr;
  s4u::CommPtr comm =
      s4u::Comm::sendto_init(platform.source(), platform.sink());  // starts every flow
  std::vector<s4u::Link*> spare_links;
};

/// Each route that has been in a problem keeps an Action in SimGrid, of weight 0 while it is idle.
class SimGridSolver::System {
 public:
  explicit System(const Routes& routes) : routes_(routes), states_(routes.count()) {}
  System(const System&) = delete;
  System& operator=(const System&) = delete;
  ~System() {
    for (const RouteState& state : states_) {
      if (state.action != nullptr) state.action->unref();
    }
    for (const Link& link : links_) {
      if (link.link != nullptr) context_.spare_links.push_back(link.link);
    }
  }

  void solve(MaxMinProblem& problem) {
    ++solve_count_;
    for (const MaxMinProblem::Flow& flow : problem.flows)
      states_[flow.route].last_solve = solve_count_;
    for (const MaxMinProblem::Constraint& constraint : problem.constraints) set_up_link(constraint);
    for (const MaxMinProblem::Flow& flow : problem.flows) {
      set_weight(flow.route, flow.weight);
      for (const int resource : routes_[flow.route]) links_[resource].users.push_back(flow.route);
    }
    context_.model->next_occurring_event(0);
    for (MaxMinProblem::Flow& flow : problem.flows)
      flow.rate = states_[flow.route].action->get_rate() / flow.weight;
  }

 private:
  struct RouteState {
    kernel::resource::Action* action = nullptr;
    double weight = 0;
    std::uint64_t last_solve = 0;  ///< the last call of solve that had this route
  };
  struct Link {
    s4u::Link* link = nullptr;
    std::vector<int> users{};  ///< the routes that crossed the link in its last problem
  };

  void set_up_link(const MaxMinProblem::Constraint& constraint) {
    if (constraint.resource >= std::ssize(links_)) links_.resize(constraint.resource + 1);
    Link& link = links_[constraint.resource];
    if (link.link == nullptr) {
      std::vector<s4u::Link*>& spare = context_.spare_links;
      if (spare.empty()) spare.push_back(context_.platform.add_link(constraint.capacity));
      link.link = spare.back();
      spare.pop_back();
    }
    // Set even an unchanged bandwidth: that marks the link as modified, as a new weight may not.
    link.link->set_bandwidth(constraint.capacity);
    for (const int route : link.users) {
      if (states_[route].last_solve != solve_count_) set_weight(route, 0);
    }
    link.users.clear();
  }

  void set_weight(int route, double weight) {
    RouteState& state = states_[route];
    if (std::exchange(state.weight, weight) == weight) return;
    if (state.action == nullptr) state.action = &start_action(route);
    state.action->set_sharing_penalty(weight == 0 ? 0 : 1 / weight);
  }

  kernel::resource::Action& start_action(int route) {
    path_.clear();
    for (const int resource : routes_[route]) path_.push_back(links_[resource].link->get_impl());
    context_.platform.set_route(path_);
    context_.comm->set_state(s4u::Activity::State::STARTING);
    context_.comm->set_payload_size(1);
    context_.comm->start();
    kernel::resource::Action& action = context_.model->get_started_action_set()->back();
    action.set_bound(-1);  // CM02 would cap it for good at its links' present bandwidth
    // The solver still counts an ignored action, but the model does not work out when it ends.
    action.Action::set_state(kernel::resource::Action::State::IGNORED);
    return action;
  }

  SimGridContext& context_ = SimGridContext::instance();
  const Routes& routes_;
  std::vector<RouteState> states_;
  std::vector<Link> links_;
  SimGridRoute path_;
  std::uint64_t solve_count_ = 0;
};

bool SimGridSolver::is_supported() {
  return SimGridPlatform::has_known_internals();
}

SimGridSolver::SimGridSolver(const Routes& routes) : routes_(&routes) {}
SimGridSolver::~SimGridSolver() = default;

void SimGridSolver::solve(MaxMinProblem& problem) {
  if (!system_) system_ = std::make_unique<System>(*routes_);
  system_->solve(problem);
}

}  // namespace collsim::network
