// Replays fuzz/inputs/TARGET/, which holds the target's seeds and each input that has shown a bug.
// Files whose names start with "bad-" must be rejected, and the others must be accepted.
#include <filesystem>
#include <fstream>
#include <sstream>

#include "fuzz/targets.hpp"
#include "topologies/tests/support.hpp"

namespace collsim::test {
namespace {

namespace fs = std::filesystem;

std::string read_input(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

fs::directory_iterator inputs_of(const fuzz::Target& target) {
  return fs::directory_iterator(fs::path(COLLSIM_SOURCE_DIR "/fuzz/inputs") / target.name);
}

/// Returns the message of the target's InputError, or "" if the target accepts `bytes`.
std::string rejection_message(const fuzz::Target& target, const std::string& bytes) {
  try {
    target.read(bytes);
    return "";
  } catch (const InputError& error) {
    EXPECT_STRNE(error.what(), "");
    return error.what();
  }
}

TEST(Fuzz, EveryStoredInputIsAcceptedOrRejectedAsItsNameSays) {
  for (const fuzz::Target& target : fuzz::targets()) {
    int accepted = 0;
    for (const fs::path& path : inputs_of(target)) {
      SCOPED_TRACE(path);
      const std::string message = rejection_message(target, read_input(path));
      EXPECT_EQ(message.empty(), !path.filename().string().starts_with("bad-")) << message;
      accepted += message.empty() ? 1 : 0;
    }
    EXPECT_GT(accepted, 0) << target.name << " has no seed";
  }
}

/// Returns `text` truncated, or with a random part deleted, repeated or replaced.
std::string mutate(std::string text, Random& random) {
  static const std::vector<std::string> words{"",    "0",    "-1",   "1e400", "99999999999",
                                              "nan", "\"",   "\n",   ",",     "[",
                                              "{}",  "null", "\xFF", {'\0'}};
  const auto at = static_cast<std::size_t>(random.between(0, static_cast<int>(text.size())));
  const auto length = static_cast<std::size_t>(random.between(1, 12));
  if (random.one_in(8)) return text.substr(0, at);
  if (random.one_in(4)) return text.insert(at, text.substr(at, length));
  return text.replace(at, length, words[random.between(0, static_cast<int>(words.size()) - 1)]);
}

TEST(Fuzz, AMutatedInputThrowsNothingButInputError) {
  for (const fuzz::Target& target : fuzz::targets()) {
    for (const fs::path& path : inputs_of(target)) {
      const std::string bytes = read_input(path);
      Random random(bytes.size());
      for (int i = 0; i < 100; ++i) {
        const std::string text = mutate(bytes, random);
        EXPECT_NO_THROW(rejection_message(target, text)) << path << " as:\n" << text;
      }
    }
  }
}

}  // namespace
}  // namespace collsim::test
