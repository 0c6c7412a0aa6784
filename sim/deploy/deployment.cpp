#include "sim/deploy/deployment.hpp"

#include <algorithm>
#include <map>

#include "algorithms/builtin/nccl.hpp"
#include "algorithms/mscclpp/cluster_fit.hpp"
#include "algorithms/registry.hpp"

namespace collsim {
namespace {

using SharedFile = std::shared_ptr<const RuntimeFile>;

/// A file is kept for the next size unless another is this much faster there.
constexpr double worth_another_file = 1.05;

Bytes halfway(Bytes a, Bytes b) {
  return {(a.count + b.count) / 2};
}

class Deployer {
 public:
  Deployer(const Problem& problem, DeployRequest request)
      : problem_(problem), request_(std::move(request)), profile_(request_.comparison.profile) {
    std::vector<Bytes>& sizes = request_.comparison.sizes;
    std::ranges::sort(sizes);
    CompareRequest baseline{
        sizes, {choose_algorithm(nccl_name)}, profile_, request_.comparison.jobs};
    for (std::size_t next = 1; next < sizes.size(); ++next)
      baseline.sizes.push_back(halfway(sizes[next - 1], sizes[next]));
    for (const Result& result : compare(problem, baseline).results) nccl_[result.size] = result;
    rank_algorithms();
  }

  Deployment run() && {
    const std::vector<Bytes>& sizes = request_.comparison.sizes;
    for (const Bytes size : sizes) {
      add_size(size);
      if (const auto& progress = request_.comparison.progress)
        progress(static_cast<int>(result_.sizes.size()), static_cast<int>(sizes.size()));
    }
    for (Band& band : result_.bands) {
      band.name = band_name_prefix(problem_.collective()) + to_string(band.min_size);
      band.text = band.file->text(band.name, band.min_size, band.max_size);
    }
    return std::move(result_);
  }

 private:
  struct Timed {
    SharedFile file;
    Seconds time = Seconds::max();
  };

  /// Times the algorithms themselves, which tells whose files are worth making.
  void rank_algorithms() {
    CompareRequest request = request_.comparison;
    request.progress = {};
    request.keep_schedules = false;
    const bool with_switches = request.algorithms.empty() && !request_.files.xml_runtime &&
                               std::ranges::any_of(problem_.fabric().nodes(), &Node::reduces);
    const auto add = [&] {
      for (const Result& result : compare(problem_, request).results) {
        if (!result.nccl) ranking_[result.size].emplace(result.time, result.algorithm);
      }
    };
    add();
    for (const Algorithm& algorithm : algorithms()) {
      if (!with_switches || !algorithm.needs_reducing_switches) continue;
      request.algorithms = {configure(algorithm, algorithm.name)};
      try {
        add();
      } catch (const InputError&) {
        continue;  // it is not for this collective or this group
      }
    }
  }

  Seconds time_of(const RuntimeFile& file, Bytes size) const {
    return simulate_best({&file.schedule, 1}, problem_.fabric(), profile_, size, automatic).time;
  }
  bool beats_nccl(Seconds time, Bytes size) const {
    return time * least_deployed_gain <= nccl_.at(size).time;
  }

  std::vector<SharedFile> files_of(const std::string& algorithm, Bytes size) {
    try {
      FileMaker& maker = makers_[algorithm];
      if (!maker)
        maker = file_maker(choose_algorithm(algorithm), problem_, profile_, request_.files);
      return maker(size);
    } catch (const SizeTooLarge&) {
      obstacle_ = "the runtime's 32-bit offsets do not reach it";
    } catch (const InputError& error) {
      result_.skipped.push_back({algorithm, error.what()});
    }
    return {};
  }

