// docs/fabrics.md gives the source of each figure.
#include "topologies/presets/machine_catalogue.hpp"

namespace collsim {
namespace {

Machine nvswitch_box(const std::string& model) {
  return {.model = model, .gpu_link = "nvlink", .most_gpus = 1024};
}

Machine nvl72_rack(const std::string& model) {
  return {.model = model, .gpu_link = "nvlink", .gpus = 72, .most_gpus = 72, .tray = 4};
}

Machine meshed_box(const std::string& model, const std::string& gpu_link, int gpus, int links) {
  Machine box{.model = model, .gpu_link = gpu_link, .gpus = gpus, .most_gpus = gpus};
  for (int a = 0; a < gpus; ++a) {
    for (int b = a + 1; b < gpus; ++b) box.bundles.push_back({a, b, links});
  }
  return box;
}

std::vector<CatalogueEntry> make_catalogue() {
  Machine rail_box = nvswitch_box("h100");
  rail_box.has_spine = true;
  const Machine mi250{
      .model = "mi250",
      .gpu_link = "xgmi",
      .bundles = {{0, 1, 4},   {2, 3, 4},   {4, 5, 4},   {6, 7, 4},  {8, 9, 4},  {10, 11, 4},
                  {12, 13, 4}, {14, 15, 4}, {0, 4, 2},   {3, 7, 2},  {8, 12, 2}, {11, 15, 2},
                  {0, 8, 1},   {1, 5, 1},   {1, 9, 1},   {1, 10, 1}, {2, 6, 1},  {2, 9, 1},
                  {2, 10, 1},  {3, 11, 1},  {4, 6, 1},   {5, 6, 1},  {5, 7, 1},  {9, 13, 1},
                  {10, 14, 1}, {12, 14, 1}, {13, 14, 1}, {13, 15, 1}},
      .gpus = 16,
      .nics = false};
  const Machine dgx1{.model = "v100",
                     .gpu_link = "nvlink",
                     .bundles = {{0, 1, 1},
                                 {0, 2, 1},
                                 {0, 3, 2},
                                 {0, 4, 2},
                                 {1, 2, 2},
                                 {1, 3, 1},
                                 {1, 5, 2},
                                 {2, 3, 2},
                                 {2, 6, 1},
                                 {3, 7, 1},
                                 {4, 5, 1},
                                 {4, 6, 1},
                                 {4, 7, 2},
                                 {5, 6, 2},
                                 {5, 7, 1},
                                 {6, 7, 2}},
                     .gpus = 8};
  return {
      {"a100",
       "boxes of 8 A100s on an NVSwitch, with two separate network switches",
       nvswitch_box("a100"),
       {.gpu_link = "300GB/s", .net = "25GB/s", .planes = "2"}},
      {"h100",
       "boxes of 8 H100s on an NVSwitch, with a 400 Gbps NIC for each",
       nvswitch_box("h100"),
       {.gpu_link = "450GB/s", .net = "400Gbps"}},
      {"h200",
       "boxes of 8 H200s, wired as h100 is",
       nvswitch_box("h200"),
       {.gpu_link = "450GB/s", .net = "400Gbps"}},
      {"gh200",
       "boxes of 4 GH200s, each pair joined by 6 NVLinks, with a 200 Gbps NIC for each",
       meshed_box("gh200", "nvlink", 4, 6),
       {.gpu_link = "25GB/s", .net = "200Gbps"}},
      {"b200",
       "boxes of 8 B200s on an NVSwitch, with a 400 Gbps NIC for each",
       nvswitch_box("b200"),
       {.gpu_link = "900GB/s", .net = "400Gbps"}},
      {"b300",
       "boxes of 8 B300s on an NVSwitch, with an 800 Gbps NIC for each",
       nvswitch_box("b300"),
       {.gpu_link = "900GB/s", .net = "800Gbps"}},
      {"gb200",
       "NVL72 racks: trays of 4 GB200s on one NVSwitch, with a 400 Gbps NIC for each GPU",
       nvl72_rack("gb200"),
       {.gpu_link = "900GB/s", .net = "400Gbps"}},
      {"gb300",
       "NVL72 racks of GB300s, with an 800 Gbps NIC for each GPU",
       nvl72_rack("gb300"),
       {.gpu_link = "900GB/s", .net = "800Gbps"}},
      {"mi300x",
       "boxes of 8 MI300Xs, each pair joined by xGMI, with a 400 Gbps NIC for each",
       meshed_box("mi300x", "xgmi", 8, 1),
       {.gpu_link = "64GB/s", .net = "400Gbps"}},
      {"mi325x",
       "boxes of 8 MI325Xs, wired as mi300x is",
       meshed_box("mi325x", "xgmi", 8, 1),
       {.gpu_link = "64GB/s", .net = "400Gbps"}},
      {"mi355x",
       "boxes of 8 MI355Xs, wired as mi300x is, with faster xGMI",
       meshed_box("mi355x", "xgmi", 8, 1),
       {.gpu_link = "76.8GB/s", .net = "400Gbps"}},
      {"mi250",
       "boxes of 16 MI250 dies joined by xGMI, each die on the network",
       mi250,
       {.gpu_link = "50GB/s", .net = "16GB/s"}},
      {"dgx1",
       "boxes of 8 V100s in an NVLink cube-mesh",
       dgx1,
       {.gpu_link = "25GB/s", .net = "100Gbps", .nics = "4"}},
      {"rail",
       "rail-optimised: NIC i of each box on switch i, and a spine above",
       rail_box,
       {.gpu_link = "450GB/s", .net = "400Gbps", .planes = "auto", .boxes = "4"}},
  };
}

}  // namespace

const std::vector<CatalogueEntry>& machine_catalogue() {
  static const std::vector<CatalogueEntry> all = make_catalogue();
  return all;
}

}  // namespace collsim
