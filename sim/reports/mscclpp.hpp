// The reports of `export` and `verify` on an MSCCL++ plan, and that of `deploy`.
#pragma once

#include <optional>
#include <string>

#include "base/io/json.hpp"
#include "sim/deploy/deployment.hpp"

namespace collsim {

inline std::string placement_name(bool in_place) {
  return in_place ? "in-place" : "out-of-place";
}

/// The heading, and the fields that describe the plan. An invalid `root` is one that is not known.
Json plan_report(const std::string& command, Json inputs, const mscclpp::Document& plan, Rank root);

/// `files` has the path of each band's file.
Json deploy_report(Json inputs, const Problem& problem, const Deployment& deployment,
                   const std::vector<std::string>& files);

}  // namespace collsim
