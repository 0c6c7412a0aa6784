#pragma once

#include <vector>

#include "base/flat_lists.hpp"

namespace collsim::network {

/// The resources of each route. One that it crosses twice is listed twice.
using Routes = FlatLists<int>;

/// A max-min problem. Its answer is a level for each claim: the bytes a second of one share.
struct Contest {
  struct Claim {
    int route;
    double weight;
    double level = 0;
  };
  struct Supply {
    int resource;
    double room;    ///< bytes a second
    double weight;  ///< of the claims that cross it
  };

  std::vector<Claim> claims;
  std::vector<Supply> supplies;  ///< every resource that they cross
};

}  // namespace collsim::network
