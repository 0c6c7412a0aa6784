#include "cli/tables/comparison_answer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "algorithms/builtin/nccl.hpp"
#include "algorithms/registry.hpp"
#include "base/text.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/wrapping.hpp"

namespace collsim::cli {
namespace {

/// With more findings than this, those that differ only in their algorithm are merged.
constexpr std::size_t max_findings = 4;
/// Times that differ by less than this ratio are a tie.
constexpr double tie_ratio = 1.01;

/// How the best algorithm other than NCCL stands against NCCL at one size.
enum class Standing : std::uint8_t { gain, uncertain_gain, tie, loss, without_nccl };

/// The sizes of which one sentence speaks, in ascending order.
struct Finding {
  Standing standing;
  std::vector<const SizeResults*> sizes{};
};

bool is_as_fast(const Result& result, const Result& best) {
  return result.time <= best.time * (1 + rounding_error);
}

double gain_at(const SizeResults& size) {
  return size.nccl->time / size.best_other->time;
}

bool is_in_nccl_range(const SizeResults& size) {
  const std::optional<NcclDetails>& details = size.nccl->nccl;
  return details && details->low <= size.best_other->time && size.best_other->time <= details->high;
}

Standing standing_at(const SizeResults& size) {
  if (size.nccl == nullptr) return Standing::without_nccl;
  if (gain_at(size) < 1 / tie_ratio) return Standing::loss;
  if (gain_at(size) <= tie_ratio) return Standing::tie;
  return is_in_nccl_range(size) ? Standing::uncertain_gain : Standing::gain;
}

std::vector<Finding> findings_of(const std::vector<SizeResults>& sizes, bool by_algorithm) {
  std::vector<Finding> findings;
  for (const SizeResults& size : sizes) {
    const Standing standing = standing_at(size);
    const auto found = std::ranges::find_if(findings, [&](const Finding& finding) {
      return finding.standing == standing &&
             (!by_algorithm ||
              finding.sizes.front()->best_other->algorithm == size.best_other->algorithm);
    });
    (found == findings.end() ? findings.emplace_back(Finding{standing}) : *found)
        .sizes.push_back(&size);
  }
  return findings;
}

/// Returns text such as "64 KiB".
std::string size_in_words(Bytes size) {
  std::string text = to_string(size);
  return text.insert(text.find_first_not_of("0123456789"), " ");
}

/// Returns text such as "a, b and c", or "a, b, c and 5 more".
std::string in_a_sentence(std::vector<std::string> words) {
  if (words.size() == 1 || words.size() > 3) return listed(words, 3);
  const std::string last = words.back();
  words.pop_back();
  return fmt::format("{} and {}", listed(words), last);
}

/// Returns text such as "From 1 KiB to 4 MiB and at 1 GiB". A stretch has no other size inside it.
std::string sizes_in_words(const Finding& finding) {
  std::vector<std::pair<const SizeResults*, const SizeResults*>> stretches;
  for (const SizeResults* size : finding.sizes) {
    if (stretches.empty() || stretches.back().second + 1 != size)
      stretches.emplace_back(size, size);
    stretches.back().second = size;
  }
  if (stretches.size() > 3) {
    return fmt::format("At {} of the sizes from {} to {}", finding.sizes.size(),
                       size_in_words(finding.sizes.front()->size()),
                       size_in_words(finding.sizes.back()->size()));
  }
  std::vector<std::string> parts;
  parts.reserve(stretches.size());
  for (const auto& [first, last] : stretches) {
    parts.push_back(first == last ? "at " + size_in_words(first->size())
                                  : fmt::format("from {} to {}", size_in_words(first->size()),
                                                size_in_words(last->size())));
  }
  std::string text = in_a_sentence(std::move(parts));
  text.front() = text.front() == 'a' ? 'A' : 'F';
  return text;
}

std::string best_in_words(const Finding& finding) {
  std::vector<std::string> names;
  for (const SizeResults* size : finding.sizes) {
    if (std::ranges::count(names, size->best_other->algorithm) == 0)
      names.push_back(size->best_other->algorithm);
  }
  return names.size() == 1 ? names.front() : "the best of " + in_a_sentence(std::move(names));
}

/// Returns text such as "1.7 to 3.0": the faster one's gain, whichever that is.
std::string gains_in_words(const Finding& finding) {
  std::vector<double> gains;
  gains.reserve(finding.sizes.size());
  for (const SizeResults* size : finding.sizes)
    gains.push_back(std::max(gain_at(*size), 1 / gain_at(*size)));
  const auto [least, most] = std::ranges::minmax(gains);
  const int decimals = least < 1.5 ? 2 : 1;
  const std::string low = fmt::format("{:.{}f}", least, decimals);
  const std::string high = fmt::format("{:.{}f}", most, decimals);
  return low == high ? low : fmt::format("{} to {}", low, high);
}

std::string name_in_words(const Result& result) {
  return result.algorithm == nccl_name ? "NCCL" : result.algorithm;
}

std::string uncertainty_in_words(const Finding& finding) {
  const auto inside = std::ranges::count_if(
      finding.sizes, [](const SizeResults* size) { return is_in_nccl_range(*size); });
  if (inside == 0) return "";
  return fmt::format(", {}within NCCL's own uncertainty",
                     inside < std::ssize(finding.sizes) ? "partly " : "");
}

/// Returns text such as ", where it reaches 97.0% of the bound".
std::string share_of_bound(const Result& result, std::string_view lead) {
  if (!result.fraction_of_bound) return "";
  return fmt::format("{} {:.1f}% of the bound{}", lead, 100 * *result.fraction_of_bound,
                     result.own_bound_gigabytes ? " for switches that reduce" : "");
}

std::string fastest_in_words(const Finding& finding) {
  const auto ties = std::ranges::count_if(finding.sizes, [](const SizeResults* size) {
    return std::ranges::count_if(size->all, [&](const Result& result) {
             return is_as_fast(result, *size->best_other);
           }) > 1;
  });
  const SizeResults* peak = std::ranges::max(finding.sizes, {}, [](const SizeResults* size) {
    return size->best_other->fraction_of_bound;
  });
  const char* tied = ties == std::ssize(finding.sizes) ? "ties for fastest" : "is fastest or ties";
  return (ties == 0 ? "is fastest" : tied) +
         share_of_bound(*peak->best_other, finding.sizes.size() > 1 ? ", at up to" : ", at");
}

std::string sentence_of(const Finding& finding) {
  const std::string sizes = sizes_in_words(finding);
  const std::string best = best_in_words(finding);
  if (finding.standing == Standing::without_nccl)
    return fmt::format("{}, {} {}.\n", sizes, best, fastest_in_words(finding));
  const std::string nccl = name_in_words(*finding.sizes.front()->nccl);
  if (finding.standing == Standing::tie)
    return fmt::format("{}, {} ties with {}, to within 1%.\n", sizes, nccl, best);
  if (finding.standing == Standing::loss) {
    return fmt::format("{}, {} wins: it is {} times as fast as {}{}.\n", sizes, nccl,
                       gains_in_words(finding), best, uncertainty_in_words(finding));
  }
  return fmt::format("{}, {} is {} times as fast as {}{}.\n", sizes, best, gains_in_words(finding),
                     nccl, uncertainty_in_words(finding));
}

std::string one_algorithm_in_words(const Result& smallest, const Result& largest) {
  const auto time = [](const Result& result) {
    return fmt::format("{} us at {}", rounded(microseconds(result.time)),
                       size_in_words(result.size));
  };
  return fmt::format("{} takes {}{}{}.\n", name_in_words(largest),
                     smallest.size == largest.size ? "" : time(smallest) + " and ", time(largest),
                     share_of_bound(largest, ", where it reaches"));
}

std::string findings_in_words(const std::vector<SizeResults>& sizes) {
  if (sizes.front().all.size() == 1)
    return one_algorithm_in_words(sizes.front().all.front(), sizes.back().all.front());
  std::vector<Finding> findings = findings_of(sizes, true);
  if (findings.size() > max_findings && sizes.front().nccl == nullptr) {
    const Result& smallest = *sizes.front().best_other;
    const Result& largest = *sizes.back().best_other;
    return fmt::format(
        "{} algorithms take turns as the fastest. None beats {} at {}, or {} at {}{}.\n",
        findings.size(), smallest.algorithm, size_in_words(smallest.size), largest.algorithm,
        size_in_words(largest.size), share_of_bound(largest, ", where it reaches"));
  }
  if (findings.size() > max_findings) findings = findings_of(sizes, false);
  std::string text;
  for (const Finding& finding : findings) text += sentence_of(finding);
  return text;
}

/// True if the algorithm is for this collective and these switches, and still did not run.
bool was_refused(const Skipped& skipped, const Problem& problem) {
  const auto found = std::ranges::find(algorithms(), skipped.algorithm, &Algorithm::name);
  return found == algorithms().end() ||
         (std::ranges::count(found->collectives, problem.collective()) > 0 &&
          (!found->needs_reducing_switches || problem.switches_reduce()));
}

/// Says what might change the answer: searches that were cut short, and what did not run.
std::string caveats_of(const JointComparison& joint, bool has_nccl) {
  std::vector<std::string> cut_short;
  std::vector<std::string> refused;
  const auto add = [](std::vector<std::string>& names, const std::string& name) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  };
  for (const GroupComparison& group : joint.groups) {
    for (const Result& result : group.comparison.results) {
      if (result.search_cut_short) add(cut_short, result.algorithm);
    }
    for (const Skipped& skipped : group.comparison.skipped) {
      if (std::ranges::all_of(joint.groups, [&](const GroupComparison& other) {
            return was_refused(skipped, other.problem);
          }))
        add(refused, skipped.algorithm);
    }
  }
  std::string text;
  if (!cut_short.empty()) {
    text += fmt::format("Tuning was cut short for {}, which may be faster than shown.\n",
                        in_a_sentence(cut_short));
  }
  const bool nccl_refused = std::erase(refused, nccl_name) > 0;
  if (nccl_refused) refused.insert(refused.begin(), "NCCL");
  if (!refused.empty())
    text += fmt::format("{} could not run here; the last lines say why.\n", in_a_sentence(refused));
  if (!has_nccl && !nccl_refused)
    text += "NCCL was not simulated; name it with -a nccl to compare with it.\n";
  return text;
}

/// Each algorithm and size, as the group that takes longest has it.
Comparison slowest_results(const JointComparison& joint) {
  const Comparison& first = joint.groups.front().comparison;
  Comparison slowest{.bound = {}, .algorithms = first.algorithms, .results = first.results};
  for (const GroupComparison& group : joint.groups) {
    for (std::size_t i = 0; i < slowest.results.size(); ++i) {
      Result& result = slowest.results[i];
      if (group.comparison.results[i].time > result.time) result = group.comparison.results[i];
      if (joint.groups.size() > 1) result.fraction_of_bound.reset();  // each has its own bound
    }
  }
  return slowest;
}

const Result* nccl_among(std::span<const Result> results) {
  auto found = std::ranges::find(results, nccl_name, &Result::algorithm);
  if (found == results.end())
    found = std::ranges::find_if(results, [](const Result& one) { return one.nccl.has_value(); });
  return found == results.end() ? nullptr : &*found;
}

/// The results other than NCCL's that no such result beats.
std::vector<const Result*> fastest_others(const SizeResults& size) {
  std::vector<const Result*> others;
  for (const Result& result : size.all) {
    if (&result != size.nccl) others.push_back(&result);
  }
  if (others.empty()) return others;
  const Result& best = *std::ranges::min(others, {}, &Result::time);
  std::erase_if(others, [&](const Result* other) { return !is_as_fast(*other, best); });
  return others;
}

}  // namespace

