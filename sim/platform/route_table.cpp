#include "sim/platform/route_table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace collsim::platform {
namespace {

/// Up to this many hosts, every route is read, even in flat clusters.
constexpr int few_hosts = 256;
constexpr limits::Limit distinct_hosts{2048, "hosts outside flat clusters",
                                       "the route between each pair is read"};
constexpr limits::Limit route_hops{100'000'000, "links in all the routes", "use fewer hosts"};
constexpr std::size_t most_fatpipe_copies = 10'000;

class RouteReader {
 public:
  RouteReader(const ParsedPlatform& platform, const ScreenedPlatform& file)
      : platform_(platform),
        file_(file),
        limits_a_route_(platform.links.size()),
        last_route_(platform.links.size(), -1) {
    for (const ParsedLink& link : platform.links) {
      const std::string_view name = link.name;
      is_limiter_.push_back(name.ends_with("_limiter") &&
                            file.shaped_clusters.contains(name.substr(0, name.rfind("_link_"))));
    }
  }

  RouteTable run() && {
    limits::ranks.check(platform_.hosts.size());
    table_.hosts = static_cast<int>(platform_.hosts.size());
    for (const ParsedHost& host : platform_.hosts) table_.hops.push_back({host.name});
    read_routes();
    if (table_.hosts > 1 && read_.count() == 0)
      throw InputError("has no route between any two hosts; add links and routes");
    if (missing_ > 0) {
      table_.assumptions.push_back(fmt::format(
          "the platform has no route {}{}; such traffic takes any path that the other routes make",
          first_missing_, missing_ > 1 ? ", nor for some other pairs of hosts" : ""));
    }
    number_hops();
    return std::move(table_);
  }

 private:
  using HopKey = std::tuple<std::string, int, int>;  // a link, and the only hosts that it serves

  std::string between(int from, int to) const {
    return fmt::format("from {} to {}", platform_.hosts[from].name, platform_.hosts[to].name);
  }

  /// Hosts of one flat cluster differ only below its backbone, unless a route names them. So two
  /// stand for all, and the others need only their routes to and from one of those.
  void read_routes() {
    std::vector<int> representatives;
    std::vector<std::pair<int, int>> others;  // each with its representative
    std::map<std::string_view, std::vector<int>> of_cluster;
    for (int host = 0; host < table_.hosts; ++host) {
      const auto& [name, zone] = platform_.hosts[host];
      const bool is_plain = table_.hosts > few_hosts && file_.flat_clusters.contains(zone) &&
                            !file_.route_ends.contains(name);
      if (is_plain && of_cluster[zone].size() == 2) {
        others.emplace_back(host, of_cluster[zone].front());
      } else {
        if (is_plain) of_cluster[zone].push_back(host);
        representatives.push_back(host);
      }
    }
    distinct_hosts.check(representatives.size());
    for (const int from : representatives) {
      for (const int to : representatives) {
        if (from != to) read_route(from, to);
      }
    }
    table_.representative_routes = read_.count();
    for (const auto& [host, representative] : others) {
      read_route(host, representative);
      read_route(representative, host);
    }
  }

  /// SimGrid lists a switch's limiter after the link that leaves the switch, on the way down a fat
  /// tree and between a dragonfly's groups. In a graph, paths could then skip that link.
  void put_limiters_in_order(std::vector<int>& links) const {
    for (std::size_t i = 1; i + 1 < links.size(); ++i) {
      if (is_limiter_[links[i + 1]] && !is_limiter_[links[i]] && !is_limiter_[links[i - 1]] &&
          !is_declared(platform_.links[links[i]].name)) {
        std::swap(links[i], links[i + 1]);
      }
    }
  }

  bool is_declared(std::string_view name) const {
    return file_.declared_links.contains(name) ||
           file_.declared_links.contains(name.substr(0, name.rfind('_')));
  }

  void read_route(int from, int to) {
    ParsedRoute route = platform_.route(from, to);
    if (route.links.empty()) {
      if (missing_++ == 0) first_missing_ = between(from, to);
      return;
    }
    put_limiters_in_order(route.links);
    double narrowest = std::numeric_limits<double>::infinity();
    double seconds = 0;
    for (const int number : route.links) {
      const ParsedLink& link = platform_.links[number];
      seconds += link.seconds;
      if (link.is_fatpipe) continue;
      narrowest = std::min(narrowest, link.bytes_per_second);
      if (std::exchange(last_route_[number], read_.count()) == read_.count()) {
        throw InputError(
            "collsim does not model a route that crosses a link twice, as the one {} crosses {}",
            between(from, to), link.name);
      }
    }
    if (std::abs(seconds - route.seconds) > 1e-9 * std::abs(seconds)) {
      throw InputError("collsim does not model latency that is in no link, as on the route {}",
                       between(from, to));
    }
    read_.push(from);
    for (const int number : route.links) {
      const ParsedLink& link = platform_.links[number];
      // With no limit at a host's own end, paths that are not routes might have none at all.
      if (link.bytes_per_second < narrowest || number == route.links.front() ||
          number == route.links.back()) {
        limits_a_route_[number] = true;
      }
      read_.push(number);
    }
    read_.push(to);
    route_hops.check(read_.start(read_.close()));
  }

