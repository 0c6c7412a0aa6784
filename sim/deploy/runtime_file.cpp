#include "sim/deploy/runtime_file.hpp"

#include "algorithms/msccl/protocol_choice.hpp"
#include "algorithms/msccl/sizes.hpp"
#include "algorithms/msccl/xml_algorithm.hpp"
#include "base/text.hpp"

namespace collsim {
namespace {

using SharedFiles = std::vector<std::shared_ptr<const RuntimeFile>>;

FileMaker plan_maker(const AlgorithmChoice& choice, const Problem& problem, const Profile& profile,
                     const FileOptions& options) {
  const auto search = std::make_shared<PlanSearch>(
      choice, problem, profile,
      PlanOptions{.in_place = options.in_place, .max_blocks = options.max_blocks});
  return [search, label = choice.label](Bytes size) -> SharedFiles {
    TimedPlan made = search->best(size);
    RuntimeFile file{label,
                     made.plan.protocol(),
                     std::move(made.schedule),
                     made.plan.size_multiple(),
                     made.plan.largest_size(),
                     made.plan.most_blocks(),
                     {}};
    file.text = [plan = std::move(made.plan)](const std::string& name, Bytes least, Bytes most) {
      mscclpp::Document copy = plan;
      return finish_plan(copy, name, least, most);
    };
    return {std::make_shared<const RuntimeFile>(std::move(file))};
  };
}

RuntimeFile xml_file(const AlgorithmChoice& choice, const Problem& problem,
                     const msccl::ExportOptions& options) {
  constexpr std::uint64_t widest_element = 8;
  const msccl::Export made = msccl::export_algorithm(choice, problem, options);
  return {choice.label,
          options.protocol,
          msccl::routed_schedule(made.document, problem, false),
          {widest_element * made.document.chunks_per_loop},
          made.max_size,
          msccl::usage_of(made.document).blocks,
          [=](const std::string& name, Bytes least, Bytes most) {
            msccl::ExportOptions ranged = options;
            ranged.name = name;
            ranged.min_size = least;
            ranged.max_size = most;
            return msccl::export_algorithm(choice, problem, ranged).xml;
          }};
}

/// An XML file does not depend on the size, so each protocol and number of instances is made once.
FileMaker xml_maker(const AlgorithmChoice& choice, const Problem& given, const Profile& profile,
                    const FileOptions& file_options, const msccl::Runtime& runtime) {
  constexpr int max_instances = 32;
  const Problem problem(given.fabric(), given.group(), given.collective(), given.root(),
                        file_options.in_place);
  msccl::ExportOptions options{.runtime = runtime, .max_blocks = file_options.max_blocks};
  SharedFiles files;
  std::string unsafe;
  for (const Profile& costs : profile.protocols) {
    if (costs.for_switches) continue;
    options.protocol = msccl::parse_protocol(costs.name);
    try {
      for (options.instances = 1; options.instances <= max_instances; options.instances *= 2)
        files.push_back(std::make_shared<const RuntimeFile>(xml_file(choice, problem, options)));
    } catch (const msccl::UnsafeProtocol& error) {
      unsafe = error.what();
    } catch (const InputError&) {
      if (files.empty()) throw;
    }
  }
  if (files.empty()) throw InputError("the profile allows no safe protocol: {}", unsafe);
  return [files](Bytes /*size*/) { return files; };
}

}  // namespace

FileMaker file_maker(const AlgorithmChoice& choice, const Problem& problem, const Profile& profile,
                     const FileOptions& options) {
  return options.xml_runtime ? xml_maker(choice, problem, profile, options, *options.xml_runtime)
                             : plan_maker(choice, problem, profile, options);
}

}  // namespace collsim