  /// A file is seldom faster than its algorithm, so only the few best algorithms are tried.
  Timed fastest_new_file(Bytes size, Seconds to_beat) {
    constexpr int max_algorithms = 4;
    Timed best;
    for (int tried = 0; const auto& [time, algorithm] : ranking_[size]) {
      if (tried == max_algorithms || !beats_nccl(time, size) ||
          time * worth_another_file >= std::min(to_beat, best.time))
        break;
      if (std::ranges::count(result_.skipped, algorithm, &Skipped::algorithm) > 0) continue;
      const std::vector<SharedFile> files = files_of(algorithm, size);
      tried += files.empty() ? 0 : 1;
      for (const SharedFile& file : files) {
        if (!file->serves(size)) {
          obstacle_ = size > file->largest_size
                          ? "its scratch would be too large"
                          : "it is no multiple of " + to_string(file->size_multiple);
        } else if (const Seconds own = time_of(*file, size); own < best.time) {
          best = {file, own};
        }
      }
    }
    return best;
  }

  /// Returns the time of the last band's file, if it beats NCCL all the way from the last size.
  Timed carried_file(Bytes size) const {
    if (result_.sizes.empty() || !result_.sizes.back().band) return {};
    const SharedFile& file = result_.bands.back().file;
    const Bytes middle = halfway(result_.sizes.back().nccl.size, size);
    if (!file->serves(size) || !beats_nccl(time_of(*file, middle), middle)) return {};
    const Seconds time = time_of(*file, size);
    return beats_nccl(time, size) ? Timed{file, time} : Timed{};
  }

  void add_size(Bytes size) {
    const Timed carried = carried_file(size);
    const bool may_start = request_.files.xml_runtime || size <= mscclpp::max_min_size;
    obstacle_ = may_start ? "" : "no plan's range can start at 2GiB or more";
    const Timed fresh = may_start ? fastest_new_file(size, carried.time) : Timed{};
    DeployedSize& row = result_.sizes.emplace_back(DeployedSize{nccl_.at(size)});
    if (fresh.file && beats_nccl(fresh.time, size) &&
        fresh.time * worth_another_file < carried.time) {
      if (carried.file) result_.bands.back().max_size = {size.count - 1};
      result_.bands.push_back({fresh.file, size, size});
      row.time = fresh.time;
    } else if (carried.file) {
      result_.bands.back().max_size = size;
      row.time = carried.time;
    } else {
      if (!fresh.file) row.obstacle = obstacle_;
      return;
    }
    row.band = result_.bands.size() - 1;
  }

  const Problem& problem_;
  DeployRequest request_;
  const Profile& profile_;
  std::map<Bytes, Result> nccl_;  // at the sizes, and halfway between them
  std::map<Bytes, std::multimap<Seconds, std::string>> ranking_;
  std::map<std::string, FileMaker> makers_;
  std::string obstacle_;  // at the current size
  Deployment result_;
};

}  // namespace

std::vector<Bytes> default_deployed_sizes(const Shape& shape) {
  std::vector<Bytes> sizes;
  const std::uint64_t blocks = shape.blocks();
  for (std::uint64_t size = 16 * blocks; size <= 1 << 30; size *= 2) {
    if (size > 512) sizes.push_back({size});
  }
  return sizes;
}

void require_deployable(const Problem& problem, const DeployRequest& request) {
  if (request.comparison.profile.protocols.empty()) {
    throw InputError(
        "profile {} has no model of NCCL to beat; give --profile nccl, or one that `calibrate` "
        "wrote",
        request.comparison.profile.name);
  }
  if (problem.ranks() == 1) throw InputError("one rank sends nothing, so no file can beat NCCL");
  if (request.files.xml_runtime) return msccl::require_runtime_collective(problem.collective());
  mscclpp::require_plan_collective(problem.collective(), request.files.in_place);
  mscclpp::require_runtime_layout(problem);
}

Deployment deploy(const Problem& problem, DeployRequest request) {
  require_deployable(problem, request);
  return Deployer(problem, std::move(request)).run();
}

}  // namespace collsim
