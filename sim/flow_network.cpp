// The only file that includes SimGrid. docs/model.md gives the reason for each setting.
#include "sim/flow_network.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <queue>
#include <simgrid/kernel/Timer.hpp>
#include <simgrid/kernel/resource/Model.hpp>
#include <simgrid/kernel/routing/NetZoneImpl.hpp>
#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Host.hpp>
#include <simgrid/s4u/Link.hpp>
#include <unordered_map>

// It needs the declarations above.
#include <simgrid/version.h>

#include "algorithms/binding.hpp"
#include "sim/effort_meter.hpp"
#include "topologies/error.hpp"

namespace collsim {
namespace {

namespace s4u = simgrid::s4u;
namespace kernel = simgrid::kernel;
using SimGridRoute = std::vector<kernel::resource::StandardLinkImpl*>;

/// Has two hosts, and answers with whichever route was set last. So each flow has its own path.
class OneRouteZone : public kernel::routing::NetZoneImpl {
 public:
  OneRouteZone() : NetZoneImpl("fabric") {}
  const SimGridRoute* route = nullptr;

 protected:
  void get_local_route(const kernel::routing::NetPoint* /*src*/,
                       const kernel::routing::NetPoint* /*dst*/, kernel::routing::Route* into,
                       double* /*latency*/) override {
    into->link_list_ = *route;
  }
};

/// SimGrid's solver recurses once for each link in a chain of flows.
void enlarge_stack() {
  constexpr rlim_t wanted = rlim_t{120} << 20;
  rlimit limit{};
  if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= wanted) return;
  limit.rlim_cur = std::min(wanted, limit.rlim_max);
  setrlimit(RLIMIT_STACK, &limit);
}

void start_simgrid() {
  if (s4u::Engine::has_instance()) throw RunError("SimGrid can run only once in a process");
  enlarge_stack();
  xbt_log_control_set("root.thres:warning");
  s4u::Engine::get_instance();
  // Take back the signals that SimGrid has just claimed.
  for (const int number : {SIGINT, SIGSEGV}) static_cast<void>(std::signal(number, SIG_DFL));
  for (const char* setting : {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0",
                              "maxmin/precision:1e-10"}) {
    s4u::Engine::set_config(setting);
  }
}

}  // namespace

class FlowNetwork::Engine {
 public:
  explicit Engine(SimGridDriver driver)
      : reuse_comm_(driver == SimGridDriver::fastest && SIMGRID_VERSION_MAJOR == 3 &&
                    SIMGRID_VERSION_MINOR == 32) {
    start_simgrid();
    set_precision(1e-20);
    zone_ = new OneRouteZone();  // NOLINT(cppcoreguidelines-owning-memory): SimGrid owns its zones
    source_ = zone_->get_iface()->create_host("source", 1)->seal();
    sink_ = zone_->get_iface()->create_host("sink", 1)->seal();
  }

  ResourceId add_resource(Bandwidth capacity) {
    if (capacity <= Bandwidth{}) throw RunError("a resource must have some bandwidth");
    const std::string name = std::to_string(links_.size());
    return links_.add(zone_->get_iface()->create_link(name, capacity.bytes_per_second())->seal());
  }

  RouteId add_route(const std::vector<ResourceId>& resources) {
    if (resources.empty()) throw RunError("a route must use some resource");
    SimGridRoute route;
    for (const ResourceId resource : resources) route.push_back(links_[resource]->get_impl());
    meter_.add_route(resources);
    return routes_.add(std::move(route));
  }

  void run(const std::function<void()>& begin, const std::function<void(Token)>& ended) {
    ended_ = ended;
    zone_->get_iface()->seal();
    s4u::Engine::get_instance()->seal_platform();
    if (reuse_comm_) {
      prepare_reused_comm();
    } else {
      s4u::Activity::on_completion_cb([this](const s4u::Activity& comm) { comm_ended(comm); });
    }
    begin();
    settle();
    s4u::Engine::get_instance()->run();
  }

