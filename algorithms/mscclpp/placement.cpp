// Tasks of one level can run at once, so they go to different blocks while there are enough. In a
// loop, a block that held two hops of the data would keep them from overlapping, so there the
// blocks are first divided into a pool for each hop.
#include "algorithms/mscclpp/placement.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace collsim::mscclpp {
namespace {

/// The chunks that a thread block itself handles for the task.
int block_work(const Task& task) {
  if (task.is_arrival() || task.channel == ChannelType::port) return 0;
  return task.chunks * std::max(static_cast<int>(task.sources.size()) - 1, 1);
}

class Placer {
 public:
  Placer(TaskGraph& graph, const Lowering& how, int budget)
      : graph_(graph), tasks_(graph.tasks), how_(how), budget_(budget), blocks_(graph.shape.ranks) {
    IdVector<TaskId, bool> awaited(tasks_.size(), false);
    for (Task& task : tasks_) {
      task.block = -1;
      for (const TaskId earlier : task.after) awaited[earlier] = true;
    }
    // An arrival is placed with the first task that needs it, if there is one.
    for (const TaskId id : tasks_.ids()) {
      Task& task = tasks_[id];
      if (task.is_arrival()) task.level = tasks_[task.after.front()].level + 1;
      if (!task.is_arrival() || !awaited[id]) order_.push_back(id);
    }
    std::ranges::sort(order_, {}, [&](TaskId id) { return std::pair(tasks_[id].level, id); });
    make_pools();
  }

  void run() {
    for (const TaskId id : order_) place(id);
    // Blocks that stayed empty are left out.
    IdVector<Rank, std::vector<int>> numbers;
    for (const std::vector<Block>& blocks : blocks_) {
      std::vector<int>& own = numbers.emplace_back();
      for (int next = 0; const Block& block : blocks) own.push_back(block.level < 0 ? -1 : next++);
    }
    for (Task& task : tasks_) task.block = numbers[task.rank][task.block];
  }

 private:
  struct Block {
    int level = -1;  ///< of its latest tasks
    int work = 0;    ///< at that level
    int stream = -1;
    double operations = 0;
    ByChannelType<int> channels{};
    std::set<std::pair<Rank, int>> senders{};  ///< the remote blocks that it has a channel from
    std::set<std::pair<Rank, Buffer>> remote_buffers{};
  };
  struct Pool {
    double work = 0;
    int tasks = 0;
    double operations = 0;
    ByChannelType<int> channels{};
    int first = 0;
    int blocks = 0;
  };
  using PoolKey = std::tuple<Rank, int, int>;

  PoolKey pool_of(const Task& task) const {
    return how_.loops ? PoolKey(task.rank, task.depth, task.chunks) : PoolKey(task.rank, 0, 0);
  }

  [[noreturn]] void refuse(Rank rank) const {
    throw LimitPassed(
        "rank {} needs over {} thread blocks, of {} operations and {} channels each; give a higher "
        "--max-blocks if the GPU has the SMs, fewer --ranks, or an algorithm of fewer steps",
        rank.value, how_.max_blocks, max_operations, max_block_channels);
  }

  void count_into_pools() {
    for (const TaskId id : order_) {
      const Task& task = tasks_[id];
      Pool& pool = pools_[pool_of(task)];
      pool.work += block_work(task);
      ++pool.tasks;
      pool.operations += own_operations(task);
      if (task.channel < ChannelType::nvls) ++pool.channels[task.channel];
      for (const TaskId earlier : task.after) {
        if (tasks_[earlier].is_arrival() && tasks_[earlier].depth == task.depth &&
            !std::exchange(counted_[earlier], true))
          ++pool.channels[tasks_[earlier].channel];
      }
    }
  }

  /// Gives each pool the blocks that it is likely to need, and the rest to the busiest.
  void make_pools() {
    constexpr int channels_to_plan_on = max_block_channels * 3 / 4;
    count_into_pools();
    const IdVector<Rank, std::vector<Rank>> peers = graph_.handshake_peers();
    IdVector<Rank, std::vector<Pool*>> pools(blocks_.size());
    for (auto& [key, pool] : pools_) pools[std::get<Rank>(key)].push_back(&pool);
    for (const Rank rank : pools.ids()) {
      int left = how_.max_blocks - handshake_blocks(peers[rank].size());
      for (Pool* pool : pools[rank]) {
        const int channels = std::ranges::max(pool->channels.values);
        pool->blocks = how_.loops ? 1 + std::max(static_cast<int>(2 * pool->operations / budget_),
                                                 (channels - 1) / channels_to_plan_on)
                                  : std::max(left, 1);
        left -= pool->blocks;
      }
      if (left < 0) refuse(rank);
      const auto load = [](const Pool* pool) {
        return pool->blocks < pool->tasks ? pool->work / pool->blocks : 0;
      };
      for (; left > 0 && !pools[rank].empty(); --left)
        ++std::ranges::max(pools[rank], {}, load)->blocks;
      for (Pool* pool : pools[rank]) {
        pool->first = static_cast<int>(blocks_[rank].size());
        blocks_[rank].resize(pool->first + pool->blocks);
      }
    }
  }

