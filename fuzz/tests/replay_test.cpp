// fuzz/inputs/TARGET/ holds each target's seeds, and each input that ever showed a fault. Those
// whose names start with "bad-" must be refused, and the others read.
#include <fstream>
#include <sstream>

#include "fuzz/targets.hpp"
#include "topologies/tests/support.hpp"

namespace collsim::test {
namespace {

namespace fs = std::filesystem;

std::string bytes_of(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

fs::directory_iterator inputs_of(const fuzz::Target& target) {
  return fs::directory_iterator(fs::path(COLLSIM_SOURCE_DIR "/fuzz/inputs") / target.name);
}

/// Why it was refused; empty if it was read.
std::string refusal(const fuzz::Target& target, const std::string& bytes) {
  try {
    target.read(bytes);
    return "";
  } catch (const InputError& error) {
    EXPECT_STRNE(error.what(), "");
    return error.what();
  }
}

TEST(Fuzz, EveryKeptInputIsReadOrRefusedAsItsNameSays) {
  for (const fuzz::Target& target : fuzz::targets()) {
    int read = 0;
    for (const fs::path& path : inputs_of(target)) {
      SCOPED_TRACE(path);
      const std::string why = refusal(target, bytes_of(path));
      EXPECT_EQ(why.empty(), !path.filename().string().starts_with("bad-")) << why;
      read += why.empty() ? 1 : 0;
    }
    EXPECT_GT(read, 0) << target.name << " has no seed";
  }
}

/// Cut short, or with a part lost, repeated or replaced.
std::string damaged(std::string text, Random& random) {
  static const std::vector<std::string> words{"",    "0",    "-1",   "1e400", "99999999999",
                                              "nan", "\"",   "\n",   ",",     "[",
                                              "{}",  "null", "\xFF", {'\0'}};
  const auto at = static_cast<std::size_t>(random.between(0, static_cast<int>(text.size())));
  const auto length = static_cast<std::size_t>(random.between(1, 12));
  if (random.one_in(8)) return text.substr(0, at);
  if (random.one_in(4)) return text.insert(at, text.substr(at, length));
  return text.replace(at, length, words[random.between(0, static_cast<int>(words.size()) - 1)]);
}

TEST(Fuzz, ADamagedInputIsReadOrRefusedAndNothingElse) {
  for (const fuzz::Target& target : fuzz::targets()) {
    for (const fs::path& path : inputs_of(target)) {
      const std::string bytes = bytes_of(path);
      Random random(bytes.size());
      for (int i = 0; i < 100; ++i) {
        const std::string text = damaged(bytes, random);
        EXPECT_NO_THROW(refusal(target, text)) << path << " as:\n" << text;
      }
    }
  }
}

}  // namespace
}  // namespace collsim::test
