#include "base/io/json.hpp"

namespace collsim {

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json parse_json(std::string_view text) {
  return Json::parse(text);
}

Json try_parse_json(std::string_view text) {
  constexpr bool allow_exceptions = false;
  return Json::parse(text, nullptr, allow_exceptions);
}

}  // namespace collsim
