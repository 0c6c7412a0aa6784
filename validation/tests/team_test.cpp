// Tests how ranks read a launcher's variables, find and admit each other, and fail together.
#include <poll.h>

#include <fstream>

#include "validation/team/listener.hpp"
#include "validation/team/rendezvous_file.hpp"
#include "validation/tests/support.hpp"

namespace collsim::real::test {
namespace {

os::Environment with(const std::map<std::string, std::string>& variables) {
  return [variables](const std::string& name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  };
}

os::Launch launch_of(const std::map<std::string, std::string>& variables) {
  return os::find_launch(with(variables)).value_or(os::Launch{.size = 0});
}

TEST(Launch, IsReadFromTheInnermostLauncher) {
  std::map<std::string, std::string> variables;
  EXPECT_FALSE(os::find_launch(with(variables)));
  variables = {
      {"SLURM_PROCID", "5"}, {"SLURM_NTASKS", "16"}, {"SLURM_LOCALID", "1"}, {"SLURM_NNODES", "4"}};
  EXPECT_EQ(launch_of(variables).rank, 5);
  EXPECT_EQ(launch_of(variables).local_rank, 1);
  EXPECT_FALSE(launch_of(variables).one_host);
  variables["ENVIRONMENT"] = "BATCH";
  EXPECT_FALSE(os::find_launch(with(variables)));
  variables.insert({{"OMPI_COMM_WORLD_RANK", "2"},
                    {"OMPI_COMM_WORLD_SIZE", "3"},
                    {"OMPI_COMM_WORLD_LOCAL_SIZE", "3"}});
  EXPECT_EQ(launch_of(variables).size, 3);
  EXPECT_TRUE(launch_of(variables).one_host);
  variables.insert({{"RANK", "7"}, {"WORLD_SIZE", "8"}, {"TORCHELASTIC_RUN_ID", "none"}});
  EXPECT_EQ(launch_of(variables).rank, 7);
  variables["RANK"] = "8";
  EXPECT_TRUE(
      fails_with([&] { launch_of(variables); }, "RANK: \"8\" is not a whole number from 0 to 7"));
}

TEST(Launch, IgnoresVariablesThatAnotherJobLeft) {
  using Variables = std::map<std::string, std::string>;
  const Variables mpirun{{"OMPI_COMM_WORLD_RANK", "1"},
                         {"OMPI_COMM_WORLD_SIZE", "2"},
                         {"OMPI_COMM_WORLD_LOCAL_SIZE", "2"}};
  const Variables mpich{{"PMI_RANK", "1"}, {"PMI_SIZE", "2"}, {"MPI_LOCALNRANKS", "2"}};
  const Variables srun{{"SLURM_PROCID", "1"}, {"SLURM_STEP_NUM_TASKS", "2"}};
  const auto expect_second_of_two = [](Variables variables, const Variables& left) {
    variables.insert(left.begin(), left.end());
    const os::Launch launch = launch_of(variables);
    EXPECT_EQ(std::tuple(launch.rank, launch.size, launch.local_rank), std::tuple(1, 2, 1))
        << testing::PrintToString(variables);
  };
  for (const Variables& launcher : {mpirun, mpich, srun}) {
    for (const Variables& left :
         std::vector<Variables>{{{"RANK", "0"}, {"WORLD_SIZE", "1"}, {"LOCAL_RANK", "0"}},
                                {{"RANK", "0"}, {"WORLD_SIZE", "1"}, {"TORCHELASTIC_RUN_ID", "a"}},
                                {{"RANK", "0"}, {"WORLD_SIZE", "2"}},
                                {{"RANK", "0"}},
                                {{"OMPI_COMM_WORLD_RANK", "0"}, {"OMPI_COMM_WORLD_SIZE", "1"}},
                                {{"PMI_RANK", "0"}, {"PMI_SIZE", "1"}},
                                {{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "1"}}})
      expect_second_of_two(launcher, left);
  }
  for (const Variables& launcher : {mpirun, mpich})
    expect_second_of_two(launcher, {{"RANK", "5"}, {"WORLD_SIZE", "8"}});
  // Ranks that are started by hand, in a shell that Slurm gave.
  for (const char* tasks : {"1", "2", "4"}) {
    expect_second_of_two({{"RANK", "1"}, {"WORLD_SIZE", "2"}},
                         {{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", tasks}});
  }
}

// 192.0.2.0/24 is kept for documents. These tests only plan, and open no socket.
TEST(Rendezvous, StaysOnLoopbackUnlessToldAndThenNeedsAToken) {
  const os::Launch two{.size = 2};
  const std::map<std::string, std::string> far{{"MASTER_ADDR", "192.0.2.1"},
                                               {"MASTER_PORT", "29500"}};
  EXPECT_TRUE(fails_with([&] { plan_rendezvous(two, {}, {}, with(far)); }, "--listen eth0"));
  EXPECT_TRUE(
      fails_with([&] { plan_rendezvous(two, {}, "192.0.2.2", with(far)); }, "COLLSIM_TOKEN"));
  EXPECT_TRUE(
      fails_with([&] { plan_rendezvous(two, {}, "0.0.0.0", with(far)); }, "name an interface"));
  EXPECT_TRUE(fails_with([&] { plan_rendezvous(two, {}, {}, with({})); }, "no place to meet"));
  EXPECT_TRUE(
      fails_with([&] { plan_rendezvous(two, "tcp://127.0.0.1", {}, with({})); }, "HOST:PORT"));
  EXPECT_EQ(
      plan_rendezvous(two, "tcp://192.0.2.1:5", "192.0.2.2", with({{"COLLSIM_TOKEN", "secret"}}))
          .token,
      "secret");
  EXPECT_TRUE(plan_rendezvous(two, "file://x", "lo", with({})).own_address.is_loopback());

  auto torchrun = far;
  torchrun["TORCHELASTIC_USE_AGENT_STORE"] = "True";
  const Rendezvous local = plan_rendezvous({.size = 2, .one_host = true}, {}, {}, with(torchrun));
  EXPECT_EQ(local.rank0_address.value_or(Address::loopback()).text(), "127.0.0.1:29501");
}

os::Descriptor connected(const Address& address) {
  os::Descriptor socket = open_socket(address.family());
  EXPECT_TRUE(connect_to(socket, address, Seconds(10)));
  return socket;
}

bool is_dropped(const os::Descriptor& socket) {
  char byte = 0;
  return wait_for(socket, POLLIN, Seconds(10)) && recv(socket.get(), &byte, 1, 0) <= 0;
}

TEST(Listener, DropsClientsWithoutTheTokenAndIsNotBlockedByThem) {
  Listener listener(listen_on(Address::loopback()), "secret");
  const os::Descriptor silent = connected(listener.address());
  std::vector<os::Descriptor> rejected;
  for (const std::string& words :
       {std::string("GET / HTTP/1.0\r\n\r\n"), std::string(4, '\0'),
        std::string("\4\0\0\0\xff\xff\xff\xff", 8), encode_frame({"collsim-run 1", "secreT", "1"}),
        encode_frame({"collsim-run 1", "secre", "1"}), encode_frame({"collsim-run 1", "", "1"})}) {
    send_bytes(rejected.emplace_back(connected(listener.address())), words, Seconds(10));
  }
  const os::Descriptor client_socket = connected(listener.address());
  send_handshake(client_socket, "secret", {"7"}, Seconds(10));
  EXPECT_EQ(listener.accept_client(Seconds(10)).value_or(Listener::Client{}).payload, Frame{"7"});
  EXPECT_FALSE(listener.accept_client(Seconds(0.05)));
  EXPECT_EQ(listener.rejected(), 6);
  for (const os::Descriptor& socket : rejected) EXPECT_TRUE(is_dropped(socket));
}

TEST(RendezvousFile, ReplacesOnlyAnOldRecordAndIsPrivate) {
  const std::filesystem::path path = testing::TempDir() + "collsim-" + random_token();
  const RendezvousRecord record{Address::parse("[::1]:77"), "secret"};
  std::ofstream(path) << "my notes\n";
  EXPECT_TRUE(fails_with([&] { const RendezvousFile file(path, record); }, "would be lost"));
  std::ofstream(path) << "collsim-rendezvous 127.0.0.1:1 old\n";
  {
    const RendezvousFile file(path, record);
    EXPECT_EQ(read_rendezvous_file(path)
                  .value_or(RendezvousRecord{Address::loopback(), ""})
                  .address.text(),
              "[::1]:77");
    EXPECT_EQ(std::filesystem::status(path).permissions(),
              std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
  }
  EXPECT_FALSE(std::filesystem::exists(path));
}

template <class Work>
void expect_all_fail(int ranks, const Work& work, const std::string& part) {
  for (auto& result : on_threads(ranks, work))
    EXPECT_TRUE(fails_with<RunError>([&] { result.get(); }, part));
}

TEST(Team, ARankWithAnotherTokenIsNotAdmitted) {
  auto results = on_threads(2, [](Rendezvous rendezvous) {
    if (rendezvous.launch.rank == 1) rendezvous.token = "a guess";
    const Team team(rendezvous, Seconds(1));
  });
  EXPECT_TRUE(fails_with<RunError>([&] { results[0].get(); }, "rank 1 did not join"));
  EXPECT_TRUE(fails_with<RunError>([&] { results[1].get(); }, "the same token"));
}

TEST(Team, RanksMustAgreeOnTheirNumber) {
  expect_all_fail(
      2,
      [](Rendezvous rendezvous) {
        rendezvous.launch.size += rendezvous.launch.rank;
        const Team team(rendezvous, Seconds(20));
      },
      "rank 1 has 3, and rank 0 has 2");
}

TEST(Team, RanksThatDisagreeAllFailAndNameTheOddOne) {
  const Fabric fabric = load_fabric("star:3");
  const Problem problem(fabric, Collective::allreduce);
  const Job usual = plan_job(problem, {"tree"}, {{4096}}, quick_settings());
  for (const auto& entry : std::vector<std::pair<Job, std::string>>{
           {plan_job(problem, {"tree:arity=1"}, {{4096}}, quick_settings()),
            "the schedule of run 1, before step 0: rank 0 has tree"},
           {plan_job(problem, {"tree"}, {{4100}}, quick_settings()),
            "the count of run 1, before step 0: rank 0 has 1025, but rank 1 has 1024"},
           {plan_job(problem, {"tree"}, {{4096}}, quick_settings({ElementType::int32})),
            "the type, before step 0: rank 0 has int32"}}) {
    expect_all_fail(
        3,
        [&](const Rendezvous& rendezvous) {
          return run_rank(rendezvous.launch.rank == 0 ? entry.first : usual, rendezvous, {});
        },
        entry.second);
  }
}

TEST(Team, OneRanksFailureReachesAll) {
  const Fabric fabric = load_fabric("star:3");
  const Job job =
      plan_job(Problem(fabric, Collective::allreduce), {"ring"}, {{4096}}, quick_settings());
  expect_all_fail(
      3,
      [&](const Rendezvous& rendezvous) {
        RankHooks hooks;
        if (rendezvous.launch.rank == 2)
          hooks.device = [](int /*rank*/) -> std::unique_ptr<Device> {
            throw RunError("it is on fire");
          };
        return run_rank(job, rendezvous, hooks);
      },
      "rank 2 failed in the start of the cpu device and the tcp back end: it is on fire");
}

}  // namespace
}  // namespace collsim::real::test
