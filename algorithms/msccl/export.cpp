#include "algorithms/msccl/export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "algorithms/msccl/gpu_limits.hpp"
#include "algorithms/msccl/import.hpp"
#include "algorithms/msccl/lowering.hpp"
#include "algorithms/msccl/protocol_choice.hpp"
#include "algorithms/msccl/sizes.hpp"
#include "algorithms/msccl/xml_algorithm.hpp"
#include "algorithms/verifier.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace collsim::msccl {
namespace {

Bytes max_size_for(const Document& document, const ExportOptions& options) {
  if (options.max_size.count > 0) return options.max_size;
  const Bytes safe = safe_max_size(document, options.size_ceiling);
  if (options.min_size > safe) {
    throw InputError("--min-size {} is above {}, the default --max-size of this file; give both",
                     to_string(options.min_size), to_string(safe));
  }
  return safe;
}

std::vector<std::string> notes_on(const Document& document, const Problem& problem) {
  std::vector<std::string> notes;
  if (!std::has_single_bit(static_cast<unsigned>(document.chunks_per_loop))) {
    notes.push_back(
        fmt::format("the runtime silently skips this file unless the whole buffer has a multiple "
                    "of {} elements",
                    document.chunks_per_loop));
  }
  if (const auto note = resident_blocks_note(usage_of(document).blocks, problem))
    notes.push_back(*note);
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
  if (const auto note = problem.relay_note()) notes.push_back(*note);
  if (relayed > 0) {
    notes.push_back(
        fmt::format("collsim routes {} through other GPUs; the runtime picks its own paths",
                    counted(relayed, "connection")));
  }
  return notes;
}

}  // namespace

void check_options(const ExportOptions& options) {
  if (options.name.empty() || xml_escaped(options.name).size() > max_attribute_bytes) {
    throw InputError("the name must take from 1 to {} bytes in XML; give another --name",
                     max_attribute_bytes);
  }
  if (options.max_size.count > 0 && options.min_size > options.max_size) {
    throw InputError("--min-size {} is above --max-size {}; swap them", to_string(options.min_size),
                     to_string(options.max_size));
  }
}

Export export_schedule(const Schedule& schedule, const Problem& problem,
                       const ExportOptions& options) {
  require_runtime_collective(problem.collective());
  check_options(options);
  return write_and_verify(lower_schedule(schedule, problem, options), problem, options);
}

Export write_and_verify(LoweredSchedule lowered, const Problem& problem,
                        const ExportOptions& options) {
  const Shape& shape = lowered.shape;
  if (options.both_placements && shape.in_place) {
    throw InputError("it runs in place only; give --placement in-place");
  }
  Document& document = lowered.document;
  document.name = options.name;
  document.protocol = safe_protocol(document, problem, options.protocol);
  document.collective = options.runtime.spelling(shape.collective);
  document.in_place = shape.in_place;
  document.out_of_place = !shape.in_place;
  document.min_bytes = options.min_size.count;
  const Bytes max_size = max_size_for(document, options);
  // Microsoft's runtime excludes maxBytes itself from the range.
  document.max_bytes = max_size.count + (options.runtime.original ? 1 : 0);
  document.root = is_rooted(shape.collective) ? shape.root : Rank();
  document.fabric = fingerprint(problem);

  Export result{.xml = to_xml(document),
                .document = {},
                .repacked = lowered.repacked,
                .notes = notes_on(document, problem),
                .max_size = max_size,
                .max_blocks = block_limit(problem, options)};
  if (std::cmp_greater(result.xml.size(), limits::file_bytes.most)) {
    throw LimitPassed("its file would be too large to verify, at {} MiB; use fewer --ranks",
                      result.xml.size() >> 20);
  }
  if (options.protocol.empty() && document.protocol != "Simple") {
    result.notes.push_back(
        fmt::format("it runs under {}, since under Simple the runtimes would hang across a network",
                    document.protocol));
  }
  if (const Bytes safe = safe_max_size(document, max_size); safe < max_size) {
    result.notes.push_back(
        fmt::format("above {} it needs over {} of scratch, or more slices than a runtime counts",
                    to_string(safe), to_string(default_scratch_limit)));
  }
  if (result.repacked) {
    result.notes.emplace_back(
        "it was repacked to fit, which can cost time; give the file to `collsim compare` to see");
  }
  if (!options.both_placements) document = {};  // frees up to hundreds of megabytes
  try {
    result.document = parse_xml(result.xml);
    verified_schedule(result.document);
  } catch (const ScheduleFault& fault) {
    // A file that was safe under its own protocol and sizes may deadlock under the new ones.
    if (fault.fault() == Fault::deadlock) {
      throw InputError("under {} up to {} it has a {}; give a lower --max-size",
                       result.document.protocol, to_string(max_size), fault.what());
    }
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
