// The cpu device: buffers in host memory, with copies and reductions done at once.
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "validation/memory/device.hpp"

namespace collsim::real {
namespace {

class HostDevice : public Device {
 public:
  std::string name() const override { return "cpu"; }
  bool is_host() const override { return true; }

  Memory allocate(std::size_t bytes) override {
    constexpr std::size_t cache_line = 64;
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    const std::size_t unit = bytes >= 2 * huge_page ? huge_page : cache_line;
    const std::size_t rounded = std::max((bytes + unit - 1) / unit * unit, unit);
    void* memory = std::aligned_alloc(unit, rounded);
    if (memory == nullptr) throw RunError("cannot allocate {} bytes; use a smaller size", bytes);
    if (unit == huge_page) madvise(memory, rounded, MADV_HUGEPAGE);
    return {static_cast<std::byte*>(memory), [](std::byte* block) { std::free(block); }};
  }
  Memory allocate_pinned(std::size_t bytes) override { return allocate(bytes); }

  void copy(int /*queue*/, std::byte* to, const std::byte* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void reduce(int /*queue*/, Reduction reduction, std::byte* out, const std::byte* a,
              const std::byte* b, std::size_t count) override {
    reduce_on_host(reduction, out, a, b, count);
  }
  Event record(int /*queue*/) override { return nullptr; }
  bool reached(Event /*event*/) override { return true; }
};

}  // namespace

std::unique_ptr<Device> make_host_device() {
  return std::make_unique<HostDevice>();
}

}  // namespace collsim::real
