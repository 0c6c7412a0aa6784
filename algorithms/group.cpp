#include "algorithms/group.hpp"

#include <limits>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsim {
namespace {

int stride_of(const std::string& range, const std::string& digits) {
  try {
    return parse_integer(digits, 1, std::numeric_limits<int>::max());
  } catch (const InputError&) {
    throw InputError("the stride of \"{}\" is not a whole number above 0; write, say, 0-31:8",
                     range);
  }
}

}  // namespace

Group::Group(const std::vector<int>& members, int world_size) : ranks_(world_size) {
  if (members.empty()) throw InputError("the group is empty; name at least one rank");
  for (const int member : members) {
    if (member < 0 || member >= world_size) {
      throw InputError("rank {} is out of range; the fabric has ranks 0 to {}", member,
                       world_size - 1);
    }
    const GlobalRank rank(member);
    if (ranks_[rank].valid()) throw InputError("duplicate rank {}; name each rank once", member);
    ranks_[rank] = members_.add(rank);
  }
}

Group Group::everyone(int world_size) {
  std::vector<int> members(world_size);
  std::iota(members.begin(), members.end(), 0);
  return {members, world_size};
}

Group Group::parse(std::string_view text, int world_size) {
  std::vector<int> members;
  if (trim(text).empty()) return {members, world_size};
  const auto rank_of = [&](const std::string& digits) {
    try {
      return parse_integer(digits, 0, world_size - 1);
    } catch (const InputError&) {
      throw InputError("\"{}\" in \"{}\" is not a rank; list ranks from 0 to {}, as in 0-3,5",
                       digits, text, world_size - 1);
    }
  };
  for (const std::string& item : split(text, ',')) {
    const std::size_t dash = item.find('-', 1);
    const std::size_t colon = item.find(':', dash);
    const std::string range = item.substr(0, colon);
    const int first = rank_of(range.substr(0, dash));
    const int last = dash == std::string::npos ? first : rank_of(range.substr(dash + 1));
    const int stride = colon == std::string::npos ? 1 : stride_of(item, item.substr(colon + 1));
    for (int step = 0; step <= std::abs(last - first) / stride; ++step)
      members.push_back(first + (step * (first < last ? stride : -stride)));
    if (std::ssize(members) > world_size) break;  // the constructor reports the duplicate
  }
  return {members, world_size};
}

Group Group::with_outside_relays(bool allowed) const {
  Group group = *this;
  group.outsiders_relay_ = allowed;
  return group;
}

std::optional<Rank> Group::local(GlobalRank rank) const {
  if (!rank.valid() || rank.value >= ranks_.count() || !ranks_[rank].valid()) return std::nullopt;
  return ranks_[rank];
}

}  // namespace collsim
