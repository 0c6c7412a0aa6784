// A file exported with default options must load, never hang, be selected by the runtime, and keep
// its bandwidth. The runtimes' rules are restated here, independently of the exporter.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <bit>

#include "algorithms/layout/rerouting.hpp"
#include "algorithms/msccl/export.hpp"
#include "algorithms/msccl/gpu_limits.hpp"
#include "algorithms/msccl/import.hpp"
#include "algorithms/msccl/sizes.hpp"
#include "algorithms/msccl/xml_algorithm.hpp"
#include "algorithms/registry.hpp"
#include "algorithms/tests/msccl_interpreter.hpp"
#include "algorithms/tests/support.hpp"
#include "algorithms/verifier.hpp"
#include "base/io/json_reader.hpp"
#include "topologies/fabric_json.hpp"
#include "topologies/load_fabric.hpp"
#include "topologies/routing/link_loads.hpp"

namespace collsim::msccl {
namespace {

using enum Collective;

constexpr std::uint64_t gibibyte = 1 << 30;

/// The scratch bytes that Microsoft's runtime allocates when it starts.
std::uint64_t scratch_of(const Document& document) {
  std::uint64_t chunks = 0;
  for (const Gpu& gpu : document.gpus) chunks = std::max<std::uint64_t>(chunks, gpu.chunks[2]);
  return document.max_bytes.value_or(0) * chunks / document.chunks_per_loop;
}

Export exported_by_default(const std::string& fabric_name, Collective collective,
                           const std::string& spec, const ExportOptions& options = {}) {
  const Fabric fabric = load_fabric(fabric_name);
  return export_algorithm(choose_algorithm(spec), Problem(fabric, collective), options);
}

void expect_usable(const Document& document, int multiprocessors) {
  EXPECT_LE(scratch_of(document), 4 * gibibyte);
  for (const Gpu& gpu : document.gpus) EXPECT_LE(gpu.blocks.count(), multiprocessors);
  EXPECT_TRUE(std::has_single_bit(static_cast<unsigned>(document.chunks_per_loop)))
      << document.chunks_per_loop;
  EXPECT_EQ(document.min_bytes, 0U);
  EXPECT_GT(document.max_bytes.value_or(0), gibibyte);
  EXPECT_TRUE(ReferenceInterpreter(document, false).computes(1));
}

struct Preset {
  const char* name;
  int multiprocessors;
  const char* runtime;
};

std::ostream& operator<<(std::ostream& stream, const Preset& preset) {
  return stream << preset.name;
}

class MscclDefaults : public testing::TestWithParam<Preset> {};

TEST_P(MscclDefaults, SuitTheGpuForEveryAlgorithmAndCollective) {
  const Fabric fabric = load_fabric(GetParam().name);
  int files = 0;
  for (const Algorithm& algorithm : algorithms()) {
    if (algorithm.needs_reducing_switches) continue;
    for (const Collective collective : algorithm.collectives) {
      if (std::ranges::count(test::xml_collectives, collective) == 0) continue;
      SCOPED_TRACE(algorithm.name + " " + to_string(collective));
      const Problem problem(fabric, collective);
      const Export result = export_algorithm(configure(algorithm, algorithm.name), problem,
                                             {.runtime = default_runtime(problem)});
      expect_usable(result.document, GetParam().multiprocessors);
      const bool two_hosts =
          fabric.node(fabric.gpus().front()).host != fabric.node(fabric.gpus().back()).host;
      EXPECT_EQ(result.document.protocol, is_rooted(collective) && two_hosts ? "LL128" : "Simple");
      EXPECT_EQ(reason_not_loadable(result.document, parse_runtime(GetParam().runtime)),
                std::nullopt);
      ++files;
    }
  }
  EXPECT_GT(files, 40);
}

INSTANTIATE_TEST_SUITE_P(Presets, MscclDefaults,
                         testing::Values(Preset{"dgx1", 80, "msccl"},
                                         Preset{"a100:2", 108, "msccl"},
                                         Preset{"h100", 132, "msccl"},
                                         Preset{"mi300x", 304, "rccl"},
                                         Preset{"mi250:1", 104, "rccl"}));

TEST(MscclDefaultRange, IsAsWideAsFourGibibytesOfScratchAllow) {
  const Document document = exported_by_default("a100:2", allreduce, "ring").document;
  EXPECT_LE(scratch_of(document), 4 * gibibyte);
  EXPECT_GT(scratch_of(document), 3 * gibibyte);
  EXPECT_EQ(exported_by_default("h100", allreduce, "ring").max_size.count, 1024 * gibibyte);
}

TEST(MscclDefaultRange, CanBeOverridden) {
  const Export wide =
      exported_by_default("a100:2", allreduce, "ring", {.max_size = {1024 * gibibyte}});
  EXPECT_EQ(scratch_of(wide.document) / gibibyte, 224U);
  EXPECT_TRUE(test::contains(wide.notes.back(), "scratch"));
  EXPECT_TRUE(test::fails_with(
      [] { exported_by_default("a100:2", allreduce, "ring", {.min_size = {512 * gibibyte}}); },
      "give both"));
}

TEST(MscclDefaultBlocks, FitTheGpuWhereTheRuntimeAllowsMore) {
  expect_usable(exported_by_default("a100:4", allreduce, "forest").document, 108);
  const Export loose = exported_by_default("a100:4", allreduce, "forest", {.max_blocks = 216});
  EXPECT_GT(usage_of(loose.document).blocks, 108);
  EXPECT_TRUE(test::contains(loose.notes.at(0), "a100 may have only 108"));
}

TEST(MscclDefaultBlocks, FitTheSmallestGpuOfTheGroup) {
  Fabric fabric;
  const NodeId hub = fabric.add_node({"hub", NodeKind::network_switch});
  for (const char* model : {"b200", "h20", "h100"}) {
    fabric.add_link(fabric.add_node({.id = model, .kind = NodeKind::gpu, .model = model}), hub,
                    Wire{gigabytes_per_second(1)});
  }
  EXPECT_EQ(resident_block_limit(Problem(fabric, allreduce)).blocks, 78);
  EXPECT_EQ(resident_block_limit(Problem(fabric, Group::parse("0,2", 3), allreduce)).blocks, 132);
}

TEST(MscclDefaultBlocks, FitTheSmallestCardThatADumpMayShow) {
  const auto blocks = [](const char* device, int sm) {
    const Fabric dumped = read_fabric(fmt::format(
        R"(<system><cpu><pci busid="1" device="{}"><gpu dev="0" rank="0" sm="{}"/></pci></cpu></system>)",
        device, sm));
    const Fabric saved = read_fabric(fabric_to_json(dumped).dump());
    return resident_block_limit(Problem(saved, allreduce)).blocks;
  };
  EXPECT_EQ(blocks("0x1eb8", 75), 40);   // T4
  EXPECT_EQ(blocks("0x20b7", 80), 56);   // A30
  EXPECT_LE(blocks("0x2331", 90), 114);  // H100 PCIe
  EXPECT_EQ(blocks("0x2330", 90), 132);  // H100 SXM
}

TEST(MscclDefaultRange, PastTheSlicesThatARuntimeCountsIsAFault) {
  const auto document = [](std::uint64_t max_size) {
    return exported_by_default("a100:1", allreduce, "tree",
                               {.protocol = "LL", .max_size = {max_size}})
        .document;
  };
  EXPECT_NO_THROW(require_countable_slices(document(0)));
  EXPECT_TRUE(test::fails_with<ScheduleFault>(
      [&] { require_countable_slices(document(1024 * gibibyte)); }, "65536 slices"));
}

TEST(MscclDefaultChunks, StayAsTheUserAskedForThem) {
  const Export result = exported_by_default("dgx1", allreduce, "ring:channels=6");
  EXPECT_EQ(result.document.chunks_per_loop, 48);
  EXPECT_TRUE(test::contains(result.notes.at(0), "multiple of 48 elements"));
}

/// The seconds that the busiest link needs for each byte of an allreduce.
double busiest_link_time(const Schedule& schedule, const Fabric& fabric) {
  const auto chunks = chunks_sent(schedule);
  LinkLoads loads(fabric);
  for (const ConnectionId id : chunks.ids()) loads.add(schedule.connections[id].path, chunks[id]);
  return loads.busiest() / schedule.chunks_per_block;
}

TEST(MscclDefaultBandwidth, IsWithinATenthOfTheAlgorithms) {
  for (const char* name : {"a100:2", "dgx1", "mi300x", "mi250:1"}) {
    const Fabric fabric = load_fabric(name);
    const Problem problem(fabric, allreduce);
    const AlgorithmChoice ring = choose_algorithm("ring");
    const Export file = export_algorithm(ring, problem, {.runtime = default_runtime(problem)});
    EXPECT_LE(0.9 * busiest_link_time(routed_schedule(file.document, problem), fabric),
              busiest_link_time(make_schedule(ring, problem), fabric))
        << name;
  }
}

TEST(MscclDefaultBandwidth, IsNotGivenUpForFewerChannelsUnlessTheUserAsks) {
  EXPECT_TRUE(test::fails_with<LimitPassed>(
      [] { exported_by_default("a100:2", allreduce, "ring", {.instances = 4}); },
      "it fits with --instances 2, or with -a ring:channels=4 at 50% of the bandwidth"));
  EXPECT_NO_THROW(exported_by_default("a100:2", allreduce, "ring:channels=4", {.instances = 4}));
}

TEST(MscclDefaultBandwidth, IsNotGivenUpForAPowerOfTwoOfChunks) {
  const ExportOptions options{.max_blocks = 14};
  EXPECT_TRUE(test::fails_with<LimitPassed>(
      [&] { exported_by_default("mi300x", allreduce, "ring", options); },
      "it fits with -a ring:channels=7 for multiples of 56 elements only, or with "
      "-a ring:channels=4 at 57% of the bandwidth"));
  for (const char* spec : {"ring:channels=7", "ring:channels=4"})
    EXPECT_NO_THROW(exported_by_default("mi300x", allreduce, spec, options));
}

/// Two ranks that each send `chunks` in one step before they receive.
Document exchange(int chunks, const std::string& protocol, std::uint64_t max_bytes) {
  Document document{.name = "exchange",
                    .protocol = protocol,
                    .collective = "allgather",
                    .chunks_per_loop = 2 * chunks,
                    .max_bytes = max_bytes};
  for (const int rank : {0, 1}) {
    const collsim::Run own{Buffer::input, 0, chunks};
    const auto routed_schedule = [&](int of) {
      return collsim::Run{Buffer::output, of * chunks, chunks};
    };
    Gpu gpu{{chunks, 2 * chunks, 0}};
    gpu.blocks.add({Rank(1 - rank),
                    Rank(1 - rank),
                    0,
                    {{Type::s, own, own},
                     {Type::r, own, routed_schedule(1 - rank)},
                     {Type::cpy, own, routed_schedule(rank)}}});
    document.gpus.add(std::move(gpu));
  }
  return document;
}

TEST(MscclSplitSteps, HangOnceTheyOutnumberTheSlots) {
  constexpr std::uint64_t mebibyte = 1 << 20;
  const std::vector<std::tuple<int, std::string, std::uint64_t, bool>> cases{
      {2, "Simple", gibibyte, false},
      {3, "Simple", gibibyte, true},
      {3, "Simple", 0, true},              // no limit
      {8, "Simple", 8 * mebibyte, false},  // four chunks fill a slot
      {8, "Simple", 9 * mebibyte, true},
      {8, "LL", gibibyte, false},
      {9, "LL", gibibyte, true},
      {9, "LL128", gibibyte, true}};
  for (const auto& [chunks, protocol, max_bytes, hangs] : cases) {
    SCOPED_TRACE(fmt::format("{} chunks, {}, {} bytes", chunks, protocol, max_bytes));
    const Document document = exchange(chunks, protocol, max_bytes);
    const auto check = [&] { verified_schedule(document); };
    if (hangs) {
      EXPECT_TRUE(test::fails_with<ScheduleFault>(
          check, "(rank 0, block 0, step 0) waits for a free slot to rank 1"));
    } else {
      EXPECT_NO_THROW(check());
    }
  }
}

}  // namespace
}  // namespace collsim::msccl
