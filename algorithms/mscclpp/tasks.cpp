#include "algorithms/mscclpp/tasks.hpp"

#include <algorithm>
#include <boost/dynamic_bitset.hpp>
#include <map>
#include <numeric>
#include <set>

#include "algorithms/mscclpp/instructions.hpp"
#include "algorithms/mscclpp/routes.hpp"

namespace collsim::mscclpp {
namespace {

/// What the outputs need of a value.
struct Need {
  boost::container::small_vector<ValueId, 2> consumers;
  std::vector<int> outputs;           ///< the pieces of its rank's output that it is
  boost::dynamic_bitset<> ranks_met;  ///< those that it has come through

  bool any() const { return !consumers.empty() || !outputs.empty(); }
};

IdVector<ValueId, Need> needs_of(const Dataflow& flow) {
  IdVector<ValueId, Need> needs(flow.values.size());
  for (const std::vector<ValueId>& output : flow.outputs) {
    for (int piece = 0; const ValueId value : output) needs[value].outputs.push_back(piece++);
  }
  for (ValueId id(flow.values.count() - 1); id.valid(); --id.value) {
    if (!needs[id].any()) continue;
    for (const ValueId operand : flow.values[id].operands) needs[operand].consumers.push_back(id);
  }
  for (const ValueId id : needs.ids()) {
    if (flow.values[id].kind != Value::Kind::input) continue;
    needs[id].ranks_met.resize(flow.shape.ranks);
    needs[id].ranks_met.set(flow.values[id].rank.value);
  }
  for (const ValueId id : needs.ids()) {
    if (flow.values[id].kind == Value::Kind::input || !needs[id].any()) continue;
    needs[id].ranks_met.resize(flow.shape.ranks);
    needs[id].ranks_met.set(flow.values[id].rank.value);
    for (const ValueId operand : flow.values[id].operands)
      needs[id].ranks_met |= needs[operand].ranks_met;
  }
  return needs;
}

class TaskWriter {
 public:
  TaskWriter(const Dataflow& flow, const Problem& problem, const Lowering& how)
      : flow_(flow),
        how_(how),
        needs_(needs_of(flow)),
        widths_(rounded_pieces(flow, how.fineness)),
        graph_{.shape = flow.shape,
               .chunks_per_block = std::reduce(widths_.begin(), widths_.end()) * how.instances,
               .boxes = boxes_of(problem)},
        plain_used_(problem.ranks(), 0),
        packets_used_(problem.ranks(), 0) {
    graph_.shape.in_place = how.in_place;
    graph_.switch_groups.resize(problem.ranks());
    std::exclusive_scan(widths_.begin(), widths_.end(), std::back_inserter(starts_), 0);
    for (const ValueId id : flow.values.ids()) {
      const Value& value = flow.values[id];
      if (how.in_place && value.kind == Value::Kind::input)
        inputs_at_[key_of(user_location(value.rank, Buffer::input, value.piece))] = id;
    }
    for (const ValueId id : flow.values.ids()) overwrites_early_.add(may_overwrite_a_read(id));
  }

  TaskGraph run() && {
    constexpr std::int64_t max_tasks = 2'000'000;
    if (std::ranges::count_if(needs_, &Need::any) * how_.instances > max_tasks)
      throw LimitPassed("it has over {} operations, which no plan can hold", max_tasks);
    for (instance_ = 0; instance_ < how_.instances; ++instance_) {
      made_.assign(flow_.values.size(), {});
      for (const ValueId id : flow_.values.ids()) {
        if (needs_[id].any()) make(id);
      }
      for (const ValueId id : flow_.values.ids()) {
        if (is_multicast(id)) multicast(id);
      }
      for (const ValueId id : flow_.values.ids()) deliver(id);
    }
    graph_.plain_scratch = std::ranges::max(plain_used_);
    graph_.packet_scratch = std::ranges::max(packets_used_);
    return std::move(graph_);
  }

 private:
  using Kind = Value::Kind;

  /// A value in the current instance.
  struct Made {
    Location at;
    TaskId ready;  ///< after which it is there; invalid for an input. For packets, their sender.
    Location packed{};  ///< a copy as packets, for port channels
    TaskId packed_by{};
    TaskIds readers{};  ///< of an input, in place
    bool delivered = false;
  };

