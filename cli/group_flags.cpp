#include "cli/group_flags.hpp"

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
  const auto gpus = static_cast<int>(fabric.gpus().size());
  const Collective collective =
      at_place("--collective", [&] { return parse_collective(arguments.one("collective")); });
  const Group group = at_place("--ranks", [&] {
    return arguments.has("ranks") ? Group::parse(arguments.one("ranks"), gpus)
                                  : Group::everyone(gpus);
  });
  const Rank root(at_place("--root, a position in the group", [&] {
    return parse_integer(arguments.one("root"), 0, group.size() - 1);
  }));
  return at_place(fabric_name, [&] { return Problem(fabric, group, collective, root); });
}

}  // namespace collsim::cli
