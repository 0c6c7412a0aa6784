#include "algorithms/msccl/gpu_limits.hpp"

#include <fmt/format.h>

#include <limits>

#include "topologies/hardware.hpp"

namespace collsim::msccl {

ResidentBlockLimit resident_block_limit(const Problem& problem) {
  // Microsoft's runtime is written for the A100.
  const ResidentBlockLimit unnamed{"", gpu_model("a100").sms};
  ResidentBlockLimit least{"", std::numeric_limits<int>::max()};
  for (const NodeId node : problem.nodes()) {
    const Node& gpu = problem.fabric().node(node);
    const GpuModel* model = recognise_gpu(gpu.model);
    ResidentBlockLimit own =
        model == nullptr ? unnamed : ResidentBlockLimit{model->name, model->sms};
    if (gpu.sms > 0) own.blocks = gpu.sms;
    if (own.blocks < least.blocks) least = own;
  }
  return least;
}

std::optional<std::string> resident_blocks_note(int blocks, const Problem& problem) {
  const ResidentBlockLimit resident = resident_block_limit(problem);
  if (blocks <= resident.blocks || resident.gpu.empty()) return std::nullopt;
  return fmt::format("its {} blocks hang on a GPU with fewer SMs, and {} may have only {}", blocks,
                     resident.gpu, resident.blocks);
}

Runtime default_runtime(const Problem& problem) {
  const GpuModel* model = recognise_gpu(problem.fabric().node(problem.node(Rank(0))).model);
  return parse_runtime(model != nullptr && model->amd ? "rccl" : "msccl");
}

}  // namespace collsim::msccl