std::vector<SizeResults> results_by_size(const Comparison& comparison) {
  const std::size_t count = comparison.algorithms.size();
  std::vector<SizeResults> sizes;
  std::map<std::string, int> wins;
  for (std::size_t first = 0; first < comparison.results.size(); first += count) {
    const auto results = std::span(comparison.results).subspan(first, count);
    sizes.push_back({results, nccl_among(results)});
    for (const Result* result : fastest_others(sizes.back())) ++wins[result->algorithm];
  }
  for (SizeResults& size : sizes) {
    const std::vector<const Result*> fastest = fastest_others(size);
    if (fastest.empty()) continue;
    size.best_other =
        std::ranges::max(fastest, {}, [&](const Result* one) { return wins.at(one->algorithm); });
  }
  return sizes;
}

std::string comparison_answer(const JointComparison& joint) {
  if (std::ranges::none_of(joint.groups, [](const GroupComparison& group) {
        return group.comparison.bound.algbw.has_value();
      })) {
    return fmt::format("There is nothing to compare, since {}.\n\n",
                       joint.groups.front().comparison.bound.reason);
  }
  const Comparison slowest = slowest_results(joint);
  std::vector<SizeResults> sizes = results_by_size(slowest);
  std::ranges::sort(sizes, {}, &SizeResults::size);
  std::string text = findings_in_words(sizes);
  if (joint.groups.size() > 1) {
    text += fmt::format("That is for the slowest of the {} groups, which run at once.\n",
                        joint.groups.size());
  }
  return wrapped(text + caveats_of(joint, sizes.front().nccl != nullptr)) + "\n";
}

}  // namespace collsim::cli
