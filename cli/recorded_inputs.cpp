#include "cli/recorded_inputs.hpp"
#include "base/io/json.hpp"

#include <algorithm>

namespace collsim::cli {

Json number_or_text(const std::string& text) {
  const Json number = try_parse_json(text);
  return number.is_number() ? number : Json(text);
}

Json with_recorded_inputs(Json report, const Arguments::Values& flags) {
  for (const auto& [flag, texts] : flags) {
    std::string key = flag;
    std::ranges::replace(key, '-', '_');
    Json values = Json::array();
    for (const std::string& text : texts)
      values.push_back(text.empty() ? Json(true) : number_or_text(text));  // a switch has no text
    report["inputs"][key] = values.size() == 1 ? values.front() : values;
  }
  return report;
}

}  // namespace collsim::cli
