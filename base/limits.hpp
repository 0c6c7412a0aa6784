// Limits on the size of inputs. docs/performance.md gives each figure, and a test checks that page
// against this file.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/units.hpp"

namespace collsim::limits {

struct Limit {
  int most;
  std::string_view of;
  std::string_view remedy{};

  /// Throws an InputError if `count` exceeds the limit. Call it before spending memory or time.
  void check(std::uint64_t count) const {
    if (std::cmp_greater(count, most)) refuse();
  }
  /// Throws the InputError that reports this limit.
  [[noreturn]] void refuse() const;
};

inline constexpr Limit file_bytes{256 << 20, "bytes in a file", "is it the right file?"};
inline constexpr Limit yaml_bytes{1 << 20, "bytes of YAML", "give the network's file alone"};
inline constexpr Limit text_bytes{16 << 20, "bytes in a line or a value", "is it the right file?"};
inline constexpr Limit name_bytes{4096, "bytes in a name", "shorten it"};
inline constexpr Limit nesting{64, "nested levels"};
inline constexpr Limit keys{1024, "keys in an object"};
inline constexpr Limit columns{16'384, "columns"};
inline constexpr Limit lines{25'000'000, "lines"};
inline constexpr Limit values{25'000'000, "values in a file"};

inline constexpr Limit nodes{1'000'000, "nodes"};
inline constexpr Limit links{4'000'000, "links", "a duplex link counts as two"};
inline constexpr Limit dimensions{64, "dimensions"};
/// Also the limit on any count in a preset, and on the ranks of a real run.
inline constexpr Limit ranks{65'536, "GPUs"};

inline constexpr Limit matrix_ranks{4096, "ranks in a matrix", "choose fewer with --ranks"};
inline constexpr Limit measurements{1'000'000, "rows in a log", "split it"};
inline constexpr Limit msccl_chunks{60'000'000, "chunks held and moved", "use fewer"};
inline constexpr Limit unpacked_bytes{512 << 20, "bytes in an unpacked trace", "trace fewer steps"};
inline constexpr Limit step_tasks{20'000'000, "tasks in a step", "use fewer microbatches or ranks"};
inline constexpr Limit sizes{1'000'000, "sizes"};
inline constexpr Limit combinations{100'000, "combinations of values", "split the study"};
inline constexpr Limit sweep_points{1'000'000, "points in a sweep", "split the study"};

inline constexpr std::array all{
    file_bytes,   yaml_bytes,     text_bytes,   name_bytes, nesting,      keys,
    columns,      lines,          values,       nodes,      links,        dimensions,
    ranks,        measurements,   msccl_chunks, sizes,      combinations, sweep_points,
    matrix_ranks, unpacked_bytes, step_tasks};

inline constexpr Bytes largest_size{std::uint64_t{1} << 50U};
inline constexpr Seconds longest_time{3600};

}  // namespace collsim::limits
