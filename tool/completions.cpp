#include <fmt/format.h>

#include "help.hpp"
#include "option_table.hpp"

namespace vastsort {
namespace {

bool takes_file(const OptionSpec& spec) {
  return spec.value == "FILE" || spec.value == "INDEX";
}

bool takes_directory(const OptionSpec& spec) {
  return spec.value == "DIR";
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) result += '\\';
    result += letter;
  }
  return result;
}

// Bash splits "--to=text" into three words. With no reply it completes file names.
constexpr std::string_view bash_script = R"sh(# bash completion for vastsort
_vastsort() {{
  local word=$2 option=$3 attached='' choices
  if [[ ${{COMP_WORDS[COMP_CWORD]}} == = ]]; then
    word='' attached='='
  elif [[ $option == = ]]; then
    option=${{COMP_WORDS[COMP_CWORD - 2]}} attached='='
  fi
  case $option$attached in
{}    *)
      [[ $word == -* ]] || return 0
      choices='{}' ;;
  esac
  compopt +o default
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}}
complete -o default -F _vastsort vastsort
)sh";

}  // namespace

std::string bash_completions() {
  std::string cases;
  std::string names;
  for (const OptionSpec& spec : option_table()) {
    names += fmt::format("{}--{}", names.empty() ? "" : " ", spec.name);
    if (spec.value.empty()) continue;
    std::string pattern = fmt::format("--{}=", spec.name);
    if (spec.needs_value()) pattern += fmt::format(" | --{}", spec.name);
    if (spec.letter != 0 && spec.needs_value()) pattern += fmt::format(" | -{}", spec.letter);
    const std::string action = takes_file(spec)        ? "return 0"
                               : takes_directory(spec) ? "compopt +o default -o dirnames; return 0"
                                                       : fmt::format("choices='{}'", spec.choices);
    cases += fmt::format("    {}) {} ;;\n", pattern, action);
  }
  return fmt::format(bash_script, cases, names);
}

std::string zsh_completions() {
  std::string text = "#compdef vastsort\n\n_arguments -s -S \\\n";
  for (const OptionSpec& spec : option_table()) {
    const std::string help = fmt::format("[{}]", escaped(spec.help, "\"$`[]"));
    std::string rest = help;
    if (!spec.value.empty()) {
      const std::string action = takes_file(spec)        ? "_files"
                                 : takes_directory(spec) ? "_files -/"
                                 : spec.choices.empty()  ? " "
                                                         : fmt::format("({})", spec.choices);
      rest += fmt::format("{}{}:{}", spec.value_is_optional ? "::" : ":", escaped(spec.value, ":"), action);
    }
    const std::string_view repeat = spec.repeat == Repeat::adds ? "*" : "";
    if (spec.letter != 0) {
      text += fmt::format("  \"{}-{}{}\" \\\n", repeat, spec.letter, spec.needs_value() ? "+" + rest : help);
    }
    const std::string_view joint = spec.needs_value() ? "=" : spec.value_is_optional ? "=-" : "";
    text += fmt::format("  \"{}--{}{}{}\" \\\n", repeat, spec.name, joint, rest);
  }
  return text + "  '*:file:_files'\n";
}

std::string fish_completions() {
  std::string text = "# fish completion for vastsort\n";
  for (const OptionSpec& spec : option_table()) {
    text += fmt::format("complete -c vastsort -l {}", spec.name);
    if (spec.letter != 0) text += fmt::format(" -s {}", spec.letter);
    if (spec.needs_value()) text += " -r";
    if (!spec.value.empty() && !takes_file(spec)) text += " -f";
    if (takes_directory(spec)) text += " -a '(__fish_complete_directories)'";
    if (!spec.choices.empty()) text += fmt::format(" -a '{}'", spec.choices);
    text += fmt::format(" -d '{}'\n", escaped(spec.help, "'"));
  }
  return text;
}

}  // namespace vastsort
