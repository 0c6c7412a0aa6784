// The time of NCCL's collectives in closed form, which is cheap at any scale. Its rings are those
// of the simulator, and tests check that the two agree. See docs/nccl.md.
#pragma once

#include "sim/nccl/layout.hpp"

namespace collsim {

/// One of NCCL's algorithms under one of its protocols.
struct NcclMethod {
  NcclAlgorithm algorithm = NcclAlgorithm::ring;
  Protocol protocol = Protocol::simple;

  bool uses_switch() const {
    return algorithm == NcclAlgorithm::nvls || algorithm == NcclAlgorithm::nvls_tree;
  }
  bool operator==(const NcclMethod&) const = default;
};
/// For example, "ring/ll128".
std::string to_string(NcclMethod method);

/// One call of an NCCL collective.
struct NcclCall {
  Collective collective = Collective::allreduce;
  Bytes size{};
  bool switch_can_reduce = true;  ///< false for types and operators that NVLS lacks
  int gpus_per_thread = 1;
  int min_channels = 0;  ///< NCCL_MIN_NCHANNELS; 0 if not set
  int max_channels = 0;  ///< NCCL_MAX_NCHANNELS; 0 if not set
};

struct Prediction {
  NcclMethod method;
  int channels = 1;
  Seconds time{};
  Seconds ideal{};     ///< the same algorithm's time on nominal links, with no software costs
  Seconds transfer{};  ///< the part of `time` that is proportional to the size
  bool network_bound = false;  ///< the network, and not a box's links, limits the transfer
};

/// Adds default costs for each of the layout's link classes that `costs` lacks.
void add_default_classes(NcclCosts& costs, const NcclLayout& layout);

/// The methods that NCCL has for this call, restricted by `choices` unless that would leave none.
std::vector<NcclMethod> methods_for(const NcclLayout& layout, const NcclCall& call,
                                    const AllowedMethods& choices);
/// The best of `methods` by NCCL's own estimate.
NcclMethod nccl_preferred_method(const NcclLayout& layout, const NcclCall& call,
                                 const std::vector<NcclMethod>& methods);
/// True if NCCL's estimate prefers PAT, whose time is not modelled, to all of `methods`.
bool nccl_prefers_pat(const NcclLayout& layout, const NcclCall& call,
                      const std::vector<NcclMethod>& methods);
/// The number of rings that NCCL's search would find. Each ring becomes two channels.
int ring_count(const NcclLayout& layout);

/// Predicts the call's time under `method`. `costs` must have the layout's link classes.
Prediction predict(const NcclLayout& layout, const NcclCosts& costs, const NcclCall& call,
                   NcclMethod method);
/// Predicts the call's time under the method that NCCL would select, given `choices`.
Prediction predict(const NcclLayout& layout, const NcclCosts& costs, const NcclCall& call,
                   const AllowedMethods& choices);

}  // namespace collsim
