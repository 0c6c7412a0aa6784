#include "topologies/xml_reader.hpp"

#include <algorithm>

#include "topologies/text.hpp"
#include "topologies/units.hpp"

namespace collsim {

XmlReader::XmlReader(std::string_view text, std::string_view root_name) : text_(text) {
  const pugi::xml_parse_result result =
      document_.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!result) {
    throw InputError("line {}: not valid XML ({}); is the file complete?", line_at(result.offset),
                     lower(result.description()));
  }
  root_ = document_.document_element();
  if (root_.name() != root_name) {
    throw InputError("{}: expected <{}> as the root element", place(root_), root_name);
  }
  if (const pugi::xml_node second = root_.next_sibling(root_.name())) {
    throw InputError("{}: a second root element; keep one in each file", place(second));
  }
}

std::size_t XmlReader::line_at(std::ptrdiff_t offset) const {
  const std::string_view before = text_.substr(0, std::max<std::ptrdiff_t>(offset, 0));
  return 1 + static_cast<std::size_t>(std::ranges::count(before, '\n'));
}

std::string XmlReader::place(pugi::xml_node element) const {
  return fmt::format("line {}: <{}>", line_at(element.offset_debug()), element.name());
}

std::string XmlReader::text(pugi::xml_node element, const char* attribute) const {
  const pugi::xml_attribute found = element.attribute(attribute);
  if (!found) throw InputError("{}: \"{}\" is missing; add it", place(element), attribute);
  return std::string(trim(found.value()));
}

int XmlReader::integer(pugi::xml_node element, const char* attribute, int least, int most,
                       std::optional<int> fallback) const {
  if (fallback && trim(element.attribute(attribute).value()).empty()) return *fallback;
  const std::string digits = text(element, attribute);
  try {
    return parse_integer(digits, least, most);
  } catch (const InputError& error) {
    throw InputError("{}: {}: {}", place(element), attribute, error.what());
  }
}

}  // namespace collsim
