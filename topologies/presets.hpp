#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/limits.hpp"
#include "base/options.hpp"
#include "topologies/fabric.hpp"

namespace collsim {

struct Preset {
  std::string name;
  std::string summary;
  std::vector<OptionInfo> options;
  std::function<Fabric(const Options&)> build;
};

/// The most that any count in a preset may be.
inline constexpr int max_preset_count = limits::ranks.most;

/// Real machines, in boxes joined by a network.
std::vector<Preset> machine_presets();
/// Textbook shapes.
std::vector<Preset> shape_presets();
/// Both kinds.
const std::vector<Preset>& presets();

}  // namespace collsim
