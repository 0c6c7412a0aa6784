// What the two files of the mpi back end share.
#pragma once

#include <mpi.h>

#include <array>
#include <climits>

#include "validation/backends/backend.hpp"

namespace collsim::real {

inline void check_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw PeerLost("MPI failed: {}", text.data());
}

/// Converts a count to MPI's int. If it does not fit, throws a RunError that ends with `advice`.
inline int mpi_count(std::uint64_t count, std::string_view advice) {
  if (count > INT_MAX) throw RunError("MPI cannot count to {}; {}", count, advice);
  return static_cast<int>(count);
}

/// `communicator` holds the schedule's ranks, in their order.
std::unique_ptr<Endpoints> open_mpi_endpoints(MPI_Comm communicator, const Schedule& schedule);

}  // namespace collsim::real
