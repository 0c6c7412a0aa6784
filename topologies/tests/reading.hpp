// What the tests of the readers share.
#pragma once

#include "base/text.hpp"
#include "topologies/graph/min_cut.hpp"
#include "topologies/load_fabric.hpp"
#include "topologies/tests/support.hpp"

namespace collsim::test {

inline std::string listing(const Fabric& fabric) {
  std::string text;
  for (const Link& link : fabric.links()) {
    text += fmt::format("{} {} {} {}\n", fabric.node(link.from).id, fabric.node(link.to).id,
                        to_string(link.bandwidth), to_string(link.latency));
  }
  return text;
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

inline double width(const Fabric& fabric, const std::string& from, const std::string& to) {
  const std::vector inside{fabric.find(from)};
  const std::vector outside{fabric.find(to)};
  return CutFinder(fabric, Direction::forward).width(inside, outside).gigabytes_per_second();
}

}  // namespace collsim::test
