// Holds the simulator, with all its shortcuts, against a solver that shares no code with it.
#include <limits>
#include <numeric>

#include "sim/simulate.hpp"
#include "topologies/graph/path_finder.hpp"
#include "topologies/tests/support.hpp"

namespace collsim::test {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();
constexpr int chunks = 40;
constexpr int chunk_bytes = 6000;

/// Sends `messages` in turn, once all of `after` have arrived at its source.
struct Transfer {
  Connection connection;
  std::vector<int> messages;  // in chunks
  std::vector<int> after;
};

std::vector<Transfer> random_transfers(Random& random, const Fabric& fabric) {
  const auto ranks = static_cast<int>(fabric.gpus().size());
  std::vector<Transfer> transfers(random.between(5, 40));
  for (int i = 0; i < std::ssize(transfers); ++i) {
    const int from = random.between(0, ranks - 1);
    const int to = (from + random.between(1, ranks - 1)) % ranks;
    const Path path = PathFinder(fabric).cheapest(fabric.gpus()[from], fabric.gpus()[to],
                                                  [&](LinkId) { return random.between(1, 9); });
    transfers[i].connection = {Rank(from), Rank(to), i, path,
                               random.one_in(3) ? random.between(2, 4) : 1};
    // Round sizes make flows begin and end together, which is where solvers go wrong.
    for (int count = random.between(1, 3); count > 0; --count) {
      transfers[i].messages.push_back(random.one_in(2) ? 10 : random.between(1, chunks));
    }
    for (int earlier = 0; earlier < i; ++earlier) {
      if (transfers[earlier].connection.to == Rank(from) && random.one_in(3))
        transfers[i].after.push_back(earlier);
    }
  }
  return transfers;
}

Schedule schedule_for(const std::vector<Transfer>& transfers, int ranks) {
  Schedule schedule{.shape = {Collective::allreduce, ranks}, .chunks_per_block = chunks};
  schedule.programs.resize(ranks);
  std::vector<StepRef> arrivals;
  for (const Transfer& transfer : transfers) {
    const ConnectionId id = schedule.connections.add(transfer.connection);
    Lane sends;
    Lane receives;
    for (const int count : transfer.messages) {
      Step send{.operand = {{Buffer::input, 0, count}}, .send = id};
      for (const int earlier : transfer.after) send.waits.push_back(arrivals[earlier]);
      sends.add(send);
      receives.add({.receive = id, .store = {{Buffer::output, 0, count}}});
    }
    schedule.programs[transfer.connection.from].lanes.add(sends);
    arrivals.push_back(
        {schedule.programs[transfer.connection.to].lanes.add(receives), receives.size() - 1});
  }
  return schedule;
}

/// Raises all rates together, and freezes those that cross each link as it fills.
std::vector<double> fair_rates(const Fabric& fabric, const std::vector<Transfer>& transfers,
                               std::vector<int> rising) {
  std::vector<double> rates(transfers.size(), 0);
  IdVector<LinkId, double> room;
  for (const Link& link : fabric.links()) room.add(link.bandwidth.bytes_per_second());
  while (!rising.empty()) {
    IdVector<LinkId, double> shares(room.size(), 0);
    for (const int i : rising) {
      for (const LinkId link : transfers[i].connection.path)
        shares[link] += transfers[i].connection.weight;
    }
    double rise = never;
    for (const LinkId link : room.ids()) {
      if (shares[link] > 0) rise = std::min(rise, room[link] / shares[link]);
    }
    for (const LinkId link : room.ids()) room[link] -= rise * shares[link];
    for (const int i : rising) rates[i] += rise * transfers[i].connection.weight;
    std::erase_if(rising, [&](int i) {
      return std::ranges::any_of(transfers[i].connection.path,
                                 [&](LinkId link) { return room[link] < 1e-2; });
    });
  }
  return rates;
}

double reference_time(const Fabric& fabric, const std::vector<Transfer>& transfers) {
  std::vector<double> left;
  left.reserve(transfers.size());
  for (const Transfer& transfer : transfers) {
    left.push_back(chunk_bytes * std::reduce(transfer.messages.begin(), transfer.messages.end()));
  }
  std::vector<double> arrival(transfers.size(), never);
  for (double now = 0;;) {
    double next = never;
    std::vector<int> active;
    for (int i = 0; i < std::ssize(transfers); ++i) {
      if (arrival[i] > now) next = std::min(next, arrival[i]);
      const bool ready =
          std::ranges::all_of(transfers[i].after, [&](int j) { return arrival[j] <= now; });
      if (ready && arrival[i] == never) active.push_back(i);
    }
    const std::vector<double> rates = fair_rates(fabric, transfers, active);
    for (const int i : active) next = std::min(next, now + (left[i] / rates[i]));
    if (next == never) return now;
    for (const int i : active) {
      left[i] -= rates[i] * (next - now);
      if (left[i] < 1e-6) arrival[i] = next + fabric.latency(transfers[i].connection.path).count();
    }
    now = next;
  }
}

TEST(Simulation, EqualsAnIndependentMaxMinSolverOn200RandomTransferGraphs) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const Fabric fabric = random_fabric(random, 10);
    const std::vector<Transfer> transfers = random_transfers(random, fabric);
    const Schedule schedule = schedule_for(transfers, static_cast<int>(fabric.gpus().size()));
    const double reference = reference_time(fabric, transfers);
    for (const SimGridDriver driver : {SimGridDriver::fastest, SimGridDriver::supported}) {
      const Seconds time = simulate(schedule, fabric, {}, {chunks * chunk_bytes}, 1, driver).time;
      EXPECT_NEAR(time.count() / reference, 1, 1e-9) << "seed " << seed;
    }
  }
}

TEST(Simulation, AScheduleThatCannotFinishNamesTheStepsThatWait) {
  const Fabric fabric = boxes_of({2});
  Random random(0);
  std::vector<Transfer> transfers = random_transfers(random, fabric);
  transfers.resize(1);
  Schedule schedule = schedule_for(transfers, 2);
  schedule.programs[transfers[0].connection.from].lanes.clear();
  EXPECT_TRUE(fails_with<RunError>([&] { simulate(schedule, fabric, {}, {1000}, 1); },
                                   "lane 0, step 0 waits for a message from rank"));
}

}  // namespace
}  // namespace collsim::test
