#include "sim/network/simgrid/platform.hpp"

#include <simgrid/version.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <simgrid/kernel/routing/NetZoneImpl.hpp>
#include <string>

#include "base/error.hpp"

namespace collsim::network {
namespace {

/// SimGrid's solver recurses once for each link in a chain of flows.
void enlarge_stack() {
  constexpr rlim_t wanted = rlim_t{120} << 20;
  rlimit limit{};
  if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= wanted) return;
  limit.rlim_cur = std::min(wanted, limit.rlim_max);
  setrlimit(RLIMIT_STACK, &limit);
}

/// Starts SimGrid's engine, and restores the two signal handlers that it replaces.
void start_engine() {
  struct sigaction interrupt{};
  struct sigaction fault{};
  sigaction(SIGINT, nullptr, &interrupt);
  sigaction(SIGSEGV, nullptr, &fault);
  s4u::Engine::get_instance();
  sigaction(SIGINT, &interrupt, nullptr);
  sigaction(SIGSEGV, &fault, nullptr);
}

constexpr bool has_old_setting_names = SIMGRID_VERSION < 33300;

}  // namespace

/// Answers every request for a route with the route that was set last.
class SimGridPlatform::OneRouteZone : public kernel::routing::NetZoneImpl {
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

SimGridPlatform::SimGridPlatform(std::initializer_list<const char*> settings) {
  if (s4u::Engine::has_instance()) throw RunError("SimGrid can run only once in a process");
  enlarge_stack();
  xbt_log_control_set("root.thres:warning");
  start_engine();
  for (const char* setting :
       {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0"}) {
    s4u::Engine::set_config(setting);
  }
  s4u::Engine::set_config(has_old_setting_names ? "maxmin/precision" : "precision/work-amount",
                          1e-10);
  for (const char* setting : settings) s4u::Engine::set_config(setting);

  // NOLINTBEGIN(cppcoreguidelines-owning-memory): SimGrid owns its zones
#if SIMGRID_VERSION_MAJOR >= 4
  // The engine has a root zone of its own, and a zone takes its models from its parent.
  s4u::NetZone* root = s4u::Engine::get_instance()->get_netzone_root();
  zone_ = new OneRouteZone();
  zone_->set_parent(root->get_impl());
  source_ = zone_->get_iface()->add_host("source", 1)->seal();
  sink_ = zone_->get_iface()->add_host("sink", 1)->seal();
#else
  zone_ = new OneRouteZone();
  source_ = zone_->get_iface()->create_host("source", 1)->seal();
  sink_ = zone_->get_iface()->create_host("sink", 1)->seal();
#endif
  // NOLINTEND(cppcoreguidelines-owning-memory)
}

s4u::Link* SimGridPlatform::add_link(double bytes_per_second) {
  const std::string name = std::to_string(link_count_++);
#if SIMGRID_VERSION_MAJOR >= 4
  return zone_->get_iface()->add_link(name, bytes_per_second)->seal();
#else
  return zone_->get_iface()->create_link(name, bytes_per_second)->seal();
#endif
}

void SimGridPlatform::seal() {
  zone_->get_iface()->seal();
  s4u::Engine::get_instance()->seal_platform();
}

void SimGridPlatform::set_route(const SimGridRoute& route) {
  zone_->route = &route;
}

bool SimGridPlatform::has_known_internals() {
  return SIMGRID_VERSION_MAJOR <= 4;
}

void SimGridPlatform::set_time_precision(double seconds) {
  s4u::Engine::set_config(has_old_setting_names ? "surf/precision" : "precision/timing", seconds);
}

// Up to 3.32 this is Activity's signal. Later versions have one for each kind of activity.
void SimGridPlatform::on_comm_completion(
    const std::function<void(const s4u::Activity&)>& callback) {
  s4u::Comm::on_completion_cb(callback);
}

}  // namespace collsim::network
