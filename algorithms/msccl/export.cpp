#include "algorithms/msccl/export.hpp"

#include <algorithm>
#include <bit>

#include "algorithms/msccl/blocks.hpp"
#include "algorithms/msccl/import.hpp"
#include "algorithms/msccl/placement.hpp"
#include "algorithms/msccl/rewrites.hpp"
#include "algorithms/verifier.hpp"
#include "topologies/text.hpp"

namespace collsim::msccl {
namespace {

/// From the schedule as it is to the tightest.
std::vector<Packing> packings(const TaskGraph& graph, int steps) {
  IdVector<ConnectionId, int> messages(graph.connections.size(), 0);
  int most = 0;
  for (const Task& task : graph.tasks) {
    if (task.send.valid()) most = std::max(most, ++messages[task.send]);
  }
  std::vector<Packing> result{{std::max(most, steps)}};
  // A block also holds receives and nops, so up to a few steps for each message.
  std::vector<int> splits{steps};
  for (const int split : {steps * 3 / 4, steps / 2, steps / 3, steps / 4, steps / 8}) {
    if (split < most) splits.push_back(split);
  }
  for (const int split : splits) result.push_back({split});
  if (graph.levels.empty()) return result;
  // A paired block can stall its sends behind a receive, so merging comes first.
  for (const bool any_path : {false, true}) {
    for (const bool paired : {false, true}) {
      for (int merge = 1; merge <= steps; merge += (merge + 2) / 3) {
        result.push_back({std::max(merge, splits.back()), merge, any_path, paired});
      }
    }
  }
  return result;
}

struct Lowered {
  Document document;
  bool repacked;
};

Lowered lower(const Schedule& schedule, const Problem& problem, const ExportOptions& options) {
  Runtime runtime = options.runtime;
  runtime.blocks = std::min(runtime.blocks, options.max_blocks);
  const auto refuse = [&](const Excess& excess) {
    return LimitPassed("it does not fit {}{}: it {}", runtime.name,
                       runtime.blocks < options.runtime.blocks ? " with --max-blocks" : "",
                       excess.what);
  };
  // Before any work: fusing at best halves the steps.
  for (const Program& program : schedule.programs) {
    std::int64_t steps = 0;
    for (const Lane& lane : program.lanes) steps += lane.size();
    if (const auto over = excess(steps * options.instances / 2, most_elements,
                                 "or more XML elements for a rank")) {
      throw refuse(*over);
    }
  }
  const std::int64_t chunks =
      std::int64_t{schedule.shape.blocks()} * schedule.chunks_per_block * options.instances;
  if (const auto over = excess(chunks, most_offset + most_count, "chunks in a buffer")) {
    throw refuse(*over);
  }
  const Planes planes(problem.fabric());
  const Schedule copies = replicated(schedule, options.instances);
  if (const TaskGraph fused(with_relays_fused(copies), planes); !fused.levels.empty()) {
    Document document = pack_blocks(fused, planes, packings(fused, runtime.steps).front());
    if (!worst_excess(document, runtime)) return {std::move(document), false};
  }
  const TaskGraph graph(copies, planes);
  std::vector<Excess> misses;
  for (const Packing& packing : packings(graph, runtime.steps)) {
    Document document = pack_blocks(graph, planes, packing);
    const std::optional<Excess> miss = worst_excess(document, runtime);
    if (!miss) return {std::move(document), !misses.empty()};
    misses.push_back(*miss);
  }
  throw refuse(std::ranges::min(misses, {}, &Excess::ratio));
}

void check(const ExportOptions& options) {
  if (options.name.empty() || escaped(options.name).size() > longest_value) {
    throw InputError("the name must take from 1 to {} bytes in XML; give another --name",
                     longest_value);
  }
  if (options.min_size > options.max_size) {
    throw InputError("--min-size {} is above --max-size {}; swap them", to_string(options.min_size),
                     to_string(options.max_size));
  }
}

std::vector<std::string> notes_on(const Document& document, const Problem& problem) {
  std::vector<std::string> notes;
  if (!std::has_single_bit(static_cast<unsigned>(document.chunks_per_loop))) {
    notes.push_back(
        fmt::format("the runtime silently skips this file unless the whole buffer has a multiple "
                    "of {} elements",
                    document.chunks_per_loop));
  }
  if (document.root.valid()) {
    notes.push_back(fmt::format(
        "the runtime does not look at a call's root, and this file is right for root {} only",
        document.root.value));
  }
  const Fabric& fabric = problem.fabric();
  const auto leaves_gpu = [&](LinkId link) {
    return fabric.node(fabric.link(link).from).kind == NodeKind::gpu;
  };
  std::size_t relayed = 0;
  for (const Gpu& gpu : document.gpus) {
    relayed += std::ranges::count_if(gpu.blocks, [&](const Block& block) {
      return std::ranges::count_if(block.path, leaves_gpu) > 1;
    });
  }
  if (relayed > 0) {
    notes.push_back(
        fmt::format("collsim routes {} through other GPUs; the runtime picks its own paths",
                    counted(relayed, "connection")));
  }
  return notes;
}

}  // namespace

Export export_schedule(const Schedule& schedule, const Problem& problem,
                       const ExportOptions& options) {
  check(options);
  const Shape& shape = schedule.shape;
  if (options.both_placements && shape.in_place) {
    throw InputError("it runs in place only; give --placement in-place");
  }
  auto [document, repacked] = lower(schedule, problem, options);
  document.name = options.name;
  document.protocol = parse_protocol(options.protocol);
  document.collective = options.runtime.spelling(shape.collective);
  document.chunks_per_loop = shape.blocks() * schedule.chunks_per_block * options.instances;
  document.in_place = shape.in_place;
  document.out_of_place = !shape.in_place;
  document.min_bytes = options.min_size.count;
  // Microsoft's range leaves out its upper end.
  document.max_bytes = options.max_size.count + (options.runtime.original ? 1 : 0);
  document.root = is_rooted(shape.collective) ? shape.root : Rank();
  document.fabric = fingerprint(problem);

  Export result{to_xml(document), {}, repacked, notes_on(document, problem)};
  if (repacked) {
    result.notes.emplace_back(
        "it was repacked to fit, which can cost time; give the file to `collsim compare` to see");
  }
  try {
    result.document = parse_xml(result.xml);
    verified_schedule(result.document);
  } catch (const ScheduleFault& fault) {
    throw RunError("the XML would be wrong, which is a fault in collsim: {}", fault.what());
  }
  if (!options.both_placements) return result;
  if (options.runtime.original) {
    throw InputError(
        "a file for msccl has one placement; export one in-place and one out-of-place");
  }
  document.in_place = true;
  result.xml = to_xml(document);
  result.document = parse_xml(result.xml);
  try {
    verified_schedule(result.document);
  } catch (const ScheduleFault& fault) {
    throw InputError("one file cannot serve both placements ({}); export one for each",
                     fault.what());
  }
  return result;
}

}  // namespace collsim::msccl
