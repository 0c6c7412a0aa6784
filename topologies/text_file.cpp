#include "topologies/text_file.hpp"

#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "topologies/error.hpp"

namespace collsim {
namespace {

std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::u16string units;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto high = static_cast<unsigned char>(bytes[big_endian ? i : i + 1]);
    const auto low = static_cast<unsigned char>(bytes[big_endian ? i + 1 : i]);
    units.push_back(static_cast<char16_t>(high << 8 | low));
  }
  try {
    return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
  } catch (const std::runtime_error&) {
    throw InputError("is not valid UTF-16; save it as UTF-8");
  }
}

}  // namespace

std::string read_text_file(const std::string& path) {
  constexpr std::size_t most_bytes = std::size_t{256} << 20;
  const auto unreadable = [] {
    return InputError("cannot be read: {}", std::generic_category().message(errno));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file) throw unreadable();
  std::string text;
  std::array<char, 65536> block{};
  while (std::feof(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) throw unreadable();
    if (text.size() > most_bytes) throw InputError("is larger than the limit of 256MiB");
  }
  if (text.starts_with("\xEF\xBB\xBF")) return text.substr(3);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return from_utf16(std::string_view(text).substr(2), text.starts_with("\xFE"));
  }
  return text;
}

}  // namespace collsim