  static std::pair<Rank, int> key_of(const Location& at) { return {at.rank, at.first}; }
  int width_of(ValueId id) const { return widths_[flow_.values[id].piece % widths_.size()]; }

  Location user_location(Rank rank, Buffer buffer, int piece) const {
    const auto pieces = static_cast<int>(widths_.size());
    const int first = (piece / pieces * graph_.chunks_per_block) +
                      (starts_[piece % pieces] * how_.instances) +
                      (widths_[piece % pieces] * instance_);
    const Place place =
        Kernels{graph_.shape, graph_.chunks_per_block}.user_cell(rank, buffer, first);
    return {rank, static_cast<Buffer>(place.space), static_cast<int>(place.first)};
  }

  /// Returns the input that shares the memory of this piece of a rank's output, if one does.
  ValueId input_under(Rank rank, int piece) {
    const int instance = std::exchange(instance_, 0);
    const auto found = inputs_at_.find(key_of(user_location(rank, Buffer::output, piece)));
    instance_ = instance;
    return found == inputs_at_.end() ? ValueId() : found->second;
  }

  /// True unless every read of the input under the value's output leads to the value.
  bool may_overwrite_a_read(ValueId id) {
    if (!how_.in_place || needs_[id].outputs.empty()) return false;
    const ValueId input = input_under(flow_.values[id].rank, needs_[id].outputs.front());
    if (!input.valid() || input == id) return false;
    std::set<ValueId> ancestors{id};
    for (std::vector<ValueId> open{id}; !open.empty();) {
      const Value& value = flow_.values[open.back()];
      open.pop_back();
      std::ranges::copy_if(value.operands, std::back_inserter(open),
                           [&](ValueId operand) { return ancestors.insert(operand).second; });
    }
    return !std::ranges::all_of(needs_[input].consumers,
                                [&](ValueId reader) { return ancestors.contains(reader); });
  }

  bool is_multicast(ValueId id) const {
    return std::ranges::any_of(needs_[id].consumers, [&](ValueId consumer) {
      return flow_.values[consumer].kind == Kind::multicast;
    });
  }
  bool has_one_use(ValueId id) const { return needs_[id].consumers.size() == 1; }

  Location new_scratch(Rank rank, int width, bool packets) {
    int& used = (packets ? packets_used_ : plain_used_)[rank];
    return {rank, Buffer::scratch, std::exchange(used, used + width), packets};
  }

  /// Returns the value's place in the output, if it can be made there.
  std::optional<Location> home_of(ValueId id) const {
    if (needs_[id].outputs.empty() || overwrites_early_[id] || is_multicast(id))
      return std::nullopt;
    return user_location(flow_.values[id].rank, Buffer::output, needs_[id].outputs.front());
  }

  /// Adds a task for value `id` that reads the `operands`, wherever they are made.
  TaskId add(Task task, ValueId id, std::span<const ValueId> operands) {
    task.chunks = width_of(id);
    const TaskId self(graph_.tasks.size());
    for (const ValueId operand : operands) {
      Made& made = made_[operand];
      task.depth = std::max(task.depth, flow_.values[operand].depth);
      if (!made.ready.valid()) {
        made.readers.push_back(self);
      } else if (made.at.packets) {
        task.level = std::max(task.level, graph_.tasks[made.ready].level + 1);
      } else {
        task.after.push_back(made.ready);
      }
    }
    for (const TaskId earlier : task.after) {
      const Task& other = graph_.tasks[earlier];
      task.level = std::max(task.level, other.level + (task.is_arrival() ? 0 : 1));
      task.depth = std::max(task.depth, other.depth);
    }
    return graph_.tasks.add(std::move(task));
  }
  TaskId add(Task task, ValueId id, ValueId operand) {
    return add(std::move(task), id, std::span(&operand, 1));
  }

  /// Returns a task that puts the value, as packets, in `to`.
  TaskId send_packets(ValueId id, Location to, ChannelType channel) {
    Made& made = made_[id];
    Task task{made.at.rank, Opcode::read_put_packets, channel, 0, {made.at}, {to}};
    if (made.at.packets) return add(task, id, id);
    if (channel == ChannelType::memory) {
      task.code = Opcode::put_packets;
      return add(task, id, id);
    }
    if (!made.packed_by.valid()) {
      made.packed = new_scratch(made.at.rank, width_of(id), true);
      made.packed_by =
          add({task.rank, Opcode::copy_packets, ChannelType::none, 0, {made.at}, {made.packed}}, id,
              id);
    }
    task.sources = {made.packed};
    task.level = graph_.tasks[made.packed_by].level + 1;
    return add(task, id, std::span<const ValueId>());
  }

