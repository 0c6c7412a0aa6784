#include "topologies/hardware.hpp"

namespace collsim {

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
