// collsim-fuzz: libFuzzer on the target that COLLSIM_FUZZ_TARGET names. See docs/developing.md.
#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>

#include "base/error.hpp"
#include "fuzz/targets.hpp"

namespace collsim::fuzz {
namespace {

/// Returns the target that COLLSIM_FUZZ_TARGET names. If there is none, lists them and exits.
Target chosen_target() {
  const char* name = std::getenv("COLLSIM_FUZZ_TARGET");
  for (const Target& target : targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  for (const Target& target : targets()) fmt::print("{}\n", target.name);
  std::exit(name == nullptr ? 0 : 2);
}

const Target& target() {
  static const Target chosen = chosen_target();
  return chosen;
}

}  // namespace
}  // namespace collsim::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer requires these names.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  collsim::fuzz::target();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    collsim::fuzz::target().read({data, data + size});
  } catch (const collsim::InputError& error) {
    collsim::fuzz::require(*error.what() != '\0', "a refusal gives its cause");
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
