#include "base/io/json_writer.hpp"

#include <fmt/format.h>

namespace collsim::report {

Json figure(std::optional<double> value) {
  return value ? Json(std::stod(fmt::format("{:.12g}", *value))) : Json();
}

Json heading(const std::string& command, Json inputs) {
  return {
      {"format", 1}, {"version", version()}, {"command", command}, {"inputs", std::move(inputs)}};
}

std::string text_of(const Json& report) {
  return json_text(report, 2) + "\n";
}

}  // namespace collsim::report
