// Runs the real `nearfield` against a real server of the test's own.
//
//   TEST_F(Cli, CountsWhatWasPut) {
//     Ok("world create w");
//     Ok({"put", "w", "1", "3,4", "--data", "two words"});
//     EXPECT_THAT(Ids("query w --circle 0,0,5"), ElementsAre("1"));
//     EXPECT_THAT(Refused("get w bob"), HasSubstr("integer ids"));
//   }
//
// Not thread-safe.

#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/child_process.h"
#include "tests/support/server_process.h"

namespace nearfield::test {

// A command line: a list of words, or one string that is split at its spaces.
struct Words {
  // NOLINTBEGIN(google-explicit-constructor)
  Words(const std::string& line);
  Words(const char* line) : Words(std::string(line)) {}
  // NOLINTEND(google-explicit-constructor)
  Words(std::initializer_list<std::string> words) : list(words) {}

  std::vector<std::string> list;
};

class Cli : public ::testing::Test {
 protected:
  Command CommandFor(const Words& words, const std::string& input = "") const;
  Finished Run(const Words& words, const std::string& input = "") const;

  // The command as "$@" in a shell script, such as `"$@" | head`.
  Command InShell(const std::string& script, const Words& words,
                  const std::string& input = "") const;

  // Expects success with nothing on standard error, and returns standard output.
  std::string Ok(const Words& words, const std::string& input = "") const;

  // The lines that Ok gives with --format ids.
  std::vector<std::string> Ids(Words words) const;

  // Each expects its exit code, no output and one line of error, which it returns.
  std::string Refused(const Words& words, const std::string& input = "") const;
  std::string Misused(const Words& words) const;

  ServerProcess& server() { return server_; }

 private:
  ServerProcess server_;
};

}  // namespace nearfield::test
