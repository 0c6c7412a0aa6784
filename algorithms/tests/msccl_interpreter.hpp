// A reference interpreter for MSCCL programs, which shares no code with the importer or the
// verifier. It runs a program on numbers, and sends each chunk as a message, as a runtime does at
// large sizes.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <random>
#include <tuple>

#include "algorithms/msccl/document.hpp"

namespace collsim::msccl {

class ReferenceInterpreter {
 public:
  ReferenceInterpreter(const Document& document, bool in_place)
      : document_(document),
        collective_(parse_collective(document.collective)),
        ranks_(document.gpus.count()),
        total_(document.chunks_per_loop),
        in_place_(in_place) {
    for (int rank = 0; rank < ranks_; ++rank) {
      const Gpu& gpu = document.gpus[Rank(rank)];
      for (int chunk = 0; chunk < gpu.chunks[0] || chunk < input_chunks(); ++chunk) {
        cell(rank, Buffer::input, chunk) = datum(rank, chunk);
      }
      for (int block = 0; block < gpu.blocks.count(); ++block) threads_.push_back({rank, block});
    }
  }

  /// True if the program finishes with the right outputs when blocks run in a seeded random order.
  bool computes(unsigned seed) {
    std::mt19937 random(seed);
    for (bool moved = true; moved;) {
      moved = false;
      std::ranges::shuffle(threads_, random);
      for (Thread& thread : threads_) {
        while (advance(thread)) moved = true;
      }
    }
    const auto ended = [&](const Thread& t) { return t.step == std::ssize(block_of(t).steps); };
    return std::ranges::all_of(threads_, ended) && outputs_are_right();
  }

 private:
  using Number = std::uint64_t;
  struct Thread {
    int rank;
    int block;
    int step = 0;
    int chunk = 0;
  };

  static Number datum(int rank, int chunk) {
    Number x = ((static_cast<Number>(rank) << 32) + chunk + 1) * 0x9E3779B97F4A7C15U;
    x ^= x >> 29;
    return x * x;
  }
  int share() const { return total_ / ranks_; }
  int input_chunks() const { return collective_ == Collective::allgather ? share() : total_; }
  const Block& block_of(const Thread& thread) const {
    return document_.gpus[Rank(thread.rank)].blocks[LaneId(thread.block)];
  }

  Number& cell(int rank, Buffer buffer, int chunk) {
    if (in_place_ && buffer != Buffer::scratch) {
      const bool inner = buffer == Buffer::input ? collective_ == Collective::allgather
                                                 : collective_ == Collective::reducescatter;
      chunk += inner ? rank * share() : 0;
      buffer = Buffer::output;
    }
    return memory_[{rank, buffer, chunk}];
  }

  bool advance(Thread& thread) {
    const Block& block = block_of(thread);
    if (thread.step == std::ssize(block.steps)) return false;
    const Instruction& step = block.steps[thread.step];
    if (step.wait.lane.valid() && flags_[{thread.rank, step.wait.lane.value}] <= step.wait.index)
      return false;
    // The letters of a type's name say what the step does.
    const std::string_view name = info(step.type).name;
    const bool receives = name.starts_with('r') && name != "re";
    auto& in = fifos_[{block.receive.value, thread.rank, block.channel}];
    auto& out = fifos_[{thread.rank, block.send.value, block.channel}];
    if ((receives && in.empty()) || (name.ends_with('s') && out.size() == 2)) return false;
    if (name != "nop") {
      Number value = 0;
      if (receives) {
        value = in.front();
        in.pop_front();
      }
      if (!receives || name.starts_with("rr"))
        value += cell(thread.rank, step.source.buffer, step.source.first + thread.chunk);
      Number& target = cell(thread.rank, step.target.buffer, step.target.first + thread.chunk);
      if (name == "re") target += value;
      if (name == "r" || name.find('c') != std::string_view::npos) target = value;
      if (name.ends_with('s')) out.push_back(value);
      if (++thread.chunk < step.source.count) return true;
    }
    thread.chunk = 0;
    ++thread.step;
    if (step.signals) flags_[{thread.rank, thread.block}] = thread.step;
    return true;
  }

  Number expected(int rank, int chunk) const {
    if (collective_ == Collective::broadcast) return datum(document_.root.value, chunk);
    if (collective_ == Collective::allgather) return datum(chunk / share(), chunk % share());
    if (collective_ == Collective::alltoall)
      return datum(chunk / share(), (rank * share()) + (chunk % share()));
    if (collective_ == Collective::reducescatter) chunk += rank * share();
    Number sum = 0;
    for (int other = 0; other < ranks_; ++other) sum += datum(other, chunk);
    return sum;
  }

  bool outputs_are_right() {
    const int chunks = collective_ == Collective::reducescatter ? share() : total_;
    for (int rank = 0; rank < ranks_; ++rank) {
      if (collective_ == Collective::reduce && rank != document_.root.value) continue;
      for (int chunk = 0; chunk < chunks; ++chunk) {
        if (cell(rank, Buffer::output, chunk) != expected(rank, chunk)) return false;
      }
    }
    return true;
  }

  const Document& document_;
  Collective collective_;
  int ranks_;
  int total_;
  bool in_place_;
  std::vector<Thread> threads_;
  std::map<std::tuple<int, Buffer, int>, Number> memory_;
  std::map<std::tuple<int, int, int>, std::deque<Number>> fifos_;
  std::map<std::pair<int, int>, int> flags_;
};

}  // namespace collsim::msccl
