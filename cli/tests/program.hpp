// The fixture for tests that run the built programs.
#pragma once

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "topologies/tests/support.hpp"

namespace collsim::test {

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// Runs the built program in a temporary folder.
class CommandLine : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "collsim-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string read(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(folder / name).rdbuf()).str();
  }
  void write(const std::string& name, const std::string& text) const {
    std::ofstream(folder / name) << text;
  }

  /// Runs a shell command, with the program on its PATH.
  Outcome shell(const std::string& command) const {
    const int status = std::system(fmt::format("cd '{}' && PATH='{}':$PATH && ({}) >.out 2>.err",
                                               folder.string(), COLLSIM_BINARY_DIR, command)
                                       .c_str());
    return {WEXITSTATUS(status), read(".out"), read(".err")};
  }
  Outcome run(const std::string& arguments) const { return shell("collsim " + arguments); }

  /// Runs collsim with --json -, and returns its report.
  nlohmann::json report(const std::string& arguments) const {
    const Outcome outcome = run(arguments + " --json -");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }

  std::filesystem::path folder;
};

}  // namespace collsim::test
