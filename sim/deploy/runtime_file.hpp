// An algorithm as a file for a runtime, in any of the formats, before its range of sizes is known.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "algorithms/msccl/runtime.hpp"
#include "sim/deploy/plan_search.hpp"

namespace collsim {

struct RuntimeFile {
  std::string algorithm;
  std::string protocol;
  Schedule schedule;    ///< of the file as it is written, with none of collsim's hints
  Bytes size_multiple;  ///< for any type of element
  Bytes largest_size;
  int thread_blocks = 0;
  /// Returns the verified text, for this name and these sizes.
  std::function<std::string(const std::string& name, Bytes min_size, Bytes max_size)> text;

  bool serves(Bytes size) const {
    return size <= largest_size && size.count % size_multiple.count == 0;
  }
};

struct FileOptions {
  std::optional<msccl::Runtime> xml_runtime{};  ///< empty for MSCCL++
  bool in_place = false;
  int max_blocks = automatic;
};

/// Returns the files of one algorithm that may be the fastest at a size. Throws an InputError if
/// the algorithm does not fit.
using FileMaker = std::function<std::vector<std::shared_ptr<const RuntimeFile>>(Bytes size)>;

/// `profile` and the problem's fabric must outlive the result.
FileMaker file_maker(const AlgorithmChoice& choice, const Problem& problem, const Profile& profile,
                     const FileOptions& options);

}  // namespace collsim
