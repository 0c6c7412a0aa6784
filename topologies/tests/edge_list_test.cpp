// How the numbers and the node names of an edge list are interpreted.
#include <fmt/format.h>

#include "topologies/tests/reading.hpp"

namespace collsim::test {
namespace {

/// Returns the Gbps of a link whose bandwidth is `cell`. `others` gives the bandwidth and latency
/// cells of the row above.
double gigabits(char separator, const std::string& cell, const std::string& others) {
  const std::string text =
      fmt::format("from/to/bandwidth (Gbps)/latency (us)\na/b/{}\nb/c/{}\n", others, cell);
  return 8 * gigabytes_between(read_fabric(replaced(text, "/", {separator})), "b", "c");
}

TEST(EdgeList, OtherCellsDecideTheDecimalMark) {
  EXPECT_EQ(gigabits(';', "1.600", "2.400,5/1"), 1600);
  EXPECT_EQ(gigabits(';', "1.600", "200/1,4"), 1600);
  EXPECT_EQ(gigabits('\t', "1.600", "12,5/1"), 1600);
  EXPECT_EQ(gigabits(';', "1,600", "2,400.5/1"), 1600);
  EXPECT_EQ(gigabits(',', "\"1,600\"", "200/0.6"), 1600);
  EXPECT_EQ(gigabits(';', "1\u202F600", "200/1"), 1600);
  EXPECT_EQ(gigabits(';', "1\u2019600", "200/1"), 1600);
  EXPECT_EQ(gigabits(';', "1.600", "12.5/1,4"), 1.6);
  EXPECT_EQ(gigabits('\t', "1,600", "200/1,4"), 1.6);
  EXPECT_EQ(gigabits(',', "1.600", "200/1"), 1.6);
  EXPECT_EQ(gigabits(';', "1,600", "200/1"), 1.6);
}

TEST(EdgeList, AnAmbiguousDecimalMarkIsAnError) {
  EXPECT_TRUE(fails_with([] { gigabits(';', "1.600", "200/1"); },
                         "line 3: the point in \"1.600\" may mark decimals or thousands"));
  EXPECT_TRUE(fails_with([] { gigabits('\t', "1,600", "200/1"); }, "no other cell shows which"));
  EXPECT_TRUE(fails_with([] { gigabits(';', "1.600/1.5", "200/1,5"); }, "other cells show both"));
}

/// Links the named nodes in a chain, and lists those that are read as GPUs.
std::string gpus_among(const std::string& names) {
  const std::vector<std::string> ids = split(names, ' ');
  std::string text;
  for (std::size_t i = 1; i < ids.size(); ++i)
    text += fmt::format("{},{},25GB/s\n", ids[i - 1], ids[i]);
  const Fabric fabric = read_fabric(text);
  std::vector<std::string> gpus;
  for (const NodeId gpu : fabric.gpus()) gpus.push_back(fabric.node(gpu).id);
  return listed(gpus);
}

TEST(EdgeList, PartsOfAHostNamedGpuAreNotAllGpus) {
  for (const char* other :
       {"gpu01-ib0", "gpu01.eth1", "gpu01:mlx5_0", "gpu01_enp1s0", "ib0@gpu01", "ib0-gpu01",
        "gpu01-cx7", "gpu01-pcie0", "gpu01", "gpu-sw1", "gpu-ibsw1", "gpu-qm9700", "GPU03-bond0"}) {
    EXPECT_EQ(gpus_among(fmt::format("gpu01-gpu0 {} gpu02-gpu0", other)), "gpu01-gpu0, gpu02-gpu0");
  }
  EXPECT_EQ(gpus_among("gpu01-0 gpu01-ib0 gpu01-1"), "gpu01-0, gpu01-1");
  EXPECT_EQ(gpus_among("gpu01/cuda0 gpu01/pex0 gpu01/cuda1"), "gpu01/cuda0, gpu01/cuda1");
  EXPECT_EQ(gpus_among("gpu0 nic-gpu0 leaf nic-gpu1 gpu1"), "gpu0, gpu1");
  EXPECT_EQ(gpus_among("rail0-gpu0 rail0 rail0-gpu1"), "rail0-gpu0, rail0-gpu1");
}

TEST(EdgeList, NicsAndHostsAreInferredFromNames) {
  const Fabric fabric = read_fabric("gpu01-gpu0,gpu01-ib0,50GB/s\ngpu01-ib0,gpu-sw1,25GB/s\n");
  EXPECT_EQ(fabric.node(fabric.find("gpu01-ib0")).kind, NodeKind::nic);
  EXPECT_EQ(fabric.node(fabric.find("gpu01-ib0")).host, "gpu01");
  EXPECT_EQ(fabric.node(fabric.find("gpu-sw1")).host, "");
}

}  // namespace
}  // namespace collsim::test