  int add_hop(const ParsedLink& link, bool has_limit) {
    Wire wire = wire_of(link);
    // SimGrid multiplies by the unit, so that 50us is 4.9999999999999996e-05 s.
    wire.latency = Seconds(std::stod(fmt::format("{:.15g}", wire.latency.count())));
    table_.hops.push_back({link.name, has_limit ? wire.bandwidth : Bandwidth{}, wire.latency});
    return static_cast<int>(table_.hops.size()) - 1;
  }

  /// A FATPIPE link that limits a route is shared by no two pairs of hosts, so each gets a copy.
  int add_fatpipe_copy(const ParsedLink& link, int from, int to) {
    if (copies_.size() >= most_fatpipe_copies || table_.representative_routes < read_.count()) {
      throw InputError(
          "collsim does not model a FATPIPE link, such as {}, that limits each flow among so many "
          "hosts; make it SHARED, or as fast as the hosts' own links",
          link.name);
    }
    const int hop = add_hop(link, true);
    table_.hops[hop].is_direction = true;
    copies_[{link.name, from, to}] = hop;
    if (const auto back = copies_.find({link.name, to, from}); back != copies_.end())
      pair_directions(hop, back->second);
    return hop;
  }

  void pair_directions(int one, int other) {
    table_.hops[one].reverse = other;
    table_.hops[other].reverse = one;
  }

  void pair_duplex_halves(const std::vector<int>& hop_of_link) {
    std::map<std::string_view, int> other_half;
    for (const int hop : hop_of_link) {
      if (hop < 0) continue;
      const std::string_view name = table_.hops[hop].name;
      if (!name.ends_with("_UP") && !name.ends_with("_DOWN")) continue;
      table_.hops[hop].is_direction = true;
      const auto [entry, is_first] = other_half.emplace(name.substr(0, name.rfind('_')), hop);
      if (!is_first) {
        pair_directions(hop, entry->second);
        other_half.erase(entry);
      }
    }
  }

  void number_hops() {
    std::vector<int> hop_of_link(platform_.links.size(), -1);
    for (int index = 0; index < read_.count(); ++index) {
      const std::span<const int> route = read_[index];
      table_.routes.push(route.front());
      for (const int number : route.subspan(1, route.size() - 2)) {
        const ParsedLink& link = platform_.links[number];
        if (link.is_fatpipe && limits_a_route_[number]) {
          table_.routes.push(add_fatpipe_copy(link, route.front(), route.back()));
          continue;
        }
        if (hop_of_link[number] < 0) hop_of_link[number] = add_hop(link, !link.is_fatpipe);
        table_.routes.push(hop_of_link[number]);
      }
      table_.routes.push(route.back());
      table_.routes.close();
    }
    pair_duplex_halves(hop_of_link);
    if (copies_.empty()) return;
    table_.assumptions.push_back(
        fmt::format("a FATPIPE link such as {} gives its bandwidth to each pair of hosts, where "
                    "SimGrid gives it to each flow",
                    std::get<0>(copies_.begin()->first)));
  }

  const ParsedPlatform& platform_;
  const ScreenedPlatform& file_;
  // These three are by SimGrid's link.
  std::vector<bool> is_limiter_;
  std::vector<bool> limits_a_route_;
  std::vector<int> last_route_;
  FlatLists<int> read_;  // routes of SimGrid's links, between their hosts
  std::map<HopKey, int> copies_;
  std::int64_t missing_ = 0;
  std::string first_missing_;
  RouteTable table_;
};

}  // namespace

RouteTable make_route_table(const ParsedPlatform& platform, const ScreenedPlatform& file) {
  return RouteReader(platform, file).run();
}

Wire wire_of(const ParsedLink& link) {
  const double bits = link.bytes_per_second * 8;
  if (std::isnan(bits) || bits < 1)
    throw InputError("the link {} has no bandwidth; give it at least 1bps", link.name);
  if (std::isnan(link.seconds) || link.seconds < 0 || link.seconds > limits::longest_time.count()) {
    throw InputError("the link {} has a latency of {} s; it must be from 0 to {} s", link.name,
                     link.seconds, limits::longest_time.count());
  }
  // A faster link is a way to write "no limit".
  const auto most = static_cast<double>(max_bandwidth.bits_per_second);
  return {{std::llround(std::min(bits, most))}, Seconds(link.seconds)};
}

}  // namespace collsim::platform
