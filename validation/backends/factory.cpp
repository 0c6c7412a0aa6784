#include "validation/backends/factory.hpp"

#include <algorithm>

namespace collsim::real {
namespace {

struct Part {
  std::string name;
  bool present;
  std::string remedy{};
};

std::vector<Part> parts() {
  return {{"tcp", true},
          {"mpi", COLLSIM_HAS_MPI == 1, "install MPI (on Debian, libopenmpi-dev and openmpi-bin)"},
          {"gloo", COLLSIM_HAS_GLOO == 1, "install Gloo (on Debian, libgloo-dev)"},
          {"nccl", COLLSIM_HAS_NCCL == 1, "install the CUDA Toolkit and NCCL's header, nccl.h"},
          {"cpu", true},
          {"cuda", COLLSIM_HAS_CUDA == 1, "install the CUDA Toolkit, put nvcc on the PATH"}};
}

}  // namespace

std::vector<std::string> built_in() {
  std::vector<std::string> names;
  for (const Part& part : parts()) {
    if (part.present) names.push_back(part.name);
  }
  return names;
}

void require_built_in(const std::string& name) {
  for (const Part& part : parts()) {
    if (part.name != name || part.present) continue;
    std::string option = name;
    std::ranges::transform(option, option.begin(), [](unsigned char c) { return std::toupper(c); });
    throw InputError(
        "this collsim-run was built without {}; {}, and build again with -DCOLLSIM_WITH_{}=ON",
        name, part.remedy, option);
  }
}

std::unique_ptr<Backend> make_backend(const std::string& name, const Member& member) {
  require_built_in(name);
#if COLLSIM_HAS_MPI
  if (name == "mpi") return make_mpi_backend(member);
#endif
#if COLLSIM_HAS_GLOO
  if (name == "gloo") return make_gloo_backend(member);
#endif
#if COLLSIM_HAS_NCCL
  if (name == "nccl") return make_nccl_backend(member);
#endif
  if (name != "tcp") throw InputError("unknown back end \"{}\"", name);
  return make_tcp_backend(member);
}

std::unique_ptr<Device> make_device(const std::string& name, [[maybe_unused]] int local_rank) {
  require_built_in(name);
#if COLLSIM_HAS_CUDA
  if (name == "cuda") return make_cuda_device(local_rank);
#endif
  if (name != "cpu") throw InputError("unknown device \"{}\"", name);
  return make_host_device();
}

}  // namespace collsim::real
