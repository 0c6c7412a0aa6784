// What `export`, `verify` and `deploy` print about the files that they write or prove.
#pragma once

#include <string>
#include <vector>

#include "cli/tables/table.hpp"
#include "sim/deploy/deployment.hpp"

namespace collsim::cli {

/// `more` are rows of a label and a text, to follow the others.
std::string plan_summary(const std::string& file, const mscclpp::Document& plan, Rank root,
                         const std::vector<Row>& more = {});

/// `files` has the path of each band's file.
std::string deployment_tables(const Problem& problem, const Deployment& deployment,
                              const std::vector<std::string>& files);

}  // namespace collsim::cli
