#include "topologies/json_reader.hpp"

#include <algorithm>
#include <set>

#include "topologies/error.hpp"
#include "topologies/text.hpp"

namespace collsim {
namespace {

/// A first pass for what the parser would let by: repeated keys, and nesting deep enough to
/// overflow the stack.
class Screen : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return element(); }
  bool boolean(bool /*value*/) override { return element(); }
  bool number_integer(number_integer_t /*value*/) override { return element(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return element(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override {
    return element();
  }
  bool string(string_t& /*value*/) override { return element(); }
  bool binary(binary_t& /*value*/) override { return element(); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    if (!levels_.back().keys.insert(name).second) {
      throw InputError("{}the key \"{}\" is given twice; keep one", place(), name);
    }
    if (levels_.back().keys.size() > most_keys) {
      throw InputError("{}an object has more than the limit of {} keys", place(), most_keys);
    }
    levels_.back().key = name;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view message = error.what();
    throw InputError("not valid JSON: {}", message.substr(message.find("] ") + 2));
  }

 private:
  static constexpr std::size_t most_levels = 32;
  static constexpr std::size_t most_keys = 1024;
  struct Level {
    std::set<std::string> keys;
    std::string key;
    std::size_t elements = 0;
  };

  bool element() {
    if (!levels_.empty()) ++levels_.back().elements;
    return true;
  }
  bool open() {
    if (levels_.size() == most_levels) {
      throw InputError("nested deeper than the limit of {} levels", most_levels);
    }
    levels_.emplace_back();
    return true;
  }
  bool close() {
    levels_.pop_back();
    return element();
  }
  std::string place() const {
    std::string path;
    for (std::size_t i = 0; i + 1 < levels_.size(); ++i) {
      const Level& level = levels_[i];
      path += level.keys.empty() ? fmt::format("[{}]", level.elements)
                                 : fmt::format("{}{}", i == 0 ? "" : ".", level.key);
    }
    return path.empty() ? path : path + ": ";
  }

  std::vector<Level> levels_;
};

}  // namespace

Json parse_document(std::string_view text) {
  Screen screen;
  constexpr bool allow_comments = true;
  Json::sax_parse(text, &screen, Json::input_format_t::json, true, allow_comments);
  Json document = Json::parse(text, nullptr, true, allow_comments);
  if (!document.is_object()) {
    throw InputError("expected an object, {{...}}, but found {}", document.type_name());
  }
  if (document.contains("format") && document["format"] != 1) {
    throw InputError("\"format\" is {}, but this version of collsim reads format 1",
                     document["format"].dump());
  }
  return document;
}

void check_keys(const Json& value, const std::vector<std::string>& known) {
  if (!value.is_object()) {
    throw InputError("expected an object with the keys {}, but found {}", listed(known),
                     value.type_name());
  }
  for (const auto& item : value.items()) {
    if (std::ranges::find(known, item.key()) == known.end()) {
      throw InputError("unknown key \"{}\"; {}", item.key(), suggest(item.key(), known));
    }
  }
}

const Json& required(const Json& object, const std::string& key) {
  if (!object.contains(key)) throw InputError("\"{}\" is missing; add it", key);
  return object[key];
}

const Json& required_array(const Json& object, const std::string& key) {
  const Json& value = required(object, key);
  if (!value.is_array()) {
    throw InputError("\"{}\" must be a list, [...], but is {}", key, value.type_name());
  }
  return value;
}

std::string required_text(const Json& object, const std::string& key) {
  const Json& value = required(object, key);
  if (value.is_number()) return value.dump();
  if (!value.is_string()) {
    throw InputError("\"{}\" must be a string, but is {}", key, value.type_name());
  }
  return value.get<std::string>();
}

std::string optional_text(const Json& object, const std::string& key, const std::string& fallback) {
  return object.contains(key) && !object[key].is_null() ? required_text(object, key) : fallback;
}

}  // namespace collsim
