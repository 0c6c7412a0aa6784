#include "cli/recorded_inputs.hpp"

#include <algorithm>

#include "topologies/json_writer.hpp"

namespace collsim::cli {
namespace {

Json value_of(const std::string& text) {
  if (text.empty()) return true;  // a switch
  const Json number = Json::parse(text, nullptr, false);
  return number.is_number() ? number : Json(text);
}

}  // namespace

std::string with_inputs(std::string report, const Arguments::Values& flags) {
  if (flags.empty()) return report;
  Json document = Json::parse(report);
  for (const auto& [flag, texts] : flags) {
    std::string key = flag;
    std::ranges::replace(key, '-', '_');
    Json values = Json::array();
    for (const std::string& text : texts) values.push_back(value_of(text));
    document["inputs"][key] = values.size() == 1 ? values.front() : values;
  }
  return report::text_of(document);
}

}  // namespace collsim::cli
