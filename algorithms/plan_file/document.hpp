// A plan as a JSON file, which any program can write. See docs/schedules.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "algorithms/plan.hpp"
#include "base/io/json.hpp"

namespace collsim::plans {

struct StatedMove {
  Move move;  ///< with no path
  bool reduces = false;
  std::vector<std::string> nodes{};  ///< of its path, if it has one
  std::vector<int> cables{};  ///< for each hop, which of parallel links it takes, from 1; or empty
};

struct Document {
  Shape shape;  ///< with no matrix
  int chunks_per_block = 1;
  IdVector<StreamId, Stream> streams{};
  std::vector<StatedMove> moves{};
};

/// The links from one node to another, in the order in which a move's `cables` count them.
std::vector<LinkId> parallel_links(const Fabric& fabric, NodeId from, NodeId to);

/// Parses a plan's text, as it was saved or pasted.
Json parse_plan(std::string_view text);
/// Throws an InputError that names the field at fault.
Document read_plan(const Json& json);

/// Returns the file that does `reductions` and then `copies`, with a move to a line.
std::string plan_text(const Problem& problem, const Plan& reductions, const Plan& copies);

}  // namespace collsim::plans
