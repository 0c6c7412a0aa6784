// Assertions and a random generator that the tests of every folder share.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace collsim::test {

/// Returns the path of a file in the corpus of real public files, which not every checkout has.
inline std::string corpus_file(const std::string& name) {
  return COLLSIM_SOURCE_DIR "/../shared/corpus/" + name;
}

#define SKIP_WITHOUT_CORPUS()                                               \
  if (!std::filesystem::exists(collsim::test::corpus_file(""))) {           \
    GTEST_SKIP() << "the corpus of real files is not beside this checkout"; \
  }

inline testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "\"" << part << "\" is not in: " << text;
}

/// Succeeds if `action` throws an `Error` whose message contains `part`.
template <class Error = InputError, class Action>
testing::AssertionResult fails_with(const Action& action, const std::string& part) {
  try {
    action();
  } catch (const Error& error) {
    return contains(error.what(), part);
  }
  return testing::AssertionFailure() << "no error, but expected: " << part;
}

/// A seeded generator that gives the same numbers with every standard library.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}
  int between(int least, int most) {
    return least + static_cast<int>(engine_() % (most - least + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class Item>
  void shuffle(std::vector<Item>& items) {
    for (int i = 1; i < std::ssize(items); ++i) std::swap(items[i], items[between(0, i)]);
  }

 private:
  std::mt19937 engine_;
};

}  // namespace collsim::test
