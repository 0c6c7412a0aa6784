// The plugin takes the first row that matches a call and has a method that the call can use. It
// forces that method, and the row's channels unless they are 0. With no such row it forces one
// channel. This is so in NCCL 2.30.7: plugins/tuner/example/plugin.c and src/enqueue.cc.
#include "validation/calibration/tuner_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>

#include "validation/calibration/communicators.hpp"
#include "validation/calibration/experiment.hpp"

namespace collsim {
namespace {

constexpr std::uint64_t no_limit = std::numeric_limits<std::int64_t>::max();
constexpr std::uint64_t largest = std::uint64_t{1} << 40;  // of the sizes that are tried
// The tuner would read "alltoall" as allreduce.
constexpr std::array tuned_collectives{Collective::allreduce, Collective::allgather,
                                       Collective::reducescatter, Collective::broadcast,
                                       Collective::reduce};

struct Communicator {
  Layout layout;
  NcclCosts costs;
};

/// For each method, its time over that of NCCL's own choice, on the communicator where that is
/// most.
std::vector<double> worst_slowdowns(std::span<const Communicator> communicators, const Call& call,
                                    const std::vector<Method>& methods) {
  std::vector<double> worst(methods.size(), 0);
  for (const auto& [layout, costs] : communicators) {
    const Method own = nccl_favourite(layout, call, methods_for(layout, call, costs.choices));
    const Seconds usual = predict(layout, costs, call, own).time;
    for (std::size_t i = 0; i < methods.size(); ++i)
      worst[i] = std::max(worst[i], predict(layout, costs, call, methods[i]).time / usual);
  }
  return worst;
}

std::vector<Method> shared_methods(std::span<const Communicator> communicators,
                                   Collective collective) {
  const auto methods_of = [&](const Communicator& one) {
    return methods_for(one.layout, {collective, {1}}, one.costs.choices);
  };
  std::vector<Method> shared = methods_of(communicators.front());
  for (const Communicator& one : communicators) {
    const std::vector<Method> own = methods_of(one);
    std::erase_if(shared, [&](Method method) { return std::ranges::count(own, method) == 0; });
  }
  return shared.empty() ? std::vector<Method>(1) : shared;
}

void add_rows(std::span<const Communicator> communicators, Collective collective,
              std::vector<TunerRow>& rows) {
  constexpr double worth_a_change = 0.99;
  const std::vector<Method> methods = shared_methods(communicators, collective);
  const auto slowdowns = [&](std::uint64_t size) {
    return worst_slowdowns(communicators, {collective, {size}}, methods);
  };
  const auto best_of = [](const std::vector<double>& all) {
    return std::ranges::min_element(all) - all.begin();
  };
  std::ptrdiff_t now = best_of(slowdowns(1));
  rows.push_back({.collective = collective, .method = methods[now]});
  for (std::uint64_t size = 1; size < largest; size += (size + 7) / 8) {
    const std::vector<double> here = slowdowns(size);
    if (const std::ptrdiff_t next = best_of(here); here[next] < here[now] * worth_a_change) {
      std::uint64_t low = rows.back().least_bytes;
      std::uint64_t high = size;
      while (high - low > 1) {
        const std::uint64_t middle = low + ((high - low) / 2);
        const std::vector<double> there = slowdowns(middle);
        (there[next] < there[now] ? high : low) = middle;
      }
      rows.back().most_bytes = low;
      rows.push_back({.collective = collective, .least_bytes = high, .method = methods[next]});
      now = next;
    }
    rows.back().gain = std::max(rows.back().gain, 1 / here[now]);
  }
  rows.back().most_bytes = no_limit;
}

std::vector<TunerRow> rows_for(std::span<const Communicator> communicators) {
  std::vector<TunerRow> rows;
  for (const Collective collective : tuned_collectives) add_rows(communicators, collective, rows);
  return rows;
}

/// A product cannot use NVLS, and many clusters have it or LL128 turned off.
std::vector<TunerRow> fallbacks_for(std::vector<Communicator> communicators,
                                    std::vector<TunerRow> rows) {
  const std::ptrdiff_t usual = std::ssize(rows);
  const auto add_where = [&](const auto& barred) {
    for (const Collective collective : tuned_collectives) {
      const auto needs_it = [&](const TunerRow& row) {
        return row.collective == collective && barred(row.method);
      };
      if (std::ranges::any_of(rows, needs_it)) add_rows(communicators, collective, rows);
    }
  };
  for (Communicator& one : communicators) one.layout.nvls = false;
  add_where([](Method method) { return method.uses_switch(); });
  for (Communicator& one : communicators)
    one.costs.choices.protocols.at(static_cast<std::size_t>(Protocol::ll128)) = false;
  add_where([](Method method) { return method.protocol == Protocol::ll128; });
  return {rows.begin() + usual, rows.end()};
}

/// A row for rings would take PAT away from the groups that have one GPU on each node.
std::vector<TunerRow> pat_rows_for(const Communicator& one) {
  std::vector<TunerRow> rows;
  for (const Collective collective : tuned_collectives) {
    const std::vector<Method> methods = shared_methods({&one, 1}, collective);
    bool open = false;
    for (std::uint64_t size = 1, last = 0; size < largest; last = size, size += (size + 7) / 8) {
      const bool favoured = nccl_favours_pat(one.layout, {collective, {size}}, methods);
      if (favoured && !open) rows.push_back({collective, last == 0 ? 0 : size});
      if (favoured) rows.back().most_bytes = size;
      open = favoured;
    }
  }
  return rows;
}

/// Rows that match any number of ranks, and suit all of `communicators` as well as one set can.
TunerShape wildcard_for(int nodes, const std::vector<Communicator>& communicators) {
  const std::vector<TunerRow> rows = rows_for(communicators);
  return {.nodes = nodes, .rows = rows, .fallback_rows = fallbacks_for(communicators, rows)};
}

/// All that NCCL has, the safest first, so that one is left whatever NCCL_ALGO and NCCL_PROTO bar.
std::vector<std::string> last_resorts(Collective collective) {
  std::vector<std::string> methods{"ring,simple", "ring,ll128", "ring,ll"};
  if (is_rooted(collective)) return methods;
  if (collective == Collective::allreduce) {
    methods.insert(methods.end(), {"tree,simple", "tree,ll128", "tree,ll", "nvls_tree,simple",
                                   "collnet_chain,simple"});
  } else {
    methods.emplace_back("pat,simple");
  }
  methods.insert(methods.end(), {"nvls,simple", "collnet_direct,simple"});
  return methods;
}

/// Channels are 0, which leaves them to NCCL; -1 would mean one.
std::string line_of(const TunerShape& shape, const TunerRow& range, const std::string& method) {
  return fmt::format("{},{},{},{},0,{},{}\n", to_string(range.collective), range.least_bytes,
                     range.most_bytes, method, shape.nodes, shape.ranks);
}

}  // namespace

std::vector<TunerRow> tune(const Layout& layout, const NcclCosts& costs) {
  return rows_for(std::array{Communicator{layout, costs}});
}

std::vector<TunerShape> tune_shapes(const Fabric& fabric, const Layout& first,
                                    const Profile& profile) {
  std::vector<Layout> layouts = other_communicators(fabric, first);
  layouts.insert(layouts.begin(), first);
  std::vector<Communicator> communicators;
  std::vector<TunerShape> shapes;
  for (const Layout& layout : layouts) {
    const Communicator one{layout, nccl_costs_for(profile, layout)};
    communicators.push_back(one);
    const std::vector<TunerRow> rows = tune(layout, one.costs);
    shapes.push_back(
        {layout.boxes, layout.ranks, rows, pat_rows_for(one), fallbacks_for({one}, rows)});
  }
  std::map<int, std::vector<Communicator>> by_nodes;
  for (const Communicator& one : communicators) by_nodes[one.layout.boxes].push_back(one);
  for (const auto& [nodes, some] : by_nodes) {
    if (some.size() > 1) shapes.push_back(wildcard_for(nodes, some));
  }
  // The shapes within one node have rows of their own, so any other is likely to span nodes.
  const auto in_one_node = [](const Communicator& one) { return one.layout.boxes == 1; };
  if (!std::ranges::all_of(communicators, in_one_node)) std::erase_if(communicators, in_one_node);
  // Only a communicator that can use PAT takes such a row. The middle shape stands for them all.
  std::vector<TunerShape> with_pat;
  std::ranges::copy_if(shapes, std::back_inserter(with_pat),
                       [](const TunerShape& shape) { return !shape.pat_rows.empty(); });
  shapes.push_back(wildcard_for(TunerShape::any, communicators));
  if (!with_pat.empty()) shapes.back().pat_rows = with_pat[with_pat.size() / 2].pat_rows;
  return shapes;
}

std::string tuner_file(std::span<const TunerShape> shapes) {
  std::string text;
  for (const TunerShape& shape : shapes) {
    for (const TunerRow& row : shape.pat_rows) text += line_of(shape, row, "pat,simple");
    for (const auto* rows : {&shape.rows, &shape.fallback_rows}) {
      for (const TunerRow& row : *rows) {
        text += line_of(
            shape, row,
            fmt::format("{},{}", to_string(row.method.algorithm), to_string(row.method.protocol)));
      }
    }
  }
  for (const Collective collective : tuned_collectives) {
    for (const std::string& method : last_resorts(collective))
      text += line_of({}, {.collective = collective, .most_bytes = no_limit}, method);
  }
  return text;
}

}  // namespace collsim
