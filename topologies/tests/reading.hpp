// Helpers that the tests of the readers share.
#pragma once

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/text.hpp"
#include "topologies/graph/min_cut.hpp"
#include "topologies/load_fabric.hpp"
#include "topologies/tests/support.hpp"

namespace collsim::test {

/// Lists a fabric's links as text, for comparing two fabrics.
inline std::string listing(const Fabric& fabric) {
  std::string text;
  for (const Link& link : fabric.links()) {
    text += fmt::format("{} {} {} {}\n", fabric.node(link.from).id, fabric.node(link.to).id,
                        to_string(link.bandwidth), to_string(link.latency));
  }
  return text;
}

inline std::string replaced(const std::string& text, const std::string& from,
                            const std::string& to) {
  return boost::replace_all_copy(text, from, to);
}

/// Returns the GB/s of the minimum cut between two nodes.
inline double width(const Fabric& fabric, const std::string& from, const std::string& to) {
  const std::vector inside{fabric.find(from)};
  const std::vector outside{fabric.find(to)};
  return CutFinder(fabric, Direction::forward)
      .cut(inside, outside)
      .bandwidth.gigabytes_per_second();
}

}  // namespace collsim::test
