// Reads users' XML files through pugixml, within the input limits.
#pragma once

#include <optional>
#include <pugixml.hpp>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace collsim {

/// A parsed XML file whose errors give the line number. Entities are never expanded.
class XmlReader {
 public:
  /// `text` must outlive the reader. Its root element must be `root_name`.
  XmlReader(std::string_view text, std::string_view root_name);

  pugi::xml_node root() const { return root_; }
  /// Describes where an element is, as in "line 12: <gpu>".
  std::string place(pugi::xml_node element) const;

  /// Returns a required attribute, trimmed.
  std::string text(pugi::xml_node element, const char* attribute) const;
  /// Returns an integer attribute. If `fallback` is given, the attribute may be absent or empty.
  int integer(pugi::xml_node element, const char* attribute, int least, int most,
              std::optional<int> fallback = std::nullopt) const;

 private:
  std::size_t line_at(std::ptrdiff_t offset) const;

  std::string_view text_;
  pugi::xml_document document_;
  pugi::xml_node root_;
};

}  // namespace collsim
