#include "algorithms/collective.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsim {
namespace {

const std::vector<std::string>& collective_names() {
  static const std::vector<std::string> all{"allreduce", "allgather", "reducescatter",
                                            "broadcast", "reduce",    "alltoall"};
  return all;
}

}  // namespace

std::string to_string(Collective collective) {
  return collective_names().at(static_cast<std::size_t>(collective));
}

Collective parse_collective(std::string_view text) {
  std::string name = lower(trim(text));
  std::erase_if(name, [](char letter) { return letter == '-' || letter == '_'; });
  const auto found = std::ranges::find(collective_names(), name);
  if (found == collective_names().end()) {
    throw InputError("unknown collective \"{}\"; {}", text, suggest(name, collective_names()));
  }
  return static_cast<Collective>(found - collective_names().begin());
}

bool is_rooted(Collective collective) {
  return collective == Collective::broadcast || collective == Collective::reduce;
}

bool is_reducing(Collective collective) {
  return collective == Collective::allreduce || collective == Collective::reducescatter ||
         collective == Collective::reduce;
}

double bus_factor(Collective collective, int ranks) {
  if (is_rooted(collective)) return 1;
  return (collective == Collective::allreduce ? 2.0 : 1.0) * (ranks - 1) / ranks;
}

int Shape::blocks() const {
  return collective == Collective::allreduce || is_rooted(collective) ? 1 : ranks;
}

int Shape::input_blocks(Rank rank) const {
  if (rank.value >= ranks || (collective == Collective::broadcast && rank != root)) return 0;
  return collective == Collective::allgather ? 1 : blocks();
}

int Shape::output_blocks(Rank rank) const {
  if (rank.value >= ranks || (collective == Collective::reduce && rank != root)) return 0;
  return collective == Collective::reducescatter ? 1 : blocks();
}

Bytes Shape::block_size(Bytes size) const {
  return {(size.count + blocks() - 1) / blocks()};
}

}  // namespace collsim
