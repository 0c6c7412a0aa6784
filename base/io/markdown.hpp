// Extracts the code fences and tables of a Markdown page, such as a bug report with a pasted file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace collsim {

struct MarkdownBlock {
  std::size_t first_line = 0;
  std::size_t last_line = 0;
  /// One line for each line of the page in that range. Table cells are separated by tabs, and have
  /// no markup.
  std::string text{};
};

/// Returns the page's fences and tables. `page` must come from plain_text. A table inside a fence
/// is a separate block, and is left out of the fence's text.
std::vector<MarkdownBlock> markdown_blocks(std::string_view page);
/// Returns each run of lines that start with ">", without the ">". An empty row does not end a run.
std::vector<MarkdownBlock> block_quotes(std::string_view page);

}  // namespace collsim