  void start_flow(RouteId route, Bytes size, int weight, Token token) {
    if (size.count == 0) {  // SimGrid would never start it
      due_.push_back(token);
      return;
    }
    zone_->route = &routes_[route];
    if (reuse_comm_) {
      start_action(route, size, weight, token);
    } else {
      start_comms(route, size, weight, token);
    }
  }

  void start_timer(Seconds delay, Token token) {
    if (delay.count() <= 0) {
      due_.push_back(token);
    } else {
      timers_.push({s4u::Engine::get_clock() + delay.count(), timers_started_++, token});
    }
  }

  std::uint64_t effort() const { return meter_.total(); }

 private:
  struct Timer {
    double date;
    std::uint64_t sequence;
    Token token;
    auto operator<=>(const Timer&) const = default;
  };
  struct ActionUse {
    Token token = 0;
    RouteId route;
    int weight = 1;
  };
  struct Flow {
    Token token;
    RouteId route;
    int unfinished_comms;
  };

  // Events closer than this are one. A fixed value would blur short runs, or fall below the
  // rounding error of the clock in long ones.
  void set_precision(double seconds) {
    precision_ = seconds;
    s4u::Engine::set_config("surf/precision", seconds);
  }

  /// Reports all that has ended by now, and has SimGrid stop at our next timer.
  void settle() {
    constexpr double relative_precision = 1e-12;
    const double now = s4u::Engine::get_clock();
    if (now * relative_precision > 2 * precision_) set_precision(now * relative_precision);
    while (true) {
      for (; !timers_.empty() && timers_.top().date <= now + precision_; timers_.pop()) {
        due_.push_back(timers_.top().token);
      }
      if (due_.empty()) break;
      for (; !due_.empty(); due_.pop_front()) ended_(due_.front());
    }

    // Every stop settles again, so one that comes sooner will do.
    if (timers_.empty() || (!stops_.empty() && stops_.top() <= timers_.top().date)) return;
    stops_.push(timers_.top().date);
    kernel::timer::Timer::set(stops_.top(), [this] {
      stops_.pop();
      settle();
      meter_.solve();
    });
  }

  // One Comm starts every flow, and we take finished actions from the model before the engine
  // does. That skips a scan of all open Comms on each completion.
  void prepare_reused_comm() {
    for (kernel::resource::Model* model : s4u::Engine::get_instance()->get_all_models()) {
      if (model->get_name() == "Network_CM02") model_ = model;
    }
    if (model_ == nullptr) throw RunError("SimGrid did not start its CM02 network model");
    comm_ = s4u::Comm::sendto_init(source_, sink_);
    just_ended_.resize(routes_.size());
    s4u::Engine::on_time_advance_cb([this](double /*elapsed*/) { take_ended_actions(); });
  }

  void take_ended_actions() {
    std::vector<RouteId> freed;
    // NOLINTNEXTLINE(misc-const-correctness): it is kept to be changed later
    while (kernel::resource::Action* action = model_->extract_done_action()) {
      const ActionUse& use = actions_.at(action);
      due_.push_back(use.token);
      just_ended_[use.route].push_back(action);
      freed.push_back(use.route);
    }
    settle();
    for (const RouteId route : freed) {
      for (kernel::resource::Action* action : just_ended_[route]) {
        meter_.change(route, -1);
        actions_.erase(action);
        action->unref();
      }
      just_ended_[route].clear();
    }
    meter_.solve();
  }

  void start_action(RouteId route, Bytes size, int weight, Token token) {
    std::vector<kernel::resource::Action*>& ended = just_ended_[route];
    if (!ended.empty() && actions_.at(ended.back()).weight == weight) {
      actions_.at(ended.back()).token = token;
      refill(*ended.back(), size);
      ended.pop_back();
      return;
    }
    comm_->set_state(s4u::Activity::State::STARTING);
    comm_->set_payload_size(size.count);
    comm_->start();
    kernel::resource::Action& action = model_->get_started_action_set()->back();
    if (weight != 1) action.set_sharing_penalty(1.0 / weight);
    actions_[&action] = {token, route, weight};
    meter_.change(route, 1);
  }

