// The only file that includes SimGrid. docs/model.md gives the reason for each setting.
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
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
#include "base/error.hpp"
#include "sim/network/effort_meter.hpp"
#include "sim/network/engine.hpp"
#include "sim/network/solver.hpp"
#include "sim/network/timers.hpp"

namespace collsim::network {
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

/// SimGrid's engine is a singleton, and cannot let go of a zone or a link.
struct Platform {
  explicit Platform(std::initializer_list<const char*> settings) {
    if (s4u::Engine::has_instance()) throw RunError("SimGrid can run only once in a process");
    enlarge_stack();
    xbt_log_control_set("root.thres:warning");
    // SimGrid claims these two signals.
    struct sigaction interrupt{};
    struct sigaction fault{};
    sigaction(SIGINT, nullptr, &interrupt);
    sigaction(SIGSEGV, nullptr, &fault);
    s4u::Engine::get_instance();
    sigaction(SIGINT, &interrupt, nullptr);
    sigaction(SIGSEGV, &fault, nullptr);
    for (const char* setting : {"network/model:CM02", "network/crosstraffic:0",
                                "network/TCP-gamma:0", "maxmin/precision:1e-10"}) {
      s4u::Engine::set_config(setting);
    }
    for (const char* setting : settings) s4u::Engine::set_config(setting);
    zone = new OneRouteZone();  // NOLINT(cppcoreguidelines-owning-memory): SimGrid owns its zones
    source = zone->get_iface()->create_host("source", 1)->seal();
    sink = zone->get_iface()->create_host("sink", 1)->seal();
  }

  s4u::Link* add_link(double bytes_per_second) {
    return zone->get_iface()->create_link(std::to_string(links++), bytes_per_second)->seal();
  }

  OneRouteZone* zone = nullptr;
  s4u::Host* source = nullptr;
  s4u::Host* sink = nullptr;
  int links = 0;
};

class PlainEngine : public FlowNetwork::Engine {
 public:
  using Token = FlowNetwork::Token;

  PlainEngine() : platform_({}) { set_precision(1e-20); }

  ResourceId add_resource(Bandwidth capacity) override {
    return links_.add(platform_.add_link(capacity.bytes_per_second()));
  }

  RouteId add_route(const std::vector<ResourceId>& resources) override {
    SimGridRoute route;
    for (const ResourceId resource : resources) route.push_back(links_[resource]->get_impl());
    meter_.add_route(resources);
    return routes_.add(std::move(route));
  }

  void run(const std::function<void()>& begin, const std::function<void(Token)>& ended) override {
    ended_ = ended;
    platform_.zone->get_iface()->seal();
    s4u::Engine::get_instance()->seal_platform();
    s4u::Activity::on_completion_cb([this](const s4u::Activity& comm) { comm_ended(comm); });
    begin();
    settle();
    s4u::Engine::get_instance()->run();
  }

  // A Comm has no weight, so each share is a Comm of its own.
  void start_flow(RouteId route, Bytes size, int weight, Token token) override {
    platform_.zone->route = &routes_[route];
    const auto shares = static_cast<int>(std::min<std::uint64_t>(weight, size.count));
    const auto flow = std::make_shared<Flow>(Flow{token, route, shares});
    meter_.change(route, 1);
    for (int i = 0; i < shares; ++i) {
      const s4u::CommPtr comm = s4u::Comm::sendto_async(
          platform_.source, platform_.sink,
          part_start(size.count, shares, i + 1) - part_start(size.count, shares, i));
      comms_[comm.get()] = {comm, flow};
    }
  }

  void start_timer(Seconds delay, Token token) override {
    timers_.start(s4u::Engine::get_clock(), delay.count(), token);
  }

  Seconds now() const override { return Seconds(s4u::Engine::get_clock()); }
  std::uint64_t effort() const override { return meter_.total(); }

 private:
  struct Flow {
    Token token;
    RouteId route;
    int unfinished_comms;
  };

  void set_precision(double seconds) {
    precision_ = seconds;
    s4u::Engine::set_config("surf/precision", seconds);
  }

  /// Reports all that has ended by now, and has SimGrid stop at our next timer.
  void settle() {
    const double clock = s4u::Engine::get_clock();
    if (clock * relative_precision > 2 * precision_) set_precision(clock * relative_precision);
    while (true) {
      timers_.take(clock + precision_, due_);
      if (due_.empty()) break;
      for (const Token token : std::exchange(due_, {})) ended_(token);
    }

    // Every stop settles again, so one that comes sooner will do.
    if (timers_.next_date() >= (stops_.empty() ? never : stops_.top())) return;
    stops_.push(timers_.next_date());
    kernel::timer::Timer::set(stops_.top(), [this] {
      stops_.pop();
      settle();
      meter_.solve();
    });
  }

  void comm_ended(const s4u::Activity& activity) {
    auto entry = comms_.extract(&activity);
    last_ended_ = entry.mapped().first;  // SimGrid still uses it after this call
    Flow& flow = *entry.mapped().second;
    if (--flow.unfinished_comms == 0) {
      meter_.change(flow.route, -1);
      due_.push_back(flow.token);
    }
    settle();
    meter_.solve();
  }

