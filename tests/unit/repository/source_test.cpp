#include "repository/source.h"

#include <filesystem>
#include <format>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "repository/in_folder.h"
#include "repository/read_source.h"
#include "support/results.h"

namespace portico::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr std::string_view paddle_program = R"({"base_code":{"magic":"pir","version":4},"program":{}})";
constexpr std::string_view torchscript = "PK net/data.pkl net/constants.pkl net/version";
constexpr std::string_view python_model = "class TritonPythonModel: pass";

class Sources : public InFolder {
 protected:
  /// "NAME vVERSION FORMAT PATH" or "NAME: ERROR" for each model.
  static auto read(std::string_view source) -> std::vector<std::string> {
    std::vector<std::string> lines;
    for (const auto& [name, spec] : read_source(source)) {
      lines.push_back(spec ? std::format("{} v{} {} {}", spec->name, spec->version, name_of(spec->file.format),
                                         spec->file.path.native())
                           : std::format("{}: {}", name, spec.error().message));
    }
    return lines;
  }

  static auto only(std::string_view source) -> std::string {
    const auto lines = read(source);
    EXPECT_EQ(lines.size(), 1);
    return lines.at(0);
  }
};

TEST_F(Sources, AFileIsNamedAfterItsStem) {
  touch({"a.onnx", "b.xml", "b.bin", "c.pdmodel", "c.pdiparams", "d.pb", "e.v2.TFLite"});
  EXPECT_EQ(only("a.onnx"), "a v1 ONNX a.onnx");
  EXPECT_EQ(only("b.xml"), "b v1 OpenVINO IR b.xml");
  EXPECT_EQ(only("c.pdmodel"), "c v1 Paddle c.pdmodel");
  EXPECT_EQ(only("d.pb"), "d v1 TensorFlow frozen graph d.pb");
  EXPECT_EQ(only("e.v2.TFLite"), "e.v2 v1 TFLite e.v2.TFLite");
}