  static double own_operations(const Task& task) {
    const bool shares =
        task.is_arrival() || task.code == Opcode::put || task.code == Opcode::put_packets;
    return shares ? 1.0 / max_channels_at_once : 1;
  }

  /// A new level also needs a wait, a signal, and a meeting of the threads before each.
  double operations_for(const Block& block, const Task& task) const {
    if (block.level == task.level) return own_operations(task);
    return how_.packets ? 2 : 5;
  }

  std::pair<Rank, int> sender_of(const Task& arrival) const {
    const Task& put = tasks_[arrival.after.front()];
    return {put.rank, put.block};
  }

  bool has_room(const Block& block, const Task& task, const TaskIds& arrivals) const {
    ByChannelType<int> channels = block.channels;
    for (const TaskId id : arrivals) {
      if (!block.senders.contains(sender_of(tasks_[id]))) ++channels[tasks_[id].channel];
    }
    const bool puts = !task.is_arrival() && task.channel < ChannelType::nvls;
    if (puts && !how_.packets) ++channels[task.channel];
    const bool buffers_fit = !puts || std::ssize(block.remote_buffers) < max_block_channels ||
                             block.remote_buffers.contains(
                                 {task.destinations.back().rank, task.destinations.back().buffer});
    return buffers_fit && std::ranges::max(channels.values) <= max_block_channels &&
           block.operations + operations_for(block, task) <= budget_;
  }

  /// True if the task needs no new channel or semaphore in this block, or is likely not to.
  bool is_at_home(int number, const Task& task, const TaskIds& arrivals) const {
    const Block& block = blocks_[task.rank][number];
    return (task.stream >= 0 && block.stream == task.stream) ||
           (!task.is_arrival() &&
            std::ranges::any_of(task.after,
                                [&](TaskId id) { return tasks_[id].block == number; })) ||
           std::ranges::any_of(
               arrivals, [&](TaskId id) { return block.senders.contains(sender_of(tasks_[id])); });
  }

  int best_block(const Task& task, const TaskIds& arrivals) const {
    const Pool& pool = pools_.at(pool_of(task));
    const bool works = block_work(task) > 0;
    std::optional<std::tuple<int, bool, double, int>> best;
    for (int number = pool.first; number < pool.first + pool.blocks; ++number) {
      const Block& block = blocks_[task.rank][number];
      if (!has_room(block, task, arrivals)) continue;
      const int busy = works && (how_.loops || block.level == task.level) ? block.work : 0;
      // Work goes to an emptier block, where it waits for nothing else; the rest to a fuller one.
      const double crowding = works || block.level < 0 ? block.operations : -1 / block.operations;
      const std::tuple score(busy, !is_at_home(number, task, arrivals), crowding, number);
      if (!best || score < *best) best = score;
    }
    if (!best) refuse(task.rank);
    return std::get<3>(*best);
  }

  void place(TaskId id) {
    Task& task = tasks_[id];
    TaskIds arrivals;
    if (task.is_arrival()) arrivals.push_back(id);
    std::ranges::copy_if(task.after, std::back_inserter(arrivals),
                         [&](TaskId earlier) { return tasks_[earlier].block < 0; });
    const int number = best_block(task, arrivals);
    Block& block = blocks_[task.rank][number];
    block.operations += operations_for(block, task);
    if (std::exchange(block.level, task.level) != task.level && !how_.loops) block.work = 0;
    block.work += block_work(task);
    if (task.stream >= 0) block.stream = task.stream;
    if (!task.is_arrival() && task.channel < ChannelType::nvls) {
      block.remote_buffers.emplace(task.destinations.back().rank, task.destinations.back().buffer);
      if (!how_.packets) ++block.channels[task.channel];  // until its arrival shares a channel
    }
    task.block = number;
    for (const TaskId arrived : arrivals) {
      Task& arrival = tasks_[arrived];
      arrival.block = number;
      arrival.level = task.level;
      const auto [rank, sender] = sender_of(arrival);
      if (block.senders.emplace(rank, sender).second)
        ++block.channels[arrival.channel];
      else
        --blocks_[rank][sender].channels[arrival.channel];
    }
  }

  TaskGraph& graph_;
  IdVector<TaskId, Task>& tasks_;
  const Lowering& how_;
  int budget_;
  std::vector<TaskId> order_;
  std::map<TaskId, bool> counted_;
  std::map<PoolKey, Pool> pools_;
  IdVector<Rank, std::vector<Block>> blocks_;
};

}  // namespace

void place_tasks(TaskGraph& graph, const Lowering& how, int budget) {
  Placer(graph, how, budget).run();
}

}  // namespace collsim::mscclpp
