// A chunk's address is its index times its size. So in calls of two sizes, different chunks share
// memory, and so do plain chunks and packets.
#include "algorithms/mscclpp/scratch_reuse.hpp"

#include <algorithm>
#include <map>

#include "algorithms/verifier/structure.hpp"

namespace collsim::mscclpp {
namespace {

/// Finds, among some uses of scratch, one that may share memory with another use.
class Overlaps {
 public:
  /// The chunks of the two calls may differ in size by up to the factor `spread`.
  Overlaps(const Kernels& kernels, double spread) : kernels_(&kernels), spread_(spread) {}

  void add(const ScratchUse& use) {
    (use.place.space == Space::packets ? packets_ : plain_)
        .emplace(start_of(use) + width_of(use), &use);
  }

  const ScratchUse* with(const ScratchUse& use) const {
    const double start = start_of(use);
    for (const auto* by_end : {&plain_, &packets_}) {
      const auto next = by_end->upper_bound(start / spread_);
      if (next != by_end->end() && start_of(*next->second) < (start + width_of(use)) * spread_)
        return next->second;
    }
    return nullptr;
  }

 private:
  // In plain chunks. The packets of chunk c take the memory of chunks 2c and 2c + 1.
  static double width_of(const ScratchUse& use) {
    return use.place.space == Space::packets ? 2 : 1;
  }
  double start_of(const ScratchUse& use) const {
    const std::int64_t chunk = use.place.first / kernels_->cells_per_chunk;
    return static_cast<double>(chunk) * width_of(use);
  }

  const Kernels* kernels_;
  double spread_;
  std::map<double, const ScratchUse*> plain_;  // by their ends
  std::map<double, const ScratchUse*> packets_;
};

class ReuseCheck {
 public:
  ReuseCheck(const Document& plan, const Kernels& kernels, const CallOrder& calls,
             const std::vector<ScratchUse>& uses)
      : kernels_(kernels), calls_(calls), uses_(uses), calls_apart_(plan.double_scratch ? 2 : 1) {
    const std::uint64_t multiple = plan.size_multiple().count;
    const std::uint64_t least =
        std::max<std::uint64_t>((plan.min_size.count + multiple - 1) / multiple, 1);
    spread_ =
        static_cast<double>(plan.largest_size().count) / static_cast<double>(least * multiple);
  }

  void run() const {
    check_order_at_one_size();
    check_packets_apart();
    if (spread_ <= 1) return;
    check_order_between_sizes();
    check_no_data_among_flags();
  }

 private:
  std::string name(Access access) const { return kernels_.describe(access.instruction); }

  Overlaps packets_within(double spread) const {
    Overlaps packets(kernels_, spread);
    for (const ScratchUse& use : uses_) {
      if (use.place.space == Space::packets) packets.add(use);
    }
    return packets;
  }

  void check_order_at_one_size() const {
    for (const ScratchUse& use : uses_) {
      const CallOrder::Ranks ended = calls_.ended_before(use.first_write.event, calls_apart_);
      for (const Access& last : use.last_accesses) {
        if (ended.intersects(calls_.unended_at(last.event))) continue;
        verifier::fail(Fault::race, "{} of a later call may overtake {} of this one, on {}{}",
                       name(use.first_write), name(last), kernels_.describe(use.place),
                       kernels_.flush_hint(last.instruction));
      }
    }
  }

  void check_packets_apart() const {
    const Overlaps packets = packets_within(1);
    for (const ScratchUse& use : uses_) {
      const ScratchUse* other = use.place.space == Space::scratch ? packets.with(use) : nullptr;
      if (other == nullptr) continue;
      verifier::fail(Fault::race,
                     "{} writes {}, where the packets of {} lie, as they take twice the room",
                     name(use.last_write), kernels_.describe(use.place), name(other->last_write));
    }
  }

  // Few accesses differ in the ranks that they are ordered with, so those are compared in groups.
  void check_order_between_sizes() const {
    std::map<CallOrder::Ranks, Overlaps> writes;  // by the ranks whose earlier call they follow
    for (const ScratchUse& use : uses_) {
      writes
          .try_emplace(calls_.ended_before(use.first_write.event, calls_apart_), kernels_, spread_)
          .first->second.add(use);
    }
    for (const ScratchUse& use : uses_) {
      for (const Access& last : use.last_accesses) {
        for (const auto& [ended, group] : writes) {
          const ScratchUse* later =
              ended.intersects(calls_.unended_at(last.event)) ? nullptr : group.with(use);
          if (later == nullptr) continue;
          verifier::fail(Fault::race,
                         "{} of a later call of another size may overtake {} of this one, since {} "
                         "then lies on {}{}",
                         name(later->first_write), name(last), kernels_.describe(later->place),
                         kernels_.describe(use.place), kernels_.flush_hint(last.instruction));
        }
      }
    }
  }

  void check_no_data_among_flags() const {
    const Overlaps packets = packets_within(spread_);
    for (const ScratchUse& use : uses_) {
      const ScratchUse* other = use.leaves_data ? packets.with(use) : nullptr;
      if (other == nullptr) continue;
      verifier::fail(Fault::race,
                     "{} leaves plain data in {}, which a call of another size may take for the "
                     "flags of {}; wipe it with a cpkt over itself, or give the plan one size",
                     name(use.last_write), kernels_.describe(use.place),
                     kernels_.describe(other->place));
    }
  }

  const Kernels& kernels_;
  const CallOrder& calls_;
  const std::vector<ScratchUse>& uses_;
  int calls_apart_;    // of those that use the same memory
  double spread_ = 1;  // the greatest size over the least
};

}  // namespace

void check_scratch_reuse(const Document& plan, const Kernels& kernels, const CallOrder& calls,
                         const std::vector<ScratchUse>& uses) {
  ReuseCheck(plan, kernels, calls, uses).run();
}

}  // namespace collsim::mscclpp
