// The time of NCCL's collectives in closed form, so that it costs nothing at any scale. Its rings
// are those of the simulator, which the tests hold it to. See docs/nccl.md.
#pragma once

#include "sim/nccl/layout.hpp"

namespace collsim {

struct Method {
  NcclAlgorithm algorithm = NcclAlgorithm::ring;
  Protocol protocol = Protocol::simple;

  bool uses_switch() const {
    return algorithm == NcclAlgorithm::nvls || algorithm == NcclAlgorithm::nvls_tree;
  }
  bool operator==(const Method&) const = default;
};
/// "ring/ll128"
std::string to_string(Method method);

struct Call {
  Collective collective = Collective::allreduce;
  Bytes size{};
  bool switch_can_reduce = true;  ///< false for types and operators that NVLS lacks
  int gpus_per_thread = 1;
  int least_channels = 0;  ///< NCCL_MIN_NCHANNELS; 0 if not set
  int most_channels = 0;   ///< NCCL_MAX_NCHANNELS, likewise
};

struct Prediction {
  Method method;
  int channels = 1;
  Seconds time{};
  Seconds ideal{};     ///< of the same algorithm on nominal links, with no software costs
  Seconds transfer{};  ///< the part of `time` that grows in step with the size
  bool held_by_network = false;
};

const LinkCosts& costs_of(const NcclCosts& costs, const Tier& tier);
/// Gives the layout's classes their default costs, where they have none.
void add_default_classes(NcclCosts& costs, const Layout& layout);

/// The methods that NCCL has for this call, within `choices` if that leaves any.
std::vector<Method> methods_for(const Layout& layout, const Call& call, const Choices& choices);
/// The one of them that NCCL's own estimate favours.
Method nccl_favourite(const Layout& layout, const Call& call, const std::vector<Method>& methods);
/// Whether that estimate favours PAT, whose time is not modelled, over all of `methods`.
bool nccl_favours_pat(const Layout& layout, const Call& call, const std::vector<Method>& methods);
/// The rings that NCCL's search would lay. Each becomes two channels.
int ring_count(const Layout& layout);

/// `costs` must have the layout's classes.
Prediction predict(const Layout& layout, const NcclCosts& costs, const Call& call, Method method);
/// With the method that `choices` leads to.
Prediction predict(const Layout& layout, const NcclCosts& costs, const Call& call,
                   const Choices& choices);

}  // namespace collsim
