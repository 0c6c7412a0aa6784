// NCCL lists each network interface that it could open. Some are software, and several may be one
// port, so the NICs of a dump are worked out before its PCIe tree.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/io/xml_reader.hpp"
#include "base/units.hpp"

namespace collsim {

struct DumpNic {
  /// The first <nic> of the same adapter, which has all the adapter's ports.
  pugi::xml_node adapter;
  Bandwidth ports{};
  /// True for a later function of a PCI device, which has no PCIe link of its own.
  bool shares_link = false;
};

struct DumpNics {
  /// By <nic> element. One whose interfaces are all left out is not here.
  std::map<pugi::xml_node, DumpNic> nics{};
  std::vector<std::string> assumptions{};
};

DumpNics find_nics(const XmlReader& xml);

}  // namespace collsim
