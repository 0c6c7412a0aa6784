#include "workloads/roofline.hpp"

#include <map>

#include "topologies/hardware.hpp"

namespace collsim::workloads {
namespace {

// Fitted by scripts/step-accuracy, to the rows that docs/accuracy.md lists.
constexpr Efficiency ampere_efficiency{0.92, 0.55, 0.65, Seconds(10e-6)};
constexpr Efficiency hopper_efficiency{0.63, 0.26, 0.6, Seconds(10e-6)};
constexpr Efficiency blackwell_efficiency{0.56, 0.35, 0.8, Seconds(10e-6)};
constexpr Efficiency blackwell_ultra_efficiency{0.75, 0.45, 0.8, Seconds(10e-6)};

struct DataSheet {
  double teraflops;
  double memory_gigabytes_per_second;
  double memory_gigabytes;
  bool has_fp8 = false;
  bool fitted = false;
};

// From the makers' data sheets, for the card with the most memory. An mi250 is one of two dies.
const std::map<std::string, DataSheet>& data_sheets() {
  static const std::map<std::string, DataSheet> sheets{{"p100", {21.2, 732, 16}},
                                                       {"p100-pcie", {18.7, 732, 16}},
                                                       {"v100", {125, 900, 32}},
                                                       {"v100-pcie", {112, 900, 32}},
                                                       {"a100", {312, 2039, 80, false, true}},
                                                       {"a800", {312, 2039, 80, false, true}},
                                                       {"a100-pcie", {312, 1935, 80}},
                                                       {"a40", {149.7, 696, 48}},
                                                       {"h100", {989.4, 3350, 80, true, true}},
                                                       {"h800", {989.4, 3350, 80, true, true}},
                                                       {"h200", {989.4, 4800, 141, true, true}},
                                                       {"gh200", {989.4, 4000, 96, true, true}},
                                                       {"h100-pcie", {756, 2000, 80, true}},
                                                       {"h20", {148, 4000, 96, true}},
                                                       {"b200", {2250, 7700, 180, true, true}},
                                                       {"gb200", {2500, 8000, 186, true, true}},
                                                       {"b300", {2250, 7700, 270, true, true}},
                                                       {"gb300", {2500, 8000, 279, true, true}},
                                                       {"mi210", {181, 1638, 64}},
                                                       {"mi250", {181, 1638, 64}},
                                                       {"mi300x", {1307.4, 5300, 192, true}},
                                                       {"mi325x", {1307.4, 6000, 256, true}},
                                                       {"mi355x", {2516.6, 8000, 288, true}},
                                                       {"rtx3090", {71, 936, 24}},
                                                       {"rtx4090", {165.2, 1008, 24, true}},
                                                       {"rtx5090", {209.5, 1792, 32, true}}};
  return sheets;
}

}  // namespace

Seconds Roofline::time(const Work& work, bool fp8) const {
  const double computing = (work.flops / efficiency.matmul / (fp8 ? 2 : 1)) +
                           (work.attention_flops / efficiency.attention);
  return Seconds((computing / peak_flops) + (work.bytes / memory_rate / efficiency.memory)) +
         (efficiency.kernel * work.kernels);
}

Roofline roofline_of(const std::string& model) {
  const GpuModel& gpu = gpu_model(model);
  Roofline roofline{.model = gpu.name, .efficiency = ampere_efficiency};
  if (gpu.generation == Generation::hopper) roofline.efficiency = hopper_efficiency;
  if (gpu.generation == Generation::blackwell) roofline.efficiency = blackwell_efficiency;
  if (gpu.name.ends_with("b300")) roofline.efficiency = blackwell_ultra_efficiency;
  const auto found = data_sheets().find(gpu.name);
  if (found == data_sheets().end()) return roofline;
  const DataSheet& sheet = found->second;
  roofline.peak_flops = sheet.teraflops * 1e12;
  roofline.memory_rate = sheet.memory_gigabytes_per_second * 1e9;
  roofline.memory = sheet.memory_gigabytes * (1 << 30);  // the makers' GB of memory are GiB
  roofline.has_fp8 = sheet.has_fp8;
  roofline.fitted = sheet.fitted;
  return roofline;
}

}  // namespace collsim::workloads
