#include "algorithms/msccl/document.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsim::msccl {

Usage usage_of(const Document& document) {
  Usage usage;
  const auto raise = [](int& most, int value) { most = std::max(most, value); };
  for (const Gpu& gpu : document.gpus) {
    int elements = 1 + document.gpus.count() + gpu.blocks.count();
    std::map<int, int> senders;
    std::map<int, int> receivers;
    for (const Block& block : gpu.blocks) {
      elements += static_cast<int>(block.steps.size());
      raise(usage.steps, static_cast<int>(block.steps.size()));
      if (block.send.valid()) raise(usage.peers, ++senders[block.channel]);
      if (block.receive.valid()) raise(usage.peers, ++receivers[block.channel]);
      for (const Instruction& step : block.steps) {
        raise(usage.waited_block, step.wait.lane.value);
        if (step.type != Type::nop) raise(usage.count, step.source.count);
        if (info(step.type).reads) raise(usage.offset, step.source.first);
        if (info(step.type).stores) raise(usage.offset, step.target.first);
      }
    }
    raise(usage.blocks, gpu.blocks.count());
    raise(usage.elements, elements);
  }
  return usage;
}

std::string parse_protocol(std::string_view text) {
  const std::vector<std::string> names{"Simple", "LL", "LL128"};
  const auto found = std::ranges::find(names, lower(trim(text)), lower);
  if (found == names.end()) {
    throw InputError("unknown protocol \"{}\"; {}", text, suggest(text, names));
  }
  return *found;
}

}  // namespace collsim::msccl
