#include "topologies/hardware.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsim {
namespace {

const std::vector<GpuModel>& gpu_models() {
  using enum Generation;
  // The smallest cards are the RTX 3090 for a40, the MI300A for mi300x, and the T4 for pcie.
  static const std::vector<GpuModel> all{
      {"p100", volta, 56, 4, 20, 8, false, {"0x15f9"}},
      {"v100", volta, 80, 6, 25, 8, false, {"0x1db1", "0x1db5", "0x1db8"}},
      {"a100", ampere, 108, 12, 25, 16, false, {"0x20b0", "0x20b2"}},
      {"a800", ampere, 108, 8, 25, 16, false, {"0x20f3"}},
      {"a40", ampere, 82, 4, 14.0625, 16, false, {"a6000", "3090"}},
      {"h100", hopper, 132, 18, 25, 32, false, {"0x2330", "gh200"}},
      {"h20", hopper, 78, 18, 25, 32, false, {"0x2329"}},
      {"h200", hopper, 132, 18, 25, 32, false, {"0x2335"}},
      {"h800", hopper, 132, 8, 25, 32, false, {"0x2324"}},
      {"b200", blackwell, 148, 18, 50, 32, false, {"0x2901", "gb200", "b300", "gb300"}},
      {"mi250", ampere, 104, 8, 50, 16, true, {"mi250x", "mi210", "0x7408", "0x740c"}},
      {"mi300x", hopper, 228, 7, 64, 32, true, {"mi300a", "mi325x", "0x74a1"}},
      // Any card with no links to its peers.
      {"pcie",
       ampere,
       40,
       0,
       25,
       16,
       false,
       {"a10", "a10g", "t4", "l4", "l40", "l40s", "4090", "0x20b5", "0x20f1", "0x2331"}}};
  return all;
}

}  // namespace

const GpuModel* recognise_gpu(std::string_view text) {
  std::string plain = lower(text);
  std::ranges::replace_if(
      plain, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  for (const std::string& word : split(plain, ' ')) {
    for (const GpuModel& model : gpu_models()) {
      if (model.name == word || std::ranges::count(model.aliases, word) > 0) return &model;
    }
  }
  return nullptr;
}

const GpuModel& gpu_model(std::string_view name) {
  if (const GpuModel* model = recognise_gpu(name)) return *model;
  std::vector<std::string> names;
  for (const GpuModel& model : gpu_models()) names.push_back(model.name);
  throw InputError("unknown GPU model \"{}\"; {}", name, suggest(name, names));
}

const GpuModel& gpu_of_architecture(int sm, std::string_view gcn) {
  if (!gcn.empty())
    return gpu_model(xgmi_bandwidth(gcn) > gigabytes_per_second(50) ? "mi300x" : "mi250");
  if (sm == 89 || sm >= 120) return gpu_model("pcie");
  if (sm >= 100) return gpu_model("b200");
  if (sm >= 90) return gpu_model("h100");
  if (sm >= 80) return gpu_model(sm == 86 ? "a40" : "a100");
  return gpu_model(sm >= 70 ? "v100" : "p100");
}

int fewest_sms(int sm) {
  // The P100, P4, V100, T4, A30, A10, L4, H20 and B200.
  static const std::map<int, int> sms{{60, 56}, {61, 20}, {70, 80}, {75, 40},  {80, 56},
                                      {86, 72}, {89, 58}, {90, 78}, {100, 148}};
  const auto found = sms.find(sm);
  return found == sms.end() ? 0 : found->second;
}

Bandwidth fastest_port_speed(Bandwidth pcie) {
  Bandwidth port = parse_bandwidth("800Gbps");
  while (port > pcie) port = port * 0.5;
  return port;
}

Bandwidth nvlink_bandwidth(int sm) {
  if (sm >= 100) return gigabytes_per_second(50);
  if (sm == 86) return gigabytes_per_second(14.0625);
  return gigabytes_per_second(sm >= 70 ? 25 : 20);
}

Bandwidth xgmi_bandwidth(std::string_view gcn) {
  if (gcn.starts_with("gfx")) gcn.remove_prefix(3);
  if (gcn.starts_with("94") || gcn.starts_with("95")) return gigabytes_per_second(64);
  // Older dumps write gfx90a as the decimal number 910.
  return gigabytes_per_second(gcn.starts_with("90a") || gcn == "910" ? 50 : 46);
}

Bandwidth pcie_bandwidth(double gigatransfers, int lanes) {
  double coding = 128.0 / 130;
  if (gigatransfers <= 5) coding = 8.0 / 10;
  if (gigatransfers >= 64) coding = 242.0 / 256;
  constexpr double steps = 1000;  // whole MB/s
  const auto rounded = static_cast<std::int64_t>(gigatransfers * coding * lanes / 8 * steps);
  return gigabytes_per_second(static_cast<double>(rounded) / steps);
}

Bandwidth socket_bandwidth(std::string_view vendor, int model) {
  if (vendor != "GenuineIntel") return gigabytes_per_second(16);
  if (model >= 0xCF) return gigabytes_per_second(40);
  if (model >= 0x8F) return gigabytes_per_second(22);
  return gigabytes_per_second(model >= 0x55 ? 10 : 6);
}

}  // namespace collsim
