// Flows that cross the same resources get the same rate for each share. So they are one bundle to
// the solver, and the bundle counts the bytes that one share has been given: a flow ends when that
// count reaches a mark which is known as it begins.
#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/sort/spreadsort/integer_sort.hpp>

#include "sim/network/effort_meter.hpp"
#include "sim/network/engine.hpp"
#include "sim/network/sharing.hpp"
#include "sim/network/timers.hpp"
#include "sim/network/work_gauge.hpp"

namespace collsim::network {
namespace {

class MergingEngine : public FlowNetwork::Engine {
 public:
  using Token = FlowNetwork::Token;

  ResourceId add_resource(Bandwidth capacity) override {
    capacities_.push_back(capacity.bytes_per_second());
    return ResourceId(capacities_.size() - 1);
  }

  RouteId add_route(const std::vector<ResourceId>& resources) override {
    Crossings crossings;
    for (const ResourceId resource : resources) crossings.push_back(resource.value);
    const int bundle = distinct_.number(crossings);
    if (bundle == routes_.count()) routes_.add({crossings.data(), crossings.size()});
    meter_.add_route(resources);
    return uses_.add({bundle});
  }

  void run(const std::function<void()>& begin, const std::function<void(Token)>& ended) override {
    distinct_ = Distinct();
    bundles_.resize(routes_.count());
    for (const RouteId route : uses_.ids()) uses_[route].group = meter_.group_of(route);
    Sharing sharing(routes_, capacities_);
    begin();
    std::vector<Token> ending;
    while (true) {
      while (!due_.empty()) {
        ending.swap(due_);
        // Near tokens have near state, and a large batch is much faster in the order of memory.
        if (ending.size() > 256)
          boost::sort::spreadsort::integer_sort(ending.begin(), ending.end());
        for (const Token token : ending) ended(token);
        ending.clear();
        timers_.take(horizon_, due_);
      }
      share(sharing);
      WorkGauge().check(sharing.work(), flows_ended_, flows_begun_ - flows_ended_);
      const double next = std::min(ends_.next_date(), timers_.next_date());
      if (next == never) return;
      now_ = next;
      horizon_ = now_ * (1 + relative_precision);
      take_flows();
      timers_.take(horizon_, due_);
    }
  }

  void start_flow(RouteId route, Bytes size, int weight, Token token) override {
    ++flows_begun_;
    Use& use = uses_[route];
    if (use.just_ended > 0) {
      --use.just_ended;
    } else {
      meter_.change_group(use.group, 1);
    }
    Bundle& bundle = touch(use.bundle);
    bundle.weight += weight;
    bundle.flows.push_back(
        {bundle.served + (static_cast<double>(size.count) / weight), token, route, weight});
    std::ranges::push_heap(bundle.flows, std::greater<>(), &Flow::mark);
  }

  void start_timer(Seconds delay, Token token) override {
    if (delay == Seconds{}) {
      due_.push_back(token);
    } else {
      timers_.start(now_, delay.count(), token);
    }
  }

  Seconds now() const override { return Seconds(now_); }
  std::uint64_t effort() const override { return meter_.total(); }

 private:
  struct Flow {
    double mark;
    Token token;
    RouteId route;
    int weight;
  };
  struct Bundle {
    boost::container::small_vector<Flow, 1> flows;  ///< a heap, with the first to end on top
    double weight = 0;
    double level = 0;
    double served = 0;  ///< bytes for one share, by `date`
    double date = 0;
    bool touched = false;  ///< whether flows have begun or ended since the last sharing
  };
  /// A route as the caller knows it.
  struct Use {
    int bundle;
    int group = 0;       ///< in the meter
    int just_ended = 0;  ///< flows: one that follows at once is no work for any solver
  };
  using Crossings = boost::container::small_vector<int, 4>;
  struct Hash {
    std::uint64_t operator()(const Crossings& crossings) const {
      std::uint64_t hash = 0;
      for (const int resource : crossings) hash = mix(hash, resource);
      return hash;
    }
  };
  using Distinct = Numbering<Crossings, Hash>;

  void catch_up(Bundle& bundle) const {
    bundle.served += bundle.level * (now_ - std::exchange(bundle.date, now_));
  }

  static double next_end(const Bundle& bundle) {
    return bundle.date + (std::max(bundle.flows.front().mark - bundle.served, 0.0) / bundle.level);
  }

  Bundle& touch(int number) {
    Bundle& bundle = bundles_[number];
    if (!std::exchange(bundle.touched, true)) {
      touched_.push_back(number);
      catch_up(bundle);
    }
    return bundle;
  }

  void take_flows() {
    for (; ends_.next_date() <= horizon_; ends_.pop()) {
      Bundle& bundle = touch(ends_.next());
      bool ends = true;
      while (ends) {
        std::ranges::pop_heap(bundle.flows, std::greater<>(), &Flow::mark);
        const Flow& flow = bundle.flows.back();
        due_.push_back(flow.token);
        ++flows_ended_;
        bundle.weight -= flow.weight;
        ++uses_[flow.route].just_ended;
        freed_.push_back(flow.route);
        bundle.flows.pop_back();
        ends = !bundle.flows.empty() && next_end(bundle) <= horizon_;
      }
      if (bundle.flows.empty()) bundle.served = 0;
    }
  }

  void share(Sharing& sharing) {
    for (const RouteId route : freed_) {
      Use& use = uses_[route];
      if (use.just_ended > 0) meter_.change_group(use.group, -std::exchange(use.just_ended, 0));
    }
    freed_.clear();
    meter_.solve();

    for (const int number : touched_) sharing.weigh(number, bundles_[number].weight);
    for (const Contest::Claim& claim : sharing.update()) {
      Bundle& bundle = bundles_[claim.route];
      if (bundle.level == claim.level) continue;
      catch_up(bundle);
      bundle.level = claim.level;
      if (!bundle.touched) ends_.set(claim.route, next_end(bundle));
    }
    for (const int number : touched_) {
      Bundle& bundle = bundles_[number];
      bundle.touched = false;
      if (bundle.flows.empty()) {
        bundle.level = 0;
      } else {
        ends_.set(number, next_end(bundle));
      }
    }
    touched_.clear();
  }

  std::vector<double> capacities_;
  Distinct distinct_;
  Routes routes_;  // one for each bundle
  IdVector<RouteId, Use> uses_;
  std::vector<Bundle> bundles_;
  std::vector<int> touched_;
  std::vector<RouteId> freed_;
  DateHeap ends_;  // of each busy bundle's first flow
  Timers timers_;
  std::vector<Token> due_;
  double flows_begun_ = 0;
  double flows_ended_ = 0;
  double now_ = 0;
  double horizon_ = 0;  // what ends by then ends now
  EffortMeter meter_;
};

}  // namespace

std::unique_ptr<FlowNetwork::Engine> make_merging_engine() {
  return std::make_unique<MergingEngine>();
}

}  // namespace collsim::network
