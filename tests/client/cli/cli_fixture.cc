#include "tests/client/cli/cli_fixture.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace nearfield::test {
namespace {

std::string ErrorOf(const Finished& run, int exit_code, const Words& words) {
  SCOPED_TRACE(absl::StrJoin(words.list, " "));
  EXPECT_EQ(run.exit_code, exit_code) << run.err;
  EXPECT_EQ(run.out, "");
  EXPECT_THAT(run.err, ::testing::StartsWith("nearfield: "));
  EXPECT_EQ(run.err.find('\n'), run.err.size() - 1) << run.err;
  return run.err;
}

}  // namespace

Words::Words(const std::string& line) { list = absl::StrSplit(line, ' ', absl::SkipEmpty()); }

Command Cli::CommandFor(const Words& words, const std::string& input) const {
  Command command{
      .argv = words.list, .input = input, .environment = {{"NEARFIELD_SERVER", server_.address()}}};
  command.argv.insert(command.argv.begin(), ProgramPath("nearfield"));
  return command;
}

Finished Cli::Run(const Words& words, const std::string& input) const {
  return RunProgram(CommandFor(words, input));
}

Command Cli::InShell(const std::string& script, const Words& words,
                     const std::string& input) const {
  Command command = CommandFor(words, input);
  command.argv.insert(command.argv.begin(), {"bash", "-o", "pipefail", "-c", script, "bash"});
  return command;
}

std::string Cli::Ok(const Words& words, const std::string& input) const {
  SCOPED_TRACE(absl::StrJoin(words.list, " "));
  const Finished run = Run(words, input);
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_EQ(run.err, "");
  return run.out;
}

std::vector<std::string> Cli::Ids(Words words) const {
  words.list.insert(words.list.begin() + 2, "--format=ids");
  return absl::StrSplit(Ok(words), '\n', absl::SkipEmpty());
}

std::string Cli::Refused(const Words& words, const std::string& input) const {
  return ErrorOf(Run(words, input), 1, words);
}

std::string Cli::Misused(const Words& words) const { return ErrorOf(Run(words), 2, words); }

}  // namespace nearfield::test
