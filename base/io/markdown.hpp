// The code fences and tables of a Markdown page, such as a bug report into which a file was pasted.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace collsim {

struct MarkdownBlock {
  std::size_t first_line = 0;
  std::size_t last_line = 0;
  /// A line for each of those. The cells of a table are divided by tabs, and have no markup.
  std::string text{};
};

/// Takes plain_text. A table in a fence is a block of its own, and is not in the fence's text.
std::vector<MarkdownBlock> markdown_blocks(std::string_view page);
/// The runs of lines that start with ">", without it. An empty row does not end one.
std::vector<MarkdownBlock> block_quotes(std::string_view page);

}  // namespace collsim
