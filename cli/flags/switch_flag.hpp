#pragma once

#include "algorithms/problem.hpp"
#include "cli/command.hpp"

namespace collsim::cli {

inline Flag switches_reduce_flag() {
  return Flag{"switches-reduce", 0, "",
              "count on the switches that can reduce and multicast (NVLS)"}
      .on_record();
}

/// `problem`, under that assumption if the flag is given.
inline Problem under_switch_flag(const Arguments& arguments, const Problem& problem) {
  return arguments.has("switches-reduce") ? problem.with_reducing_switches() : problem;
}

}  // namespace collsim::cli
