#include "cli/recorded_inputs.hpp"

#include <algorithm>

#include "base/io/json_writer.hpp"

namespace collsim::cli {

Json number_or_text(const std::string& text) {
  const Json number = Json::parse(text, nullptr, false);
  return number.is_number() ? number : Json(text);
}

std::string with_inputs(std::string report, const Arguments::Values& flags) {
  if (flags.empty()) return report;
  Json document = Json::parse(report);
  for (const auto& [flag, texts] : flags) {
    std::string key = flag;
    std::ranges::replace(key, '-', '_');
    Json values = Json::array();
    for (const std::string& text : texts)
      values.push_back(text.empty() ? Json(true) : number_or_text(text));  // a switch has no text
    document["inputs"][key] = values.size() == 1 ? values.front() : values;
  }
  return report::text_of(document);
}

}  // namespace collsim::cli