  void make_transfer(ValueId id) {
    const Value& value = flow_.values[id];
    const ValueId operand = value.operands.front();
    const Made from = made_[operand];
    const ChannelType channel = graph_.channel_between(from.at.rank, value.rank);
    const std::optional<Location> home = how_.packets ? std::nullopt : home_of(id);
    const Location to = home ? *home : new_scratch(value.rank, width_of(id), how_.packets);
    TaskId put = from.ready;
    const Opcode maker = put.valid() ? graph_.tasks[put].code : Opcode::nop;
    if (channel == ChannelType::memory && has_one_use(operand) &&
        maker == (how_.packets ? Opcode::reduce_packets : Opcode::reduce)) {
      Task& sum = graph_.tasks[put];
      sum.code = how_.packets ? Opcode::reduce_send_packets : Opcode::reduce_send;
      sum.channel = channel;
      sum.destinations.push_back(to);
    } else if (how_.packets) {
      put = send_packets(operand, to, channel);
    } else {
      put = add({from.at.rank, Opcode::put, channel, 0, {from.at}, {to}}, id, operand);
    }
    graph_.tasks[put].stream = (value.stream * how_.instances) + instance_;
    // With two scratch buffers, it is enough that each rank hears from every other in each call.
    const Collective collective = flow_.shape.collective;
    const bool in_step =
        how_.packets && !is_rooted(collective) && collective != Collective::sendrecv;
    if (!in_step && !needs_[operand].ranks_met[value.rank.value])
      graph_.tasks[put].unmet = {value.rank};
    made_[id] = {to, put};
    if (!how_.packets)
      made_[id].ready =
          add({.rank = value.rank, .channel = channel, .after = {put}, .depth = value.depth}, id,
              std::span<const ValueId>());
  }

  /// A sum goes to its place in the output, or else over an operand that nothing else needs.
  Location place_for_sum(ValueId id) {
    if (const std::optional<Location> home = home_of(id)) return *home;
    for (const ValueId operand : flow_.values[id].operands) {
      const Location& at = made_[operand].at;
      if (at.buffer == Buffer::scratch && !at.packets && has_one_use(operand) &&
          needs_[operand].outputs.empty())
        return at;
    }
    return new_scratch(flow_.values[id].rank, width_of(id), false);
  }

  // An operation on packets takes one plain operand, so the others are added or unpacked first.
  void make_sum(ValueId id) {
    const Value& value = flow_.values[id];
    const Location to = place_for_sum(id);
    std::vector<ValueId> plain;
    std::vector<ValueId> packed;
    for (const ValueId operand : value.operands)
      (made_[operand].at.packets ? packed : plain).push_back(operand);
    Task task{.rank = value.rank, .code = Opcode::reduce, .destinations = {to}};
    const auto add_reading = [&](const std::vector<ValueId>& operands) {
      for (const ValueId operand : operands) task.sources.push_back(made_[operand].at);
      const TaskId added = add(task, id, operands);
      task.sources = {to};
      task.after = {added};
      made_[id] = {to, added};
    };
    if (plain.empty()) {
      task.code = Opcode::unpack_packets;
      add_reading({packed.back()});
      packed.pop_back();
    } else if (plain.size() > 1) {
      add_reading(plain);
    } else {
      packed.insert(packed.begin(), plain.front());
    }
    task.code = Opcode::reduce_packets;
    if (!packed.empty()) add_reading(packed);
  }

  /// Returns a task on the switch channel of `rank` and `others`, which must all have begun.
  Task switch_task(Opcode code, Rank rank, std::span<const ValueId> others) {
    if (how_.packets) throw LimitPassed("its switches take no packets, so it needs Simple");
    std::set<Rank> members{rank};
    for (const ValueId other : others) {
      const Value& value = flow_.values[other];
      if (value.kind == Kind::input || value.kind == Kind::multicast) members.insert(value.rank);
    }
    for (const Rank member : members)
      graph_.switch_groups[member] = {members.begin(), members.end()};
    members.erase(rank);
    return {.rank = rank,
            .code = code,
            .channel = ChannelType::nvls,
            .unmet = {members.begin(), members.end()}};
  }