TEST_F(Sources, AFrameworksOwnFileIsAModel) {
  touch({"a.mindir", "b.pt2", "c.torchscript", "d.py", "pp/inference.pdiparams"});
  write("pp/inference.json", paddle_program);
  write("pp/config.json", "{}");
  write("e.pt", std::format("PK{}{}", std::string(200'000, ' '), torchscript));
  write("script/3/model.py", python_model);
  EXPECT_EQ(only("a.mindir"), "a v1 MindIR a.mindir");
  EXPECT_EQ(only("b.pt2"), "b v1 PyTorch export b.pt2");
  EXPECT_EQ(only("c.torchscript"), "c v1 TorchScript c.torchscript");
  EXPECT_EQ(only("d.py"), "d v1 Python model d.py");
  EXPECT_EQ(only("e.pt"), "e v1 TorchScript e.pt");
  EXPECT_EQ(only("pp"), "pp v1 Paddle 3 pp/inference.json");
  EXPECT_EQ(only("pp/inference.json"), "inference v1 Paddle 3 pp/inference.json");
  EXPECT_EQ(only("script"), "script v3 Python model script/3/model.py");
  EXPECT_THAT(only("pp/inference.pdiparams"), EndsWith("serve 'pp/inference.json'"));
  fs::remove("pp/inference.pdiparams");
  EXPECT_THAT(only("pp"), EndsWith("to 'pp/inference.pdiparams'"));
}

TEST_F(Sources, FilesThatOnlyShareAnExtensionWithAModelAreNot) {
  write("saved/model.pt", "PK net/data.pkl net/version");
  write("training/model.py", "class Net: pass");
  write("training/model.json", "{}");
  EXPECT_THAT(only("saved"), HasSubstr("is a PyTorch checkpoint"));
  EXPECT_THAT(only("training"), HasSubstr("holds no model"));
}

TEST_F(Sources, AFileThatNeedsAWorkerGivesWayToOneThatDoesNot) {
  write("m/model.pt", torchscript);
  EXPECT_EQ(only("m"), "m v1 TorchScript m/model.pt");
  write("m/model.py", python_model);
  EXPECT_EQ(only("m"), "m v1 Python model m/model.py");
  touch({"m/first/net.onnx", "m/second/1/net.mindir"});
  EXPECT_THAT(read("m"), ElementsAre("first v1 ONNX m/first/net.onnx", "second v1 MindIR m/second/1/net.mindir"));
  write("m/config.json", "{}");
  touch({"m/onnx/export.onnx"});
  EXPECT_EQ(only("m"), "m v1 ONNX m/onnx/export.onnx");
  touch({"m/net.onnx"});
  EXPECT_EQ(only("m"), "m v1 ONNX m/net.onnx");
}

TEST_F(Sources, AnEqualsSignGivesANameUnlessThePathExists) {
  touch({"a.onnx", "lr=0.1/m.onnx"});
  EXPECT_EQ(only("best=a.onnx"), "best v1 ONNX a.onnx");
  EXPECT_EQ(only("lr=0.1/m.onnx"), "m v1 ONNX lr=0.1/m.onnx");
  EXPECT_EQ(only("best=lr=0.1"), "best v1 ONNX lr=0.1/m.onnx");
  EXPECT_THAT(only("./lr=0.2"), HasSubstr("cannot read './lr=0.2'"));
  EXPECT_THAT(only("=a.onnx"), HasSubstr("'' cannot name a model"));
  EXPECT_THAT(only("a\nb=a.onnx"), HasSubstr("'a\\nb' cannot name a model"));
  EXPECT_THAT(only("best="), HasSubstr("cannot read ''"));
}

TEST_F(Sources, AFolderGivesItsRealName) {
  touch({"m.onnx", "sub/m.onnx"});
  fs::create_directory_symlink("sub", "current");
  for (const auto* path : {".", "./", "sub/..", "../home//"}) EXPECT_THAT(only(path), StartsWith("home v1 ")) << path;
  for (const auto* path : {"sub", "sub/", "sub/./"}) EXPECT_THAT(only(path), StartsWith("sub v1 ")) << path;
  EXPECT_THAT(only("current/"), StartsWith("current v1 "));
}

TEST_F(Sources, TheHighestNumberIsTheVersionServed) {
  touch({"m/model.onnx", "m/9/a.onnx", "m/10/b.onnx", "m/-11/c.onnx", "m/12b/d.onnx"});
  EXPECT_EQ(only("m"), "m v10 ONNX m/10/b.onnx");
  fs::create_directory("m/11");
  EXPECT_THAT(only("m"), StartsWith("m: 'm/11' holds no model"));
}

TEST_F(Sources, ASavedModelIsItsFolder) {
  touch({"m/saved_model.pb", "m/fingerprint.pb", "m/variables/variables.index", "n/3/saved_model.pb"});
  EXPECT_EQ(only("m"), "m v1 TensorFlow SavedModel m");
  EXPECT_EQ(only("m/saved_model.pb"), "m v1 TensorFlow SavedModel m");
  EXPECT_EQ(only("n"), "n v3 TensorFlow SavedModel n/3");
}

TEST_F(Sources, SeveralFilesAreAmbiguousUnlessOneIsCalledModel) {
  touch({"m/a.onnx", "m/._a.onnx", "m/pom.xml", "m/a.joblib"});
  EXPECT_EQ(only("m"), "m v1 ONNX m/a.onnx");
  touch({"m/b.tflite"});
  EXPECT_THAT(only("m"), HasSubstr("several model files ('a.onnx', 'b.tflite')"));
  touch({"m/model.onnx"});
  EXPECT_EQ(only("m"), "m v1 ONNX m/model.onnx");
  touch({"m/model.pb"});
  EXPECT_THAT(only("m"), HasSubstr("('model.onnx', 'model.pb')"));
}

TEST_F(Sources, OneBadModelDoesNotHideTheOthersInAFolder) {
  touch({"all/README.md", "all/b/2/m.onnx", "all/a/m.tflite", "all/c/m.pkl", "all/docs/index.html", "all/.git/m.pb"});
  EXPECT_THAT(read("all"), ElementsAre("a v1 TFLite all/a/m.tflite", "b v2 ONNX all/b/2/m.onnx",
                                       StartsWith("c: 'all/c/m.pkl' is a pickled")));
  EXPECT_THAT(only("one=all"), HasSubstr("several models ('a', 'b', 'c')"));
}

TEST_F(Sources, SaysWhatIsWrongWithAPath) {
  touch({"notes.txt", "b.bin", "b.xml", "c.pdmodel"});
  write("a.xml", "<?xml version='1.0'?><net>");
  write("empty.onnx", "");
  fs::create_directory("bare");
  fs::create_symlink("loop", "loop");
  ASSERT_EQ(mkfifo("pipe.onnx", 0600), 0);

  EXPECT_EQ(read_source("gone.onnx").at(0).spec.error().code, Errc::not_found);
  EXPECT_THAT(only("notes.txt"), HasSubstr("expected a .onnx"));
  EXPECT_THAT(only("empty.onnx"), HasSubstr("is empty"));
  EXPECT_THAT(only("bare"), HasSubstr("holds no model"));
  EXPECT_THAT(only("loop"), HasSubstr("symbolic links"));
  EXPECT_THAT(only("pipe.onnx"), HasSubstr("not a regular file"));
  EXPECT_THAT(only("a.xml"), EndsWith("to 'a.bin'"));
  EXPECT_THAT(only("c.pdmodel"), EndsWith("to 'c.pdiparams'"));
  EXPECT_THAT(only("b.bin"), EndsWith("serve 'b.xml'"));
  EXPECT_THAT(only(std::string(5000, 'x')), HasSubstr("too long"));
}

TEST_F(Sources, SaysHowToFetchWhatGitLeftBehind) {
  constexpr std::string_view pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n";
  write("a/model.onnx", pointer);
  write("b/model.bin", pointer);
  touch({"b/model.xml"});
  EXPECT_THAT(only("a"), EndsWith("git -C 'a' lfs pull"));
  EXPECT_THAT(only("b"), AllOf(HasSubstr("model.bin"), EndsWith("git -C 'b' lfs pull")));
}

TEST_F(Sources, SaysHowToExportOtherKindsOfModel) {
  touch({"m.joblib", "m.ubj", "m.pt", "m.keras", "m.weights.h5", "tf/ckpt-1.index", "hub/model.safetensors",
         "hub/config.json"});
  write("boost.json", R"({"learner":{"attributes":{}}})");
  write("light.txt", "tree\nversion=v4\nmax_feature_idx=3\n");

  EXPECT_THAT(only("m.joblib"), AllOf(HasSubstr("skl2onnx"), EndsWith("'m.joblib' 'm.onnx'")));
  EXPECT_THAT(only("m.ubj"), HasSubstr("convert_xgboost"));
  EXPECT_THAT(only("boost.json"), HasSubstr("convert_xgboost"));
  EXPECT_THAT(only("light.txt"), HasSubstr("convert_lightgbm"));
  EXPECT_THAT(only("m.pt"), HasSubstr("torch.onnx.export"));
  EXPECT_THAT(only("m.keras"), EndsWith("'m.keras' 'm_export'"));
  EXPECT_THAT(only("m.weights.h5"), HasSubstr("tf.saved_model.save"));
  EXPECT_THAT(only("tf"), HasSubstr("tf.saved_model.save"));
  EXPECT_THAT(only("hub"), HasSubstr("optimum-cli export onnx --model 'hub'"));
}

TEST_F(Sources, APathStaysOneWordInACommand) {
  touch({"it's $(a) {onnx}.pkl", "-x.pkl", "a\nb.pkl"});
  EXPECT_THAT(only("it's $(a) {onnx}.pkl"), EndsWith(R"( 'it'\''s $(a) {onnx}.pkl' 'it'\''s $(a) {onnx}.onnx')"));
  EXPECT_THAT(only("-x.pkl"), EndsWith(" './-x.pkl' './-x.onnx'"));
  EXPECT_THAT(only("m=a\nb.pkl"), EndsWith(R"( $'a\nb.pkl' $'a\nb.onnx')"));
}

}  // namespace
}  // namespace portico::testing
