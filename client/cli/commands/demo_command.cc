// `demo`, which hands over to the example program beside this one.

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/commands/commands.h"
#include "client/cli/forms.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

class Demo : public Command {
 public:
  explicit Demo(const std::optional<std::string>& server) : server_(server) {}

  void Declare(Syntax& syntax) override {
    const auto declare = [&](const std::string& flag, const std::string& help) {
      syntax.Option(flag, kWholeNumber, flags_[flag], help);
    };
    declare("--bugs", "How many bugs there are");
    declare("--workers", "How many processes share the world");
    declare("--ticks", "How many ticks to run");
    declare("--seed", "Runs with the same seed end on the same checksum");
  }

  absl::Status Run(const Client& /*client*/, Output& /*out*/) override {
    std::error_code error;
    const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", error);
    if (error) return absl::InternalError("cannot tell where this program is: " + error.message());

    std::vector<std::string> words = {self.parent_path() / "nearfield-bugs"};
    for (const auto& [flag, value] : flags_) {
      if (value) words.insert(words.end(), {flag, absl::StrCat(*value)});
    }
    if (server_) words.insert(words.end(), {"--server", *server_});
    std::vector<char*> argv(words.size() + 1);
    for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

    // An ignored signal would stay ignored in the new program.
    std::signal(SIGPIPE, SIG_DFL);
    execv(argv.front(), argv.data());
    const std::string cause = std::generic_category().message(errno);
    return absl::InternalError(absl::StrCat("cannot run ", Printable(words.front()), ": ", cause,
                                            "; install it beside nearfield"));
  }

 private:
  const std::optional<std::string>& server_;
  std::map<std::string, std::optional<uint64_t>> flags_;
};

}  // namespace

void AddDemoCommand(Syntax& program, const std::optional<std::string>& server) {
  program.Add<Demo>("demo", "Run a simulation of bugs, on a server of its own unless given one",
                    server);
}

}  // namespace nearfield::cli
