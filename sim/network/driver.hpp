// How much of a simulation is left to SimGrid. See "Shortcuts" in docs/model.md.
#pragma once

#include <cstdint>

namespace collsim {

enum class SimGridDriver : std::uint8_t {
  fastest,    ///< takes every shortcut, if this SimGrid version's internals are supported
  supported,  ///< --no-shortcuts: SimGrid gets every flow, through its documented interface
};

}  // namespace collsim
