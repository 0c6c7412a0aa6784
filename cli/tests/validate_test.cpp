// Tests of `validate`, with each of its three sources of measurements.
#include "cli/tests/program.hpp"

namespace collsim::test {
namespace {

class Validate : public CommandLine {
 protected:
  bool can_emulate() const { return shell("unshare -Urn true || unshare -n true").status == 0; }

  /// Makes a report with `run`, sets each of its times to `time_us`, and saves it as run.json.
  nlohmann::json save_run(const std::string& arguments, double time_us) const {
    nlohmann::json json = report("run -n 1 -w 0 " + arguments);
    for (nlohmann::json& result : json.at("results")) result["time_us"] = time_us;
    write("run.json", json.dump());
    return json;
  }
};

TEST_F(Validate, PredictsASavedRunAndFailsBeyondMaxError) {
  save_run("--local 4 -c allgather -a ring -s 400000", 400);
  const std::string command = "validate star:4,bandwidth=1GB/s,latency=0us --report run.json";
  const nlohmann::json result = report(command).at("results").at(0);
  EXPECT_NEAR(result.at("predicted_us"), 300, 1e-3);
  EXPECT_NEAR(result.at("error"), -0.25, 1e-6);
  EXPECT_EQ(run(command + " --max-error 26%").status, 0);
  const Outcome failed = run(command + " --max-error 0.2");
  EXPECT_EQ(failed.status, 1);
  EXPECT_TRUE(contains(failed.out, "-25.0%"));
  EXPECT_TRUE(contains(failed.out, "no probes"));
}

TEST_F(Validate, ThePredictionComesFromProbesAndNotFromTheCollectivesTimes) {
  nlohmann::json json = save_run("--local 2 --probe -a ring -s 1MiB", 100);
  const nlohmann::json first = report("validate star:2 --report run.json");
  json["results"][0]["time_us"] = 5000;
  write("run.json", json.dump());
  const auto predicted = [&] {
    return report("validate star:2 --report run.json")["results"][0]["predicted_us"].get<double>();
  };
  EXPECT_EQ(predicted(), first["results"][0]["predicted_us"]);
  for (nlohmann::json& probe : json["probes"]["host"]) {
    for (const char* time : {"swap_us", "reduce_us", "copy_us", "pair_us"})
      probe[time] = 2 * probe[time].get<double>();
  }
  write("run.json", json.dump());
  EXPECT_NEAR(predicted() / first["results"][0]["predicted_us"].get<double>(), 2, 1e-6);

  // With no probes of the host, the links are fitted to the pairs.
  json["probes"].erase("host");
  write("run.json", json.dump());
  const double by_links = predicted();
  for (nlohmann::json& pair : json["probes"]["pairs"])
    pair["time_us"] = 2 * pair["time_us"].get<double>();
  write("run.json", json.dump());
  EXPECT_GT(predicted(), by_links);
}

TEST_F(Validate, RanksOnLoopbackArePredictedAsOneHostUnlessAProfileIsGiven) {
  nlohmann::json json = save_run("--local 4 --ranks 3,0,2 --probe -a ring -s 64KiB", 100);
  // One probe is for the cost of a message, and the others are before and after the collective.
  std::vector<int> sizes;
  for (const nlohmann::json& probe : json["probes"]["host"]) sizes.push_back(probe["size_bytes"]);
  EXPECT_EQ(sizes, (std::vector{64, 65'536, 65'536}));
  const std::string command = "validate star:4 --report run.json";
  EXPECT_EQ(report(command).at("shared_host").size(), 2);
  EXPECT_TRUE(contains(run(command).out, "model: one shared host"));
  EXPECT_FALSE(report(command + " --profile ideal").contains("shared_host"));
  json["probes"]["host"][1]["size_bytes"] = 0;
  write("run.json", json.dump());
  EXPECT_TRUE(contains(run(command).err, "probes: host[1]: size_bytes"));
}

TEST_F(Validate, RefusesASavedRunThatIsWrongOrOfAnotherSchedule) {
  nlohmann::json json = save_run("--local 4 -a hierarchical -s 4000", 100);
  const Outcome other = run("validate h100:nodes=2,gpus=2,nics=2 --report run.json");
  EXPECT_EQ(other.status, 2);
  EXPECT_TRUE(contains(other.err, "run again with --fabric"));
  EXPECT_TRUE(
      contains(run("validate star:5 --report run.json").err, "4 ranks, but the fabric has 5 GPUs"));
  save_run("--local 4 -a hierarchical -a direct -s 4000", 100);
  EXPECT_TRUE(
      contains(run("validate h100:nodes=2,gpus=2,nics=2 --report run.json --max-error 1000").err,
               "1 result could not be predicted"));
  json["results"][0]["wrong"] = 3;
  write("run.json", json.dump());
  EXPECT_EQ(run("validate star:4 --report run.json").status, 1);
  json["results"][0]["time_us"] = -1;
  write("run.json", json.dump());
  EXPECT_TRUE(
      contains(run("validate star:4 --report run.json").err, "run.json: results[0]: time_us"));
}

TEST_F(Validate, ProbesAndRunsAsTheRanksOfALauncher) {
  const Outcome outcome = shell(
      "for r in 0 1; do RANK=$r WORLD_SIZE=2 collsim validate star:2 -a ring -s 4000 -n 1 "
      "--rendezvous file://meet --json r$r.json & done; wait");
  const nlohmann::json json = nlohmann::json::parse(read("r0.json"));
  EXPECT_EQ(json.at("profile").at("name"), "fitted to probes") << outcome.err;
  EXPECT_GT(json.at("results").at(0).at("measured_us"), 0);
  EXPECT_FALSE(std::filesystem::exists(folder / "r1.json"));
}

TEST_F(Validate, EmulatesAFastFabricAndSaysByHowMuchItIsSlowed) {
  if (!can_emulate()) GTEST_SKIP() << "this system forbids network namespaces";
  const nlohmann::json json =
      report("validate star:2,bandwidth=100Gbps --emulate -a ring -s 1000000 -n 1 -w 0");
  EXPECT_EQ(json.at("emulation").at("scale"), 0.01);
  EXPECT_NEAR(json.at("results").at(0).at("predicted_us"), 8000 * 9014.0 / 8948, 0.01);
  EXPECT_TRUE(contains(json.at("notes").dump(), "multiplied by 0.01, which --scale sets"));
}

TEST_F(Validate, AKilledEmulationLeavesNothingBehind) {
  if (!can_emulate()) GTEST_SKIP() << "this system forbids network namespaces";
  const Outcome outcome = shell(R"sh(
      interfaces() { cut -d: -f1 /proc/net/dev; }
      before=$(interfaces)
      collsim validate star:3,bandwidth=10Mbps --emulate -a ring -s 4MiB -n 1000 & job=$!
      for try in $(seq 600); do
        sleep 0.05
        builder=$(cat /proc/$job/task/*/children)
        set -- $(cat /proc/${builder% }/task/*/children)
        [ $# = 3 ] && break
      done
      [ "$(interfaces)" = "$before" ] && echo "$# ranks"
      kill -9 $job
      for process in $builder "$@"; do
        for try in $(seq 200); do grep -qs 'State:.[^Z]' /proc/$process/status || continue 2; sleep 0.05; done
        echo "left $process"; kill -9 $process
      done
      ls)sh");
  EXPECT_EQ(outcome.out, "3 ranks\n");
}

TEST_F(Validate, BadInputNamesItsCause) {
  write("other.json", report("bound star:2").dump());
  for (const auto& [arguments, words] : std::map<std::string, std::string>{
           {"star:2 --scale 0.5", "without --emulate"},
           {"star:2 --emulate --backend mpi", "--backend cannot be given with --emulate"},
           {"star:2 --emulate --max-error lots", "--max-error"},
           {"star:200 --emulate", "up to 128 GPUs"},
           {"star:2 --emulate --scale 1e-9", "too slow to emulate; give a larger --scale, up to 1"},
           {"star:2,bandwidth=10Kbps --emulate", "too slow to emulate; give it more bandwidth"},
           {"star:2 --report other.json", "a report of bound"},
           {"star:2 --report other.json -s 1K", "--sizes cannot be given with --report"},
           {"star:2 -a rng", "ring"}}) {
    const Outcome outcome = run("validate " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_TRUE(contains(outcome.err, words)) << arguments;
  }
}

}  // namespace
}  // namespace collsim::test
