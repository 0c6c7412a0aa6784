#include "algorithms/algorithm_file.hpp"

#include <filesystem>

#include "algorithms/msccl/xml_algorithm.hpp"
#include "algorithms/mscclpp/import.hpp"
#include "algorithms/plan_file/plan_algorithm.hpp"
#include "algorithms/verifier.hpp"
#include "base/io/text_file.hpp"
#include "base/text.hpp"

namespace collsim {
namespace {

Algorithm algorithm_of(AlgorithmFile file) {
  if (auto* plan = std::get_if<plans::Document>(&file))
    return plans::plan_algorithm(std::move(*plan));
  if (auto* plan = std::get_if<mscclpp::Document>(&file))
    return mscclpp::execution_plan_algorithm(std::move(*plan));
  return msccl::xml_algorithm(std::get<msccl::Document>(std::move(file)));
}

}  // namespace

std::optional<std::string> algorithm_file_of(const std::string& spec) {
  const auto is_file = [](const std::string& path) {
    std::error_code error;
    return std::filesystem::is_regular_file(path, error);
  };
  if (is_file(spec)) return spec;
  const std::size_t colon = spec.rfind(':');
  const bool has_options = colon != std::string::npos && spec.find('=', colon) != std::string::npos;
  std::string path = has_options ? spec.substr(0, colon) : spec;
  if (is_file(path) || path.find('/') != std::string::npos || lower(path).ends_with(".xml") ||
      lower(path).ends_with(".json")) {
    return path;
  }
  return std::nullopt;
}

AlgorithmFile read_algorithm_text(std::string_view text) {
  if (text.find("<algo") != std::string_view::npos || text.find('{') == std::string_view::npos)
    return msccl::parse_xml(text);
  const Json json = plans::parse_plan(text);
  if (mscclpp::is_execution_plan(json)) return mscclpp::read_plan(json);
  return plans::read_plan(json);
}

AlgorithmFile read_algorithm_file(const std::string& path) {
  return at_place(path, [&] { return read_algorithm_text(read_text_file(path)); });
}

std::optional<AlgorithmChoice> load_algorithm_file(const std::string& spec) {
  const std::optional<std::string> path = algorithm_file_of(spec);
  if (!path) return std::nullopt;
  Algorithm algorithm = algorithm_of(read_algorithm_file(*path));
  algorithm.name = std::filesystem::path(*path).stem().string();
  algorithm.build = [build = algorithm.build, file = *path](const Problem& problem,
                                                            const Settings& settings) {
    try {
      return build(problem, settings);
    } catch (const ScheduleFault& fault) {
      throw ScheduleFault(fault.fault(), fmt::format("{}: {}", file, fault.what()));
    }
  };
  AlgorithmChoice choice =
      at_place(spec, [&] { return configure(algorithm, "file" + spec.substr(path->size())); });
  choice.label = spec;
  return choice;
}

}  // namespace collsim
