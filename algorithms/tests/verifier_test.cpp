// Tests that the verifier accepts correct schedules, and names the fault in broken ones.
#include "algorithms/verifier.hpp"

#include "algorithms/tests/support.hpp"
#include "topologies/load_fabric.hpp"

namespace collsim::test {
namespace {

constexpr ConnectionId there(0);
constexpr ConnectionId back(1);
constexpr collsim::Run input{Buffer::input};
constexpr collsim::Run output{Buffer::output};
constexpr collsim::Run scratch{Buffer::scratch};
using Lanes = std::vector<std::vector<Step>>;

/// Returns an allreduce of one chunk between two ranks that have these lanes.
Schedule pair_of(const Lanes& first, const Lanes& second) {
  Schedule schedule{.shape = {Collective::allreduce, 2}};
  schedule.connections = {{Rank(0), Rank(1)}, {Rank(1), Rank(0)}};
  for (const Lanes& lanes : {first, second}) {
    Program& program = schedule.programs.emplace_back(Program{{}, 1});
    for (const std::vector<Step>& steps : lanes) program.lanes.add(Lane(steps));
  }
  return schedule;
}

Step send(ConnectionId connection, collsim::Run from = input) {
  return {.operand = {from}, .send = connection};
}

Step add(ConnectionId connection) {
  return {.receive = connection, .operand = {input}, .store = {output}};
}

Step after(Step step, int lane, int index) {
  step.waits.push_back({LaneId(lane), index});
  return step;
}

testing::AssertionResult has_fault(const Schedule& schedule, Fault fault,
                                   const std::string& words) {
  try {
    verify(schedule);
  } catch (const ScheduleFault& found) {
    if (found.fault() != fault) return testing::AssertionFailure() << found.what();
    return contains(found.what(), words);
  }
  return testing::AssertionFailure() << "it verified";
}

Schedule against_a_good_peer(const Lanes& lanes) {
  return pair_of(lanes, {{send(back), add(there)}});
}

TEST(Verifier, AcceptsAnExchange) {
  EXPECT_NO_THROW(verify(against_a_good_peer({{send(there), add(back)}})));
}

TEST(Verifier, FindsALostContribution) {
  EXPECT_TRUE(has_fault(against_a_good_peer({{send(there), {.receive = back, .store = {output}}}}),
                        Fault::wrong_result,
                        "rank 0's output[0] lacks the contribution of rank 0"));
  EXPECT_TRUE(has_fault(against_a_good_peer({{send(there), {.receive = back, .store = {scratch}}}}),
                        Fault::wrong_result, "never written"));
}

TEST(Verifier, FindsADoubledContribution) {
  const Step again{.operand = {input}, .accumulate = true, .store = {output}};
  EXPECT_TRUE(has_fault(against_a_good_peer({{send(there), add(back), again}}), Fault::doubled,
                        "rank 0, lane 0, step 2 counts the contribution of rank 0"));
}

TEST(Verifier, FindsADeadlockAndNamesTheStepsThatWait) {
  EXPECT_TRUE(has_fault(pair_of({{add(back), send(there)}}, {{add(there), send(back)}}),
                        Fault::deadlock,
                        "(rank 1, lane 0, step 0) waits for a message from rank 0"));
  EXPECT_TRUE(has_fault(against_a_good_peer({{after(send(there), 1, 0)}, {after(add(back), 0, 0)}}),
                        Fault::deadlock, "waits for (rank 0, lane 1, step 0)"));
}

TEST(Verifier, FindsADeadlockThatMoreSlotsWouldHide) {
  const auto eager = [](ConnectionId out, ConnectionId in) {
    return Lanes{{send(out), send(out), send(out), add(in), add(in), add(in)}};
  };
  const Schedule schedule = pair_of(eager(there, back), eager(back, there));
  EXPECT_TRUE(has_fault(schedule, Fault::deadlock, "a free slot"));
  EXPECT_NO_THROW(verify(schedule, 3));
}

TEST(Verifier, FindsRacesOfEachKind) {
  const Step fill{.operand = {input}, .store = {scratch}};
  const Step clobber{.receive = back, .store = {scratch}};
  const Step finish{.operand = {input}, .accumulate = true, .store = {scratch}};
  const Step publish{.operand = {scratch}, .store = {output}};
  // A read after a write, two writes, and a write after a read.
  EXPECT_TRUE(has_fault(against_a_good_peer({{fill}, {send(there, scratch), add(back)}}),
                        Fault::race, "scratch[0]"));
  EXPECT_TRUE(has_fault(against_a_good_peer({{fill, send(there)}, {clobber, finish, publish}}),
                        Fault::race, "scratch[0]"));
  const Lanes reuse{{fill, send(there, scratch)}, {after(clobber, 0, 0), finish, publish}};
  EXPECT_TRUE(has_fault(against_a_good_peer(reuse), Fault::race, "rank 0, lane 0, step 1"));
  // A peer that answers only after it has received orders those steps.
  EXPECT_NO_THROW(verify(pair_of(reuse, {{add(there), send(back)}})));
}

TEST(Verifier, FindsARaceThatOnlyInPlaceBuffersHave) {
  Schedule schedule = pair_of({{send(there)}, {add(back)}}, {{send(back)}, {add(there)}});
  EXPECT_NO_THROW(verify(schedule));
  schedule.shape.in_place = true;
  EXPECT_TRUE(has_fault(schedule, Fault::race, "output[0]"));
}

TEST(Verifier, FindsAnUndefinedRead) {
  EXPECT_TRUE(has_fault(against_a_good_peer({{send(there, scratch), add(back)}}),
                        Fault::undefined_read, "rank 0, lane 0, step 0 reads scratch[0]"));
}

TEST(Verifier, FindsFaultsOfStructure) {
  EXPECT_TRUE(
      has_fault(against_a_good_peer({{send(there)}}), Fault::unmatched, "no matching receive"));
  EXPECT_TRUE(has_fault(against_a_good_peer({{send(back)}}), Fault::malformed, "not its rank's"));
  EXPECT_TRUE(has_fault(against_a_good_peer({{send(there, {Buffer::input, 1})}}), Fault::malformed,
                        "input[1]"));
  EXPECT_TRUE(
      has_fault(against_a_good_peer({{send(there)}, {send(there)}}), Fault::malformed, "shares"));
  EXPECT_TRUE(has_fault(against_a_good_peer({{after(send(there), 4, 0)}}), Fault::malformed,
                        "does not exist"));
  EXPECT_TRUE(has_fault(against_a_good_peer({{{.receive = back, .store = {input}}}}),
                        Fault::malformed, "overwrites"));
}

TEST(Verifier, FindsAPathThatLeadsElsewhere) {
  const Fabric star = load_fabric("star:3");
  const Problem problem(star, Collective::allgather);
  Schedule schedule = schedule_of("ring", problem);
  schedule.connections.front().path.pop_back();
  EXPECT_TRUE(fails_with<ScheduleFault>([&] { verify(schedule, problem); }, "does not lead"));
}

// Every step of these schedules is needed, as is every chunk that it names.
TEST(Verifier, RejectsEveryDroppedStepAndShiftedChunk) {
  const Fabric star = load_fabric("star:5");
  for (const Collective collective :
       {Collective::allreduce, Collective::allgather, Collective::reducescatter}) {
    for (const char* spec : {"ring", "bruck", "halving-doubling"}) {
      const Schedule good = schedule_of(spec, Problem(star, collective));
      for (unsigned seed = 0; seed < 100; ++seed) {
        Random random(seed);
        Schedule bad = good;
        auto& lanes = bad.programs[Rank(random.between(0, 4))].lanes;
        Lane& lane = lanes[LaneId(random.between(0, lanes.count() - 1))];
        std::vector<Step> steps(lane.size());
        for (int i = 0; i < lane.size(); ++i) steps[i] = lane.step(i);
        Step& victim = steps[random.between(0, lane.size() - 1)];
        if (random.one_in(3)) {
          victim = {};
        } else {
          ++(victim.store.empty() ? victim.operand : victim.store).back().first;
        }
        lane = Lane(steps);
        EXPECT_THROW(verify(bad), ScheduleFault) << spec << " " << seed;
      }
    }
  }
}

}  // namespace
}  // namespace collsim::test
