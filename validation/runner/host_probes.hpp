// Probes of a host whose ranks talk over loopback, and so share its cores and memory.
#pragma once

#include "validation/backends/backend.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// The size whose probe gives the cost of a message, as its bytes cost next to nothing.
inline constexpr Bytes smallest_host_probe{64};

/// Returns the size, a power of two, at which a probe's buffers take about as much memory as the
/// collective's input and output. Both then fit in the same caches.
Bytes host_probe_size(const Shape& shape, std::uint64_t block_elements, ElementType type);

/// Probes each size before the job's first point, and again between its points, since a host's
/// speed drifts. Does nothing unless the job asks for probes, and its data stays on loopback and in
/// host memory. Every process of the job makes the same calls.
class HostProber {
 public:
  HostProber(const Job& job, const RankContext& context, Backend& backend);

  void before_points(std::vector<HostProbe>& probes);
  void after_point(std::size_t index, std::vector<HostProbe>& probes);

 private:
  HostProbe probe(Bytes size);

  const Job& job_;
  RankContext context_;
  Backend& backend_;
  std::vector<Bytes> sizes_;  // for each point; empty if there is nothing to probe
  Clock::time_point last_probe_;
};

}  // namespace collsim::real
