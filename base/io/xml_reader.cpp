#include "base/io/xml_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace collsim {
namespace {

/// Returns a close upper bound on the number of elements and attributes.
std::size_t count_xml_values(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '=' || (text[at] == '<' && !text.substr(at).starts_with("</"))) ++count;
  }
  return count;
}

class XmlLimitChecker : public pugi::xml_tree_walker {
 public:
  bool for_each(pugi::xml_node& node) override {
    // pugixml would leave references to the entity unexpanded, which is not what the file means.
    if (node.type() == pugi::node_doctype &&
        std::string_view(node.value()).find("<!ENTITY") != std::string_view::npos)
      throw InputError(
          "declares an XML entity, which collsim never expands; write its text in place");
    if (node.type() == pugi::node_element) limits::nesting.check(depth() + 1);
    for (const pugi::xml_attribute attribute : node.attributes())
      limits::text_bytes.check(std::string_view(attribute.value()).size());
    return true;
  }
};

}  // namespace

XmlReader::XmlReader(std::string_view text, std::string_view root_name) : text_(text) {
  limits::values.check(count_xml_values(text));
  const pugi::xml_parse_result result = document_.load_buffer(
      text.data(), text.size(), pugi::parse_default | pugi::parse_doctype, pugi::encoding_utf8);
  if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
  if (!result) {
    throw InputError("line {}: not valid XML ({}); is the file complete?", line_at(result.offset),
                     lower(result.description()));
  }
  XmlLimitChecker checker;
  document_.traverse(checker);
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
