// Limits on the size of a schedule, and checks that refuse one before it is built.
#pragma once

#include <cstdint>
#include <string_view>

namespace collsim {

/// A schedule at any of these limits takes about 1.5 GiB to build and verify.
inline constexpr std::int64_t max_moves = 2'500'000;
inline constexpr std::int64_t max_chunk_moves = 20'000'000;
inline constexpr std::int64_t max_steps = 40'000'000;

/// Throws an InputError if `count` is above `limit`. The error says how many ranks would fit,
/// assuming that `count` grows with the square of the ranks.
void require_within_limit(int ranks, std::int64_t count, std::int64_t limit, std::string_view what);

/// Checks the limit for an algorithm in which each rank sends a separate message to each other.
inline void require_pair_messages_fit(int ranks) {
  require_within_limit(ranks, std::int64_t{ranks} * (ranks - 1), max_moves, "messages");
}

/// Checks the limit for an algorithm in which each rank's shard reaches each other rank, with many
/// shards to a message.
inline void require_shard_moves_fit(int ranks) {
  require_within_limit(ranks, std::int64_t{ranks} * (ranks - 1), max_chunk_moves, "chunk moves");
}

}  // namespace collsim
