// A platform file as SimGrid parses it, in plain data.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace collsim::platform {

struct ParsedHost {
  std::string name;
  std::string zone;  ///< the innermost zone or cluster that holds the host
};

/// A SPLITDUPLEX link is two of these, named NAME_UP and NAME_DOWN.
struct ParsedLink {
  std::string name;
  double bytes_per_second = 0;
  double seconds = 0;
  bool is_fatpipe = false;
};

struct ParsedRoute {
  std::vector<int> links{};  ///< empty if the file gives no route
  double seconds = 0;
};

struct ParsedPlatform {
  std::vector<ParsedHost> hosts;  ///< in the order in which SimGrid made them
  std::vector<ParsedLink> links;
  std::function<ParsedRoute(int from, int to)> route;
};

/// Has SimGrid parse `xml` in a forked process, and returns what `use` makes of the platform there.
/// SimGrid's errors, aborts and crashes become an InputError.
std::string with_parsed_platform(const std::string& xml,
                                 const std::function<std::string(const ParsedPlatform&)>& use);

}  // namespace collsim::platform
