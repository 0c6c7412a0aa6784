#include "algorithms/msccl/gpu_limits.hpp"

#include <limits>
#include <map>

#include "topologies/hardware.hpp"

namespace collsim::msccl {

ResidentBlockLimit resident_block_limit(const Problem& problem) {
  // SMs, or AMD's compute units. Where a model stands for several cards, the count is that of
  // the smallest card: the RTX 3090 for a40, the MI300A for mi300x, and the T4 for pcie.
  static const std::map<std::string, int> multiprocessors{
      {"p100", 56},  {"v100", 80},   {"a100", 108},  {"a800", 108}, {"a40", 82},
      {"h100", 132}, {"h200", 132},  {"h800", 132},  {"h20", 78},   {"b200", 148},
      {"pcie", 40},  {"mi250", 104}, {"mi300x", 228}};
  // Microsoft's runtime is written for the A100.
  const ResidentBlockLimit unnamed{"", multiprocessors.at("a100")};
  ResidentBlockLimit least{"", std::numeric_limits<int>::max()};
  for (const NodeId node : problem.nodes()) {
    const Node& gpu = problem.fabric().node(node);
    const auto found = multiprocessors.find(gpu.model);
    ResidentBlockLimit own =
        found == multiprocessors.end() ? unnamed : ResidentBlockLimit{found->first, found->second};
    if (gpu.sms > 0) own.blocks = gpu.sms;
    if (own.blocks < least.blocks) least = own;
  }
  return least;
}

Runtime default_runtime(const Problem& problem) {
  const GpuModel* model = recognise_gpu(problem.fabric().node(problem.node(Rank(0))).model);
  return parse_runtime(model != nullptr && model->amd ? "rccl" : "msccl");
}

}  // namespace collsim::msccl
