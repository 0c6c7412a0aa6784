#include "validation/memory/element.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsim::real {
namespace {

std::vector<std::string> type_names() {
  return {"float32", "float64", "float16", "bfloat16", "int32", "int64"};
}

std::vector<std::string> op_names() {
  return {"sum", "product", "min", "max"};
}

template <class Enum>
Enum parse(std::string_view text, std::string_view what, const std::vector<std::string>& names,
           const std::map<std::string, Enum>& other_names) {
  const std::string name = lower(trim(text));
  if (other_names.contains(name)) return other_names.at(name);
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw InputError("unknown {} \"{}\"; {}", what, text, suggest(name, names));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::size_t size_of(ElementType type) {
  using enum ElementType;
  if (type == float16 || type == bfloat16) return 2;
  return type == float32 || type == int32 ? 4 : 8;
}

std::string to_string(ElementType type) {
  return type_names().at(static_cast<std::size_t>(type));
}

std::string to_string(ReduceOp op) {
  return op_names().at(static_cast<std::size_t>(op));
}

ElementType parse_element_type(std::string_view text) {
  using enum ElementType;
  return parse<ElementType>(text, "type", type_names(),
                            {{"float", float32}, {"double", float64}, {"half", float16}});
}

ReduceOp parse_reduce_op(std::string_view text) {
  return parse<ReduceOp>(text, "operation", op_names(), {{"prod", ReduceOp::product}});
}

}  // namespace collsim::real