  // The runtime's switch operation also writes its sum to all the members.
  void make_switch_sum(ValueId id) {
    const Value& value = flow_.values[id];
    Task task = switch_task(Opcode::switch_reduce, value.rank,
                            std::span(value.operands.data(), value.operands.size()));
    Location to;
    if (is_multicast(id) && !needs_[id].outputs.empty()) {
      to = user_location(value.rank, Buffer::output, needs_[id].outputs.front());
      made_[id].delivered = true;
    } else {
      int& own = plain_used_[value.rank];
      for (const Rank member : task.unmet) own = std::max(own, plain_used_[member]);
      to = new_scratch(value.rank, width_of(id), false);
      for (const Rank member : task.unmet) plain_used_[member] = own;
    }
    const Location from = user_location(value.rank, Buffer::input, value.piece);
    task.sources = {{{}, from.buffer, from.first}};
    task.destinations = {{{}, to.buffer, to.first}};
    made_[id].at = to;
    made_[id].ready = add(std::move(task), id, std::span<const ValueId>());
  }

  void make(ValueId id) {
    const Value& value = flow_.values[id];
    switch (value.kind) {
      case Kind::input:
        made_[id].at = user_location(value.rank, Buffer::input, value.piece);
        return;
      case Kind::transfer:
        return make_transfer(id);
      case Kind::sum:
        return make_sum(id);
      case Kind::switch_sum:
        return make_switch_sum(id);
      case Kind::multicast:
        if (!needs_[id].consumers.empty())
          throw LimitPassed("it passes on what a switch multicasts, which export cannot write");
        made_[id].delivered = true;
        return;
    }
  }

  /// Adds a task that writes the value to a piece of the output, after all reads of what was there.
  void add_output_task(Task task, ValueId id, int piece) {
    const Location to = user_location(task.rank, Buffer::output, piece);
    const ValueId input = input_under(task.rank, piece);
    if (input.valid() && (overwrites_early_[id] || input == id)) task.after = made_[input].readers;
    task.sources = {made_[id].at};
    task.destinations = {
        {task.channel == ChannelType::nvls ? Rank() : to.rank, to.buffer, to.first}};
    add(std::move(task), id, id);
  }

  void multicast(ValueId id) {
    if (std::exchange(made_[id].delivered, true)) return;
    const auto& consumers = needs_[id].consumers;
    add_output_task(switch_task(Opcode::switch_store, flow_.values[id].rank,
                                std::span(consumers.data(), consumers.size())),
                    id, needs_[id].outputs.at(0));
  }

  void deliver(ValueId id) {
    const Rank rank = flow_.values[id].rank;
    for (const int piece : needs_[id].outputs) {
      const Location& at = made_[id].at;
      if (!made_[id].delivered && at != user_location(rank, Buffer::output, piece))
        add_output_task({rank, at.packets ? Opcode::unpack_packets : Opcode::copy}, id, piece);
    }
  }

  const Dataflow& flow_;
  const Lowering& how_;
  IdVector<ValueId, Need> needs_;
  std::vector<int> widths_;  // of each piece of a block, in one instance
  std::vector<int> starts_;
  TaskGraph graph_;
  IdVector<Rank, int> plain_used_;
  IdVector<Rank, int> packets_used_;
  std::map<std::pair<Rank, int>, ValueId> inputs_at_;  // by their place in instance 0
  IdVector<ValueId, bool> overwrites_early_;
  int instance_ = 0;
  IdVector<ValueId, Made> made_;
};

}  // namespace

IdVector<Rank, std::vector<Rank>> TaskGraph::handshake_peers() const {
  IdVector<Rank, std::set<Rank>> peers(shape.ranks);
  for (const Task& task : tasks) {
    for (const Rank peer : task.unmet) {
      peers[task.rank].insert(peer);
      peers[peer].insert(task.rank);
    }
  }
  IdVector<Rank, std::vector<Rank>> lists;
  for (const std::set<Rank>& own : peers) lists.emplace_back(own.begin(), own.end());
  return lists;
}

TaskGraph tasks_of(const Dataflow& flow, const Problem& problem, const Lowering& how) {
  return TaskWriter(flow, problem, how).run();
}

}  // namespace collsim::mscclpp
