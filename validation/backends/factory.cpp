#include "validation/backends/factory.hpp"

#include <algorithm>

namespace collsim::real {
namespace {

/// A back end or a device.
struct Component {
  std::string name;
  bool present;
  std::string how_to_install{};
};

std::vector<Component> components() {
  return {{"tcp", true},
          {"mpi", COLLSIM_HAS_MPI == 1, "install MPI (on Debian, libopenmpi-dev and openmpi-bin)"},
          {"gloo", COLLSIM_HAS_GLOO == 1, "install Gloo (on Debian, libgloo-dev)"},
          {"nccl", COLLSIM_HAS_NCCL == 1, "install the CUDA Toolkit and NCCL's header, nccl.h"},
          {"cpu", true},
          {"cuda", COLLSIM_HAS_CUDA == 1, "install the CUDA Toolkit, put nvcc on the PATH"}};
}

}  // namespace

std::vector<std::string> available_backends_and_devices() {
  std::vector<std::string> names;
  for (const Component& component : components()) {
    if (component.present) names.push_back(component.name);
  }
  return names;
}

void require_built_in(const std::string& name) {
  for (const Component& component : components()) {
    if (component.name != name || component.present) continue;
    std::string option = name;
    std::ranges::transform(option, option.begin(), [](unsigned char c) { return std::toupper(c); });
    throw InputError(
        "this collsim-run was built without {}; {}, and build again with -DCOLLSIM_WITH_{}=ON",
        name, component.how_to_install, option);
  }
}

std::unique_ptr<Backend> make_backend(const std::string& name, const RankContext& context) {
  require_built_in(name);
#if COLLSIM_HAS_MPI
  if (name == "mpi") return make_mpi_backend(context);
#endif
#if COLLSIM_HAS_GLOO
  if (name == "gloo") return make_gloo_backend(context);
#endif
#if COLLSIM_HAS_NCCL
  if (name == "nccl") return make_nccl_backend(context);
#endif
  if (name != "tcp") throw InputError("unknown back end \"{}\"", name);
  return make_tcp_backend(context);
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