  // A flow that follows another on its route at once changes no one's share. So it takes over the
  // old action, and the solver need not run.
  void refill(kernel::resource::Action& action, Bytes size) {
    const auto bytes = static_cast<double>(size.count);
    // Action::set_state would unlink it from a list that it has already been taken from.
    model_->get_finished_action_set()->push_back(action);
    action.Action::set_state(kernel::resource::Action::State::STARTED);
    action.set_remains(bytes);
    action.set_last_update();
    model_->get_action_heap().insert(&action,
                                     s4u::Engine::get_clock() + (bytes / action.get_rate()),
                                     kernel::resource::ActionHeap::Type::normal);
  }

  // A Comm has no weight, so each share is a Comm of its own.
  void start_comms(RouteId route, Bytes size, int weight, Token token) {
    const auto shares = static_cast<int>(std::min<std::uint64_t>(weight, size.count));
    const auto flow = std::make_shared<Flow>(Flow{token, route, shares});
    meter_.change(route, 1);
    for (int i = 0; i < shares; ++i) {
      const s4u::CommPtr comm = s4u::Comm::sendto_async(
          source_, sink_,
          part_start(size.count, shares, i + 1) - part_start(size.count, shares, i));
      comms_[comm.get()] = {comm, flow};
    }
  }

  void comm_ended(const s4u::Activity& activity) {
    auto entry = comms_.extract(&activity);
    comm_ = entry.mapped().first;  // SimGrid still uses it after this call
    Flow& flow = *entry.mapped().second;
    if (--flow.unfinished_comms == 0) {
      meter_.change(flow.route, -1);
      due_.push_back(flow.token);
    }
    settle();
    meter_.solve();
  }

  bool reuse_comm_;
  EffortMeter meter_;
  double precision_ = 0;
  OneRouteZone* zone_ = nullptr;
  s4u::Host* source_ = nullptr;
  s4u::Host* sink_ = nullptr;
  IdVector<ResourceId, s4u::Link*> links_;
  IdVector<RouteId, SimGridRoute> routes_;
  std::function<void(Token)> ended_;
  std::deque<Token> due_;
  std::priority_queue<Timer, std::vector<Timer>, std::greater<>> timers_;
  std::uint64_t timers_started_ = 0;
  std::priority_queue<double, std::vector<double>, std::greater<>> stops_;  // SimGrid's timers
  kernel::resource::Model* model_ = nullptr;
  s4u::CommPtr comm_;
  std::unordered_map<const kernel::resource::Action*, ActionUse> actions_;
  IdVector<RouteId, std::vector<kernel::resource::Action*>> just_ended_;
  std::unordered_map<const s4u::Activity*, std::pair<s4u::CommPtr, std::shared_ptr<Flow>>> comms_;
};

FlowNetwork::FlowNetwork(SimGridDriver driver) : engine_(std::make_unique<Engine>(driver)) {}

// SimGrid cannot forget our callbacks, and the reused Comm points at actions that are gone. The
// engine therefore lasts as long as its short-lived process.
FlowNetwork::~FlowNetwork() {
  [[maybe_unused]] const Engine* kept = engine_.release();
}

ResourceId FlowNetwork::add_resource(Bandwidth capacity) {
  return engine_->add_resource(capacity);
}

RouteId FlowNetwork::add_route(const std::vector<ResourceId>& resources) {
  return engine_->add_route(resources);
}

void FlowNetwork::run(const std::function<void()>& begin, const std::function<void(Token)>& ended) {
  engine_->run(begin, ended);
}

void FlowNetwork::start_flow(RouteId route, Bytes size, int weight, Token token) {
  engine_->start_flow(route, size, weight, token);
}

void FlowNetwork::start_timer(Seconds delay, Token token) {
  engine_->start_timer(delay, token);
}

std::uint64_t FlowNetwork::effort() const {
  return engine_->effort();
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): the clock is this object's
Seconds FlowNetwork::now() const {
  return Seconds(s4u::Engine::get_clock());
}

}  // namespace collsim
