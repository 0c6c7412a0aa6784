#include "base/io/json_precheck.hpp"

#include <fmt/format.h>

#include <set>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace collsim {
namespace {

class JsonLimitChecker : public nlohmann::json_sax<Json> {
 public:
  explicit JsonLimitChecker(const ListCheck& check) : check_(check) {}

  bool null() override { return element(); }
  bool boolean(bool value) override {
    if (!value) ++false_values_;
    return element();
  }
  bool number_integer(number_integer_t /*value*/) override { return element(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return element(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override {
    return element();
  }
  bool string(string_t& value) override {
    check(limits::text_bytes, value.size());
    return element();
  }
  bool binary(binary_t& /*value*/) override { return element(); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    check(limits::name_bytes, name.size());
    if (!levels_.back().keys.insert(name).second) {
      throw InputError("{}the key \"{}\" is given twice; keep one", place(), name);
    }
    check(limits::keys, levels_.back().keys.size());
    levels_.back().key = name;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view message = error.what();
    throw InputError("not valid JSON: {}", message.substr(message.find("] ") + 2));
  }

 private:
  struct Level {
    std::set<std::string> keys;
    std::string key;
    std::size_t elements = 0;
  };

  void check(const limits::Limit& limit, std::size_t count) const {
    try {
      limit.check(count);
    } catch (const InputError& error) {
      throw InputError("{}{}", place(), error.what());
    }
  }
  bool element() {
    limits::values.check(++values_);
    if (!levels_.empty()) ++levels_.back().elements;
    if (check_ && levels_.size() == 2 && levels_.back().keys.empty())
      check_({levels_.front().key, levels_.back().elements, false_values_});
    return true;
  }
  bool open() {
    levels_.emplace_back();
    if (levels_.size() == 2) false_values_ = 0;
    limits::nesting.check(levels_.size());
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

  const ListCheck& check_;
  std::vector<Level> levels_;
  std::size_t values_ = 0;
  std::size_t false_values_ = 0;
};

}  // namespace

void precheck_json(std::string_view text, const ListCheck& check) {
  // The parser would stop at a zero byte, and silently drop the rest of the text.
  if (const std::size_t zero = text.find('\0');
      zero != std::string_view::npos &&
      text.find_first_not_of('\0', zero) != std::string_view::npos)
    throw InputError("not valid JSON: byte {} is zero; is the file damaged, or not UTF-8?",
                     zero + 1);
  JsonLimitChecker checker(check);
  constexpr bool allow_comments = true;
  Json::sax_parse(text, &checker, Json::input_format_t::json, true, allow_comments);
}

}  // namespace collsim
