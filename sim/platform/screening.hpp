// Decides what SimGrid may see of a user's platform file. Settings can load plugins and write
// traces, and profiles open other files, so only the network is passed on.
#pragma once

#include <array>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/io/xml_reader.hpp"

namespace collsim::platform {

/// What SimGrid wants before `<platform>`.
inline constexpr std::string_view xml_declaration = "<?xml version='1.0'?>";
inline constexpr std::string_view doctype =
    "<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">";

/// The settings under which SimGrid's network model matches collsim's. smpirun chooses the SMPI
/// model on its command line, which wins over a file, so the last three make that model the same as
/// CM02. SimGrid 3.35 and 4 still know the two factors by these names.
inline constexpr std::array<std::pair<const char*, const char*>, 6> model_settings{
    {{"network/model", "CM02"},
     {"network/crosstraffic", "0"},
     {"network/TCP-gamma", "0"},
     {"network/weight-S", "0"},
     {"smpi/bw-factor", "0:1"},
     {"smpi/lat-factor", "0:1"}}};

using Names = std::set<std::string, std::less<>>;

struct ScreenedPlatform {
  std::string xml;  ///< with each element on the line that it had
  std::vector<std::string> assumptions;
  /// Flat clusters, each with one link, its backbone, that all routes of its hosts cross.
  Names flat_clusters;
  Names shaped_clusters;  ///< tori, fat trees and dragonflies
  Names route_ends;       ///< the hosts, routers and zones that some route names
  Names declared_links;   ///< those of `<link>` elements, rather than of clusters
};

/// `reader` holds `text`. An InputError names a feature with which our times would be wrong.
ScreenedPlatform screen_platform(const XmlReader& reader, std::string_view text);

}  // namespace collsim::platform
