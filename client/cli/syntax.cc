#include "client/cli/syntax.h"

#include <algorithm>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

// CLI11 takes "-.5,2" for a flag, splits the id "[a,b]" in two, ends a command at "++" and gives
// "--data=" the next word. A value that starts with this byte, which no real word can hold, is
// safe from all of that.
constexpr char kShield = '\0';

std::vector<std::string> Shielded(const std::vector<std::string>& words) {
  std::vector<std::string> shielded;
  bool only_values = false;
  for (const std::string& word : words) {
    const bool flag = !only_values && (absl::StartsWith(word, "--") || word == "-h");
    if (flag && word == "--") {
      only_values = true;
    } else if (flag) {
      shielded.push_back(word.find('=') == word.size() - 1 ? word + kShield : word);
    } else {
      const bool at_risk = only_values || word.empty() || word.find_first_of("-+[") == 0;
      shielded.push_back(at_risk ? kShield + word : word);
    }
  }
  return shielded;
}

std::string Unshielded(std::string word) {
  std::erase(word, kShield);
  return word;
}

// A callback for CLI11 that hands each of its values to `assign`.
CLI::callback_t Assigning(const std::string& name, const char* expected,
                          const std::function<bool(absl::string_view)>& assign) {
  return [=](const CLI::results_t& values) {
    for (const std::string& shielded : values) {
      const std::string value = Unshielded(shielded);
      if (assign(value)) continue;
      throw CLI::ValidationError(name,
                                 absl::StrCat("expected ", expected, ", got ", Quoted(value)));
    }
    return true;
  };
}

std::string DescribeStray(const std::string& word, bool command_expected) {
  if (absl::StartsWith(word, "--")) return "unknown flag " + Quoted(Unshielded(word));
  return (command_expected ? "unknown command " : "unexpected argument ") +
         Quoted(Unshielded(word));
}

// CLI11's own wording is such as "--ttl: 1 required SECONDS missing".
std::string DescribeMismatch(absl::string_view message) {
  return absl::StrCat(message.substr(0, message.find(':')), absl::EndsWith(message, "missing")
                                                                ? " needs a value"
                                                                : " is given more than once");
}

}  // namespace

Syntax::Syntax(const std::string& program, const std::string& summary, const std::string& version)
    : Syntax(std::make_shared<CLI::App>(summary, program), program) {
  // Commands inherit these. Falling through lets the program's own flags follow a command.
  app_->require_subcommand(0, 1)->fallthrough()->group("Commands");
  app_->set_help_flag("-h,--help", "Print this help");
  app_->set_version_flag("--version", version, "Print the version");
  app_->get_formatter()->column_width(32);
  app_->get_formatter()->label("SUBCOMMAND", "COMMAND");
  app_->get_formatter()->label("Positionals", "Arguments");
  app_->get_formatter()->label("REQUIRED", "");
}

Syntax::Syntax(std::shared_ptr<CLI::App> app, std::string path)
    : app_(std::move(app)), path_(std::move(path)) {}

Syntax& Syntax::AddGroup(const std::string& name, const std::string& summary) {
  CLI::App* child = app_->add_subcommand(name, summary);
  Syntax syntax(app_->get_subcommand_ptr(child), absl::StrCat(path_, " ", name));
  return *children_.emplace_back(std::make_unique<Syntax>(std::move(syntax)));
}

void Syntax::Argument(const std::string& name, std::string& target, const std::string& help) {
  const auto assign = [&target](absl::string_view text) {
    target = std::string{text};
    return true;
  };
  AddArgument(name, {.placeholder = "", .expected = "", .assign = assign}, help);
}

void Syntax::Arguments(const std::string& name, std::vector<std::string>& target,
                       const std::string& help) {
  const CLI::callback_t assign = [&target](const CLI::results_t& values) {
    for (const std::string& value : values) target.push_back(Unshielded(value));
    return true;
  };
  app_->add_option(name, assign, help)->required()->expected(1, -1)->allow_extra_args();
}

void Syntax::Flag(const std::string& name, bool& target, const std::string& help,
                  const std::string& variable) {
  app_->add_flag(name, target, help)->envname(variable);
}

void Syntax::AtMostOneOf(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    for (const std::string& other : names) {
      if (name < other) app_->get_option(name)->excludes(other);
    }
  }
}

void Syntax::AddArgument(const std::string& name, const Binding& binding, const std::string& help) {
  app_->add_option(name, Assigning(name, binding.expected, binding.assign), help)
      ->type_name(binding.placeholder)
      ->required();
}

void Syntax::AddOption(const std::string& name, const Binding& binding, const std::string& help,
                       const std::string& variable) {
  const std::string source = variable.empty() ? name : absl::StrCat(name, " or ", variable);
  app_->add_option(name, Assigning(source, binding.expected, binding.assign), help)
      ->type_name(binding.placeholder)
      ->envname(variable);
}

void Syntax::AddRepeated(const std::string& name, const Binding& binding, const std::string& help) {
  app_->add_option(name, Assigning(name, binding.expected, binding.assign), help)
      ->type_name(binding.placeholder)
      ->take_all();
}

absl::StatusOr<Command*> Syntax::Parse(const std::vector<std::string>& words, Output& out) {
  std::vector<std::string> stack = Shielded(words);
  std::reverse(stack.begin(), stack.end());
  try {
    app_->parse(stack);
  } catch (const CLI::CallForHelp&) {
    const Syntax& chosen = Chosen();
    out.Write(app_->get_formatter()->make_help(chosen.app_.get(), chosen.path_,
                                               CLI::AppFormatMode::Normal));
    return nullptr;
  } catch (const CLI::CallForVersion& version) {
    out.Write(absl::StrCat(version.what(), "\n"));
    return nullptr;
  } catch (const CLI::ArgumentMismatch& error) {
    return UsageError(DescribeMismatch(error.what()));
  } catch (const CLI::ParseError& error) {
    // A misspelled flag is the cause of whatever else then seems to be missing.
    const std::vector<std::string> strays = app_->remaining(/*recurse=*/true);
    if (strays.empty()) return UsageError(error.what());
    return UsageError(DescribeStray(strays.front(), Chosen().command_ == nullptr));
  }
  Command* command = Chosen().command_.get();
  if (command == nullptr) return UsageError("a command is required");
  if (absl::Status usage = command->CheckUsage(); !usage.ok()) return UsageError(usage.message());
  return command;
}

const Syntax& Syntax::Chosen() const {
  for (const auto& child : children_) {
    if (child->app_->parsed()) return child->Chosen();
  }
  return *this;
}

absl::Status Syntax::UsageError(absl::string_view fault) const {
  return absl::InvalidArgumentError(absl::StrCat(fault, "; see `", Chosen().path_, " --help`"));
}

}  // namespace nearfield::cli
