// Declares commands with their arguments and flags, and reads a command line against them.
//
//   class Show : public Command {
//     void Declare(Syntax& syntax) override { syntax.Argument("NAME", name_, "The world"); }
//     absl::Status Run(const Client& client, Output& out) override;
//     std::string name_;
//   };
//
//   Syntax program("nearfield", "Finds what is near.", "nearfield 1.0");
//   program.AddGroup("world", "Manage worlds").Add<Show>("show", "Describe a world");
//   absl::StatusOr<Command*> command = program.Parse({"world", "show", "arena"}, out);
//
// Not thread-safe.

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/text/output.h"
#include "nearfield/client.h"

// CLI11 is slow to compile, so only syntax.cc includes it.
namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace nearfield::cli {

class Syntax;

class Command {
 public:
  virtual ~Command() = default;

  // Binds the command's arguments and flags to its members.
  virtual void Declare(Syntax& syntax) = 0;

  // Refuses flags that do not go together. It runs before any request, and a failure exits with 2.
  virtual absl::Status CheckUsage() const { return absl::OkStatus(); }

  // A failure exits with 1.
  virtual absl::Status Run(const Client& client, Output& out) = 0;
};

// How a value is written on the command line.
template <typename T>
struct Form {
  const char* placeholder;  // In the help.
  const char* expected;     // In an error, after "expected".
  std::optional<T> (*parse)(absl::string_view text);
};

// The program, a group of commands, or one command. Targets must outlive it.
class Syntax {
 public:
  Syntax(const std::string& program, const std::string& summary, const std::string& version);

  Syntax& AddGroup(const std::string& name, const std::string& summary);

  template <typename SomeCommand, typename... Parts>
  void Add(const std::string& name, const std::string& summary, const Parts&... parts) {
    Syntax& child = AddGroup(name, summary);
    child.command_ = std::make_unique<SomeCommand>(parts...);
    child.command_->Declare(child);
  }

  // Arguments are required, and are read in the order declared.
  void Argument(const std::string& name, std::string& target, const std::string& help);
  void Arguments(const std::string& name, std::vector<std::string>& target,
                 const std::string& help);
  template <typename T>
  void Argument(const std::string& name, const Form<T>& form, T& target, const std::string& help) {
    AddArgument(name, Bind(form, target), help);
  }

  // A flag with a value. If it is not given, the environment's `variable` stands in for it.
  template <typename T, typename Target>
  void Option(const std::string& name, const Form<T>& form, Target& target, const std::string& help,
              const std::string& variable = "") {
    AddOption(name, Bind(form, target), help, variable);
  }

  // A flag with a value, which may be given any number of times.
  template <typename T>
  void Repeated(const std::string& name, const Form<T>& form, std::vector<T>& target,
                const std::string& help) {
    const auto add = [parse = form.parse, &target](absl::string_view text) {
      std::optional<T> value = parse(text);
      if (!value) return false;
      target.push_back(*std::move(value));
      return true;
    };
    AddRepeated(name, {form.placeholder, form.expected, add}, help);
  }

  void Flag(const std::string& name, bool& target, const std::string& help,
            const std::string& variable = "");

  // Makes it wrong usage to give more than one of these flags, which have been declared.
  void AtMostOneOf(const std::vector<std::string>& names);

  // Fills in the targets and returns the chosen command, or null after printing the help or the
  // version. An error is wrong usage.
  absl::StatusOr<Command*> Parse(const std::vector<std::string>& words, Output& out);

 private:
  struct Binding {
    const char* placeholder;
    const char* expected;
    std::function<bool(absl::string_view)> assign;
  };

  template <typename T, typename Target>
  static Binding Bind(const Form<T>& form, Target& target) {
    return {form.placeholder, form.expected, [parse = form.parse, &target](absl::string_view text) {
              std::optional<T> value = parse(text);
              if (!value) return false;
              target = *std::move(value);
              return true;
            }};
  }

  Syntax(std::shared_ptr<CLI::App> app, std::string path);

  void AddArgument(const std::string& name, const Binding& binding, const std::string& help);
  void AddOption(const std::string& name, const Binding& binding, const std::string& help,
                 const std::string& variable);
  void AddRepeated(const std::string& name, const Binding& binding, const std::string& help);
  const Syntax& Chosen() const;
  absl::Status UsageError(absl::string_view fault) const;

  std::shared_ptr<CLI::App> app_;
  std::string path_;  // Such as "nearfield world show".
  std::unique_ptr<Command> command_;
  std::vector<std::unique_ptr<Syntax>> children_;
};

}  // namespace nearfield::cli
