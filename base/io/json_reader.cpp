#include "base/io/json_reader.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/io/json_precheck.hpp"
#include "base/text.hpp"

namespace collsim {

void check_format(const Json& document) {
  if (document.contains("format") && document["format"] != 1) {
    throw InputError("\"format\" is {}, but this version of collsim reads format 1",
                     json_text(document["format"]));
  }
}

Json parse_document(std::string_view text, const ListCheck& check) {
  precheck_json(text, check);
  constexpr bool allow_comments = true;
  Json document = Json::parse(text, nullptr, true, allow_comments);
  if (!document.is_object()) {
    throw InputError("expected an object, {{...}}, but found {}", document.type_name());
  }
  check_format(document);
  return document;
}

void check_keys(const Json& value, const std::vector<std::string>& known) {
  if (!value.is_object()) {
    throw InputError("expected an object with the keys {}, but found {}", listed(known),
                     value.type_name());
  }
  for (const auto& item : value.items()) {
    if (std::ranges::find(known, item.key()) == known.end()) {
      // The report of `topo` is also a fabric, which users edit, so it gets the ordinary message.
      if (value.contains("version") && value.contains("inputs") && value.contains("command") &&
          (value["command"] != "topo" || std::ranges::count(known, "command") == 0))
        throw InputError("is a report of `{}`, and not the kind of file that is read here",
                         required_text(value, "command"));
      throw InputError("unknown key \"{}\"; {}", item.key(), suggest(item.key(), known));
    }
  }
}

const Json& required(const Json& object, std::string_view key) {
  if (!object.contains(key)) throw InputError("\"{}\" is missing; add it", key);
  return object[key];
}

const Json& required_array(const Json& object, std::string_view key) {
  const Json& value = required(object, key);
  if (!value.is_array()) {
    throw InputError("\"{}\" must be a list, [...], but is {}", key, value.type_name());
  }
  return value;
}

std::string required_text(const Json& object, const std::string& key) {
  const Json& value = required(object, key);
  if (value.is_number()) return json_text(value);
  if (!value.is_string()) {
    throw InputError("\"{}\" must be a string, but is {}", key, value.type_name());
  }
  return value.get<std::string>();
}

bool optional_bool(const Json& object, const std::string& key, bool fallback) {
  const Json value = object.value(key, Json(fallback));
  if (!value.is_boolean()) {
    throw InputError("\"{}\" is {}; write true or false, with no quotes", key, json_text(value));
  }
  return value.get<bool>();
}

std::string optional_text(const Json& object, const std::string& key, const std::string& fallback) {
  return object.contains(key) && !object[key].is_null() ? required_text(object, key) : fallback;
}

}  // namespace collsim
