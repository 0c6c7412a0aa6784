// Starts SimGrid with our network model, on a platform in which each flow names its own links.
// All that differs between SimGrid's versions is here. docs/model.md gives each setting's reason.
#pragma once

#include <functional>
#include <initializer_list>
#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Host.hpp>
#include <simgrid/s4u/Link.hpp>
#include <vector>

namespace collsim::network {

namespace s4u = simgrid::s4u;
namespace kernel = simgrid::kernel;
using SimGridRoute = std::vector<kernel::resource::StandardLinkImpl*>;

/// Two hosts and any number of links. A process can make only one, because SimGrid's engine is a
/// singleton that never lets go of a zone or a link.
class SimGridPlatform {
 public:
  /// `settings` are SimGrid's "name:value", beyond those of our model.
  explicit SimGridPlatform(std::initializer_list<const char*> settings);

  s4u::Link* add_link(double bytes_per_second);
  /// Ends the adding of links, so that the engine can run.
  void seal();

  /// The next Comm from source() to sink() crosses `route`, which must last until that has started.
  void set_route(const SimGridRoute& route);
  s4u::Host* source() const { return source_; }
  s4u::Host* sink() const { return sink_; }

  /// True for SimGrid 3.32 to 4.x. A later major version is used only through its documented API.
  static bool has_known_internals();
  /// SimGrid takes events that are less than `seconds` apart as simultaneous.
  static void set_time_precision(double seconds);
  static void on_comm_completion(const std::function<void(const s4u::Activity&)>& callback);

 private:
  class OneRouteZone;

  OneRouteZone* zone_ = nullptr;
  s4u::Host* source_ = nullptr;
  s4u::Host* sink_ = nullptr;
  int link_count_ = 0;
};

}  // namespace collsim::network
