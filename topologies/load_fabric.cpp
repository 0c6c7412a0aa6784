#include "topologies/load_fabric.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "topologies/error.hpp"
#include "topologies/fabric_json.hpp"
#include "topologies/nccl_xml.hpp"
#include "topologies/presets.hpp"
#include "topologies/text.hpp"
#include "topologies/text_file.hpp"

namespace collsim {
namespace {

const Preset* find_preset(std::string_view spec) {
  static const std::map<std::string, std::string> aliases{
      {"fullmesh", "full-mesh"},  {"mesh", "full-mesh"},      {"fattree", "fat-tree"},
      {"rail-optimised", "rail"}, {"rail-optimized", "rail"}, {"dgx-1", "dgx1"}};
  std::string name = spec_name(spec);
  if (const auto alias = aliases.find(name); alias != aliases.end()) name = alias->second;
  const auto found = std::ranges::find(presets(), name, &Preset::name);
  return found == presets().end() ? nullptr : &*found;
}

}  // namespace

const std::vector<Preset>& presets() {
  static const std::vector<Preset> all = [] {
    std::vector<Preset> result = machine_presets();
    for (Preset& shape : shape_presets()) result.push_back(std::move(shape));
    return result;
  }();
  return all;
}

Fabric read_fabric(std::string_view text) {
  const std::string_view content = trim(text);
  if (content.empty()) throw InputError("is empty; `collsim topo a100 -o FILE` writes an example");
  if (content.find_first_of("{[/") == 0) {
    Fabric fabric = read_fabric_json(text);
    if (fabric.gpus().empty()) throw InputError("has no GPU; add a node of kind \"gpu\"");
    return fabric;
  }
  if (content.starts_with('<') || content.find("<system") != std::string_view::npos) {
    return read_nccl_xml(text);
  }
  throw InputError("is in no format that collsim reads: its own JSON, or an NCCL topology dump");
}

Fabric load_fabric(const std::string& preset_or_path) {
  return at_place(preset_or_path, [&] {
    if (const Preset* preset = find_preset(preset_or_path)) {
      return preset->build(Options(preset_or_path, preset->options));
    }
    std::error_code ignored;
    if (preset_or_path.find('/') == std::string::npos &&
        !std::filesystem::exists(preset_or_path, ignored)) {
      std::vector<std::string> names;
      for (const Preset& preset : presets()) names.push_back(preset.name);
      throw InputError("no such preset or file; {}", suggest(spec_name(preset_or_path), names));
    }
    return read_fabric(read_text_file(preset_or_path));
  });
}

}  // namespace collsim
