#include "cli/group_flags.hpp"

#include "algorithms/selection.hpp"
#include "cli/common_flags.hpp"

namespace collsim::cli {

Flag collective_flag(const std::string& help, std::optional<std::string> fallback) {
  return Flag{"collective", 'c', "NAME", help, std::move(fallback)}.among(
      names_of(all_collectives));
}

Flag ranks_flag() {
  return {"ranks", 0, "LIST", "an ordered group, such as 4-7,12; other GPUs only forward"};
}

std::vector<Flag> group_flags() {
  return {collective_flag("allreduce, allgather, reducescatter, broadcast, reduce or alltoall",
                          "allreduce"),
          ranks_flag(),
          {"root", 0, "RANK", "the root, as a position in the group", "0"}};
}

Problem problem_on(const Fabric& fabric, const std::string& fabric_name,
                   const Arguments& arguments) {
  const Collective collective = arguments.read("collective", parse_collective);
  std::optional<std::string> ranks;
  if (arguments.has("ranks")) ranks = arguments.one("ranks");
  const Selection chosen = select_ranks(fabric, collective, ranks, arguments.one("root"));
  return at_place(fabric_name,
                  [&] { return Problem(fabric, chosen.group, collective, chosen.root); });
}

}  // namespace collsim::cli
