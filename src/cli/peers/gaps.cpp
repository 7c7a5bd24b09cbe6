#include "cli/peers/gaps.h"

#include <format>

#include <absl/strings/str_join.h>

#include "cli/shared_flags.h"

namespace portico::cli {

void Gaps::add_to(CLI::App& app, const std::optional<std::string>& switch_value) {
  for (const Gap& gap : gaps_) {
    const auto help = std::format("{}: {}", gap.kind == Gap::Kind::idle ? "No effect" : "Refused", gap.reason);
    for (const std::string& name : gap.switches) {
      CLI::Option* flag = switch_value ? app.add_option("--" + name, switches_[name], help)->type_name(*switch_value)
                                       : app.add_flag("--" + name, switches_[name], help);
      flag->group(peer_flags)->take_last();
    }
    for (const std::string& name : gap.others) {
      app.add_option("--" + name, unread_, help)->type_name("VALUE")->group(peer_flags)->take_last();
    }
  }
}

auto Gaps::report(const CLI::App& app) const -> Result<std::vector<std::string>> {
  std::vector<std::string> notes;
  for (const Gap& gap : gaps_) {
    std::vector<std::string> given;
    for (const std::string& name : gap.switches) {
      if (switches_.at(name)) given.push_back("--" + name);
    }
    for (const std::string& name : gap.others) {
      if (app.count("--" + name) > 0) given.push_back("--" + name);
    }
    if (given.empty()) continue;
    if (gap.kind == Gap::Kind::refused) return invalid("{}: {}", given.front(), gap.reason);
    notes.push_back(no_effect_note(absl::StrJoin(given, ", "), gap.reason));
  }
  return notes;
}

auto no_effect_note(std::string_view flags, std::string_view reason) -> std::string {
  return std::format("{} {} no effect here: {}", flags, flags.contains(',') ? "have" : "has", reason);
}

}  // namespace portico::cli