  Platform platform_;
  EffortMeter meter_;
  double precision_ = 0;
  IdVector<ResourceId, s4u::Link*> links_;
  IdVector<RouteId, SimGridRoute> routes_;
  std::function<void(Token)> ended_;
  std::vector<Token> due_;
  Timers timers_;
  std::priority_queue<double, std::vector<double>, std::greater<>> stops_;  // SimGrid's timers
  s4u::CommPtr last_ended_;
  std::unordered_map<const s4u::Activity*, std::pair<s4u::CommPtr, std::shared_ptr<Flow>>> comms_;
};

/// What the solvers of a process share. The engine never runs, so no flow ever ends.
struct Workshop {
  Workshop() {
    for (kernel::resource::Model* one : s4u::Engine::get_instance()->get_all_models()) {
      if (one->get_name() == "Network_CM02") model = one;
    }
    if (model == nullptr) throw RunError("SimGrid did not start its CM02 network model");
  }

  static Workshop& only() {
    // NOLINTNEXTLINE(cppcoreguidelines-owning-memory): it must last as long as SimGrid
    static Workshop& workshop = *new Workshop;
    return workshop;
  }

  // Lazy updates would keep a heap of dates that no one reads.
  Platform platform{"network/optim:Full", "network/maxmin-selective-update:yes"};
  kernel::resource::Model* model = nullptr;
  s4u::CommPtr comm = s4u::Comm::sendto_init(platform.source, platform.sink);  // starts every flow
  std::vector<s4u::Link*> spare_links;
};

}  // namespace

std::unique_ptr<FlowNetwork::Engine> make_plain_engine() {
  return std::make_unique<PlainEngine>();
}

/// Each route that has been in a contest keeps a flow in SimGrid, with no weight while it is out.
class Solver::System {
 public:
  explicit System(const Routes& routes) : routes_(routes), flows_(routes.count()) {}
  System(const System&) = delete;
  System& operator=(const System&) = delete;
  ~System() {
    for (const Flow& flow : flows_) {
      if (flow.action != nullptr) flow.action->unref();
    }
    for (const Link& link : links_) {
      if (link.link != nullptr) workshop_.spare_links.push_back(link.link);
    }
  }

  void solve(Contest& contest) {
    ++contests_;
    for (const Contest::Claim& claim : contest.claims) flows_[claim.route].contest = contests_;
    for (const Contest::Supply& supply : contest.supplies) prepare(supply);
    for (const Contest::Claim& claim : contest.claims) {
      weigh(claim.route, claim.weight);
      for (const int resource : routes_[claim.route]) links_[resource].users.push_back(claim.route);
    }
    workshop_.model->next_occurring_event(0);
    for (Contest::Claim& claim : contest.claims)
      claim.level = flows_[claim.route].action->get_rate() / claim.weight;
  }

 private:
  struct Flow {
    kernel::resource::Action* action = nullptr;
    double weight = 0;
    std::uint64_t contest = 0;  ///< the last that it was in
  };
  struct Link {
    s4u::Link* link = nullptr;
    std::vector<int> users{};  ///< in its last contest
  };

  void prepare(const Contest::Supply& supply) {
    if (supply.resource >= std::ssize(links_)) links_.resize(supply.resource + 1);
    Link& link = links_[supply.resource];
    if (link.link == nullptr) {
      std::vector<s4u::Link*>& spare = workshop_.spare_links;
      if (spare.empty()) spare.push_back(workshop_.platform.add_link(supply.room));
      link.link = spare.back();
      spare.pop_back();
    }
    // Even if it is the same: this marks the link to be solved, which a new weight may fail to do.
    link.link->set_bandwidth(supply.room);
    for (const int route : link.users) {
      if (flows_[route].contest != contests_) weigh(route, 0);
    }
    link.users.clear();
  }

  void weigh(int route, double weight) {
    Flow& flow = flows_[route];
    if (std::exchange(flow.weight, weight) == weight) return;
    if (flow.action == nullptr) flow.action = &start(route);
    flow.action->set_sharing_penalty(weight == 0 ? 0 : 1 / weight);
  }

  kernel::resource::Action& start(int route) {
    path_.clear();
    for (const int resource : routes_[route]) path_.push_back(links_[resource].link->get_impl());
    workshop_.platform.zone->route = &path_;
    workshop_.comm->set_state(s4u::Activity::State::STARTING);
    workshop_.comm->set_payload_size(1);
    workshop_.comm->start();
    kernel::resource::Action& action = workshop_.model->get_started_action_set()->back();
    action.set_bound(-1);  // CM02 caps it for good at the room that its links have now
    // The solver still counts it, but the model no longer works out when it would end.
    action.Action::set_state(kernel::resource::Action::State::IGNORED);
    return action;
  }

  Workshop& workshop_ = Workshop::only();
  const Routes& routes_;
  std::vector<Flow> flows_;
  std::vector<Link> links_;
  SimGridRoute path_;
  std::uint64_t contests_ = 0;
};

bool Solver::available() {
  return SIMGRID_VERSION_MAJOR == 3 && SIMGRID_VERSION_MINOR == 32;
}

Solver::Solver(const Routes& routes) : routes_(&routes) {}
Solver::~Solver() = default;

void Solver::solve(Contest& contest) {
  if (!system_) system_ = std::make_unique<System>(*routes_);
  system_->solve(contest);
}

}  // namespace collsim::network
