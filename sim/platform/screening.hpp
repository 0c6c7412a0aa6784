// Decides what SimGrid may see of a user's platform file. Settings can load plugins and write
// traces, and profiles open other files, so only the network is passed on.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/io/xml_reader.hpp"

namespace collsim::platform {

/// What SimGrid wants before `<platform>`.
inline constexpr std::string_view xml_declaration = "<?xml version='1.0'?>";
inline constexpr std::string_view doctype =
    "<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">";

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
