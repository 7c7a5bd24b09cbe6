#include "engines/openvino/chosen_signature.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <utility>

#include "backend/mapped_file.h"
#include "base/text.h"

namespace portico::vino {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view graph_file = "saved_model.pb";

class TemporaryFolder {
 public:
  explicit TemporaryFolder(fs::path path) : path_{std::move(path)} {}
  TemporaryFolder(const TemporaryFolder&) = delete;
  auto operator=(const TemporaryFolder&) -> TemporaryFolder& = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  auto path() const -> const fs::path& { return path_; }

 private:
  fs::path path_;
};

/// A new folder that holds one file. A read-only container can still write in /dev/shm.
auto write_copy(const fs::path& name, std::string_view contents) -> Result<std::shared_ptr<TemporaryFolder>> {
  std::error_code ignored;
  for (const fs::path& parent : {fs::temp_directory_path(ignored), fs::path{"/dev/shm"}}) {
    std::string pattern = parent / "portico-XXXXXX";
    if (parent.empty() || mkdtemp(pattern.data()) == nullptr) continue;
    auto folder = std::make_shared<TemporaryFolder>(pattern);
    if (std::ofstream{folder->path() / name, std::ios::binary} << contents << std::flush) return folder;
  }
  return invalid("there is no room for a temporary copy of {}; set TMPDIR to a folder with {} free",
                 quote(name.native()), describe_size(contents.size()));
}

auto choose_in_tflite(const fs::path& path, const std::string& name) -> Result<ChosenSignature> {
  PORTICO_ASSIGN(const SharedBytes file, map_file(path));
  ChosenSignature chosen{.path = path};
  PORTICO_ASSIGN(chosen.aliases, read_tflite_signature(file.view, name));
  for (const std::string& key : chosen.aliases.other_keys) chosen.others.try_emplace(key);
  if (!chosen.aliases.key.empty() && chosen.aliases.key != default_signature_key)
    chosen.others[chosen.aliases.key] = "";
  if (chosen.aliases.subgraph == 0) return chosen;

  PORTICO_ASSIGN(const auto folder, write_copy("model.tflite", with_subgraph_first(file.view, chosen.aliases)));
  chosen.path = folder->path() / "model.tflite";
  chosen.copy = folder;
  return chosen;
}

auto choose_in_saved_model(const fs::path& path, const std::string& name) -> Result<ChosenSignature> {
  PORTICO_ASSIGN(const SharedBytes file, map_file(path / graph_file));
  if (name.empty()) return ChosenSignature{.path = path, .others = list_other_signatures(file.view)};

  PORTICO_ASSIGN(NarrowedModel narrowed, with_only_signature(file.view, name));
  PORTICO_ASSIGN(const auto folder, write_copy(graph_file, narrowed.file));
  for (const fs::path& entry : fs::directory_iterator{fs::absolute(path)}) {
    if (entry.filename() != graph_file) fs::create_symlink(entry, folder->path() / entry.filename());
  }
  return ChosenSignature{.path = folder->path(), .copy = folder, .outputs = std::move(narrowed.outputs)};
}

}  // namespace

auto ChosenSignature::check_outputs(std::span<const std::string> served) const -> Result<void> {
  const auto is_promised = [this](const std::string& name) { return std::ranges::contains(outputs, name); };
  if (outputs.empty() || std::ranges::all_of(served, is_promised)) return {};
  return fail(Errc::unsupported, "OpenVINO gives the outputs {}, where the signature has {}", quote_all(served),
              quote_all(outputs));
}

auto choose_signature(const ModelFile& file, const std::string& name) -> Result<ChosenSignature> {
  if (file.format == Format::tflite) return choose_in_tflite(file.path, name);
  if (file.format == Format::saved_model) return choose_in_saved_model(file.path, name);
  if (!name.empty()) return invalid("a model in {} has no signature {}", name_of(file.format), quote(name));
  return ChosenSignature{.path = file.path};
}

}  // namespace portico::vino
