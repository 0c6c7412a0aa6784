#include "cli/group_flags.hpp"

#include "algorithms/selection.hpp"
#include "topologies/error.hpp"

namespace collsim::cli {

std::vector<Flag> group_flags() {
  return {{"collective", 'c', "NAME",
           "allreduce, allgather, reducescatter, broadcast, reduce or alltoall", "allreduce"},
          {"ranks", 0, "LIST", "an ordered group, such as 4-7,12; other GPUs only forward"},
          {"root", 0, "RANK", "the root, as a position in the group", "0"}};
}

Problem problem_on(const Fabric& fabric, const std::string& fabric_name,
                   const Arguments& arguments) {
  const Collective collective =
      at_place("--collective", [&] { return parse_collective(arguments.one("collective")); });
  std::optional<std::string> ranks;
  if (arguments.has("ranks")) ranks = arguments.one("ranks");
  const Selection chosen = select_ranks(fabric, collective, ranks, arguments.one("root"));
  return at_place(fabric_name,
                  [&] { return Problem(fabric, chosen.group, collective, chosen.root); });
}

}  // namespace collsim::cli
