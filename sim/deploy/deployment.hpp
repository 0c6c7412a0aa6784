// Finds the bands of sizes in which some file beats NCCL. See docs/beat-nccl.md.
#pragma once

#include "sim/compare.hpp"
#include "sim/deploy/runtime_file.hpp"

namespace collsim {

/// A file must be this many times as fast as NCCL, or NCCL keeps the size.
inline constexpr double least_deployed_gain = 1.05;

struct DeployRequest {
  CompareRequest comparison;  ///< its algorithms are those to try; `nccl` is added
  FileOptions files;
};

/// One file, and the sizes that it is for.
struct Band {
  std::shared_ptr<const RuntimeFile> file;
  Bytes min_size;
  Bytes max_size;
  std::string name{};  ///< unique among the bands
  std::string text{};
};

struct DeployedSize {
  Result nccl;
  std::optional<std::size_t> band{};  ///< empty if NCCL keeps the size
  Seconds time{};                     ///< of that band's file
  /// Why there is no file, if that is the size itself, and not that NCCL is fast.
  std::string obstacle{};

  double gain() const { return nccl.time / time; }
};

struct Deployment {
  std::vector<Band> bands;          ///< ascending, and disjoint
  std::vector<DeployedSize> sizes;  ///< ascending
  std::vector<Skipped> skipped;     ///< algorithms that beat NCCL somewhere, but fit no file
};

/// Returns the sizes in which each block is a power of two, from about 1 KiB to about 1 GiB in all.
std::vector<Bytes> default_deployed_sizes(const Shape& shape);

/// The start of the names of a collective's bands, which go on with their least size.
inline std::string band_name_prefix(Collective collective) {
  return to_string(collective) + "_from_";
}

/// Throws an InputError if the profile has no model of NCCL, or the runtime lacks the collective.
void require_deployable(const Problem& problem, const DeployRequest& request);

Deployment deploy(const Problem& problem, DeployRequest request);

}  // namespace collsim
