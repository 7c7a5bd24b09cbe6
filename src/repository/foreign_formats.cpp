#include "repository/foreign_formats.h"

#include <algorithm>
#include <array>
#include <format>
#include <initializer_list>
#include <string_view>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "base/text.h"

namespace portico {
namespace {

namespace fs = std::filesystem;

/// One word of a shell command, which no program can take for a flag.
auto shell_word(const fs::path& path) -> std::string {
  const std::string text = path.empty() || path.native().starts_with('-') ? "." / path : path;
  if (!std::ranges::all_of(text, absl::ascii_isprint)) return std::format("$'{}'", absl::CEscape(text));
  return std::format("'{}'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}));
}

auto is_any(const FileSample& file, std::initializer_list<std::string_view> extensions) -> bool {
  return std::ranges::contains(extensions, file.extension);
}

auto has_sibling(const FileSample& file, const fs::path& name) -> bool {
  std::error_code ignored;
  return fs::exists(file.path.parent_path() / name, ignored);
}

auto is_xgboost(const FileSample& file) -> bool {
  return is_any(file, {".ubj", ".bst", ".xgb"}) ||
         (file.head.starts_with('{') && file.head.substr(0, 32).contains("learner"));
}

auto is_lightgbm(const FileSample& file) -> bool {
  return file.head.starts_with("tree") && file.head.contains("max_feature_idx=");
}

auto is_torch(const FileSample& file) -> bool {
  return is_any(file, {".pt", ".pth", ".safetensors"}) || file.path.filename() == "pytorch_model.bin" ||
         (file.extension == ".ckpt" && file.head.starts_with("PK"));
}

auto is_transformer(const FileSample& file) -> bool { return is_torch(file) && has_sibling(file, "config.json"); }

auto is_checkpoint(const FileSample& file) -> bool {
  return is_any(file, {".ckpt", ".index", ".meta"}) || file.extension.starts_with(".data-0") ||
         file.path.filename() == "checkpoint" || file.path.stem().extension() == ".weights";
}

struct ForeignFormat {
  bool (*matches)(const FileSample&);
  std::string_view kind;
  std::string_view advice;
  std::string_view command;  ///< With placeholders such as {file}, each replaced by one shell word.
};

// The first match wins.
constexpr std::array foreign_formats{
    ForeignFormat{is_xgboost, "an XGBoost model", "Export it to ONNX",
                  "pip install xgboost onnxmltools packaging && python -c 'import sys, xgboost, onnxmltools as t; "
                  "from onnxmltools.convert.common.data_types import FloatTensorType as F; "
                  "m = xgboost.Booster(model_file=sys.argv[1]); m.feature_names = None; "
                  R"(t.utils.save_model(t.convert_xgboost(m, initial_types=[("X", F([None, m.num_features()]))]), )"
                  "sys.argv[2])' {file} {onnx}"},
    ForeignFormat{is_lightgbm, "a LightGBM model", "Export it to ONNX",
                  "pip install lightgbm onnxmltools packaging && python -c 'import sys, lightgbm, onnxmltools as t; "
                  "from onnxmltools.convert.common.data_types import FloatTensorType as F; "
                  "m = lightgbm.Booster(model_file=sys.argv[1]); "
                  R"(t.utils.save_model(t.convert_lightgbm(m, initial_types=[("X", F([None, m.num_feature()]))]), )"
                  "sys.argv[2])' {file} {onnx}"},
    ForeignFormat{[](const FileSample& file) { return is_any(file, {".joblib", ".pkl", ".pickle", ".sav"}); },
                  "a pickled Python object", "If it is a scikit-learn model, export it to ONNX",
                  "pip install skl2onnx && python -c 'import sys, joblib, numpy, onnx, skl2onnx; "
                  "m = joblib.load(sys.argv[1]); "
                  "onnx.save(skl2onnx.to_onnx(m, numpy.zeros((1, m.n_features_in_), numpy.float32)), sys.argv[2])' "
                  "{file} {onnx}"},
    ForeignFormat{is_transformer, "a Hugging Face checkpoint", "Export it to ONNX, with its own task after --task",
                  "pip install optimum-onnx && optimum-cli export onnx --model {folder} --task feature-extraction "
                  "{export}"},
    ForeignFormat{is_torch, "a PyTorch checkpoint", "Load it into its model in Python, then export that to ONNX",
                  R"(torch.onnx.export(model.eval(), (example_input,), "model.onnx", dynamic_shapes=({0: "batch"},)))"},
    ForeignFormat{is_checkpoint, "a training checkpoint",
                  "Restore it into its model in Python, then export that. With TensorFlow",
                  R"(tf.saved_model.save(model, "saved_model"))"},
    ForeignFormat{[](const FileSample& file) { return is_any(file, {".keras", ".h5", ".hdf5"}); }, "a Keras model",
                  "Export it as a SavedModel",
                  "pip install tensorflow && python -c 'import sys, keras; "
                  "keras.models.load_model(sys.argv[1], compile=False).export(sys.argv[2])' {file} {export}"},
    ForeignFormat{[](const FileSample& file) { return file.extension == ".plan"; }, "a TensorRT plan",
                  "Put the ONNX file that it was built from beside it, and serve that", "portico serve {onnx}"},
};

}  // namespace

auto check_fetched(const FileSample& file) -> Result<void> {
  if (!file.head.starts_with("version https://git-lfs.")) return {};
  return invalid("{} is a Git LFS pointer, not the file itself. Fetch it: git -C {} lfs pull",
                 quote(file.path.native()), shell_word(file.path.parent_path()));
}

auto explain_foreign_format(const FileSample& file) -> std::optional<Error> {
  const auto* format = std::ranges::find_if(foreign_formats, [&](const auto& row) { return row.matches(file); });
  if (format == foreign_formats.end()) return std::nullopt;

  const fs::path folder = file.path.parent_path();
  const auto renamed = [&](std::string_view ending) { return file.path.stem() += ending; };
  const auto command = absl::StrReplaceAll(format->command, {{"{file}", shell_word(file.path)},
                                                             {"{folder}", shell_word(folder)},
                                                             {"{onnx}", shell_word(folder / renamed(".onnx"))},
                                                             {"{export}", shell_word(folder / renamed("_export"))}});
  return fail(Errc::unsupported, "{} is {}, which Portico cannot run. {}: {}", quote(file.path.native()), format->kind,
              format->advice, command)
      .error();
}

}  // namespace portico
