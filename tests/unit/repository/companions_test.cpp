#include <filesystem>
#include <format>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "repository/in_folder.h"
#include "repository/labels.h"
#include "repository/read_source.h"
#include "repository/settings_file.h"
#include "repository/source.h"
#include "support/results.h"

namespace portico::testing {
namespace {

using namespace std::literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

using Cases = std::vector<std::pair<std::string, std::string>>;

/// Has a model in the folder "m".
struct Companions : InFolder {
  Companions() { touch({"m/model.onnx"}); }

  static auto read(std::string_view source = "m") -> Result<ModelSpec> { return read_source(source).at(0).spec; }

  static auto with(std::string_view file, std::string_view contents) -> Result<ModelSpec> {
    write(std::filesystem::path{"m"} / file, contents);
    return read();
  }

  static auto yaml(std::string_view text) -> Result<ModelSpec> { return with("portico.yaml", text); }

  static auto processor(std::string_view text) -> Result<ImageSettings> {
    return must(with("preprocessor_config.json", text)).found_image.value();
  }

  static auto timm(std::string_view keys) -> Result<ImageSettings> {
    const auto text = std::format(
        R"({{"pretrained_cfg": {{"input_size": [3, 224, 192], "mean": [0.1, 0.2, 0.3], "std": [1, 2, 3], {}}}}})",
        keys);
    return must(with("config.json", text)).found_image.value();
  }

  static auto labels_of(const Result<ModelSpec>& spec) -> std::vector<std::string> {
    return must(spec).found_labels.value_or(Labels{}).names;
  }
};

TEST_F(Companions, EverySettingIsRead) {
  write("m/names/a.txt", "cat\ndog\n");
  const ModelSpec spec = must(yaml(R"(
engine: openvino
device: GPU.1
precision: bf16
batching: {max_batch_size: 32, max_delay: 0ms}
inputs:
  pixels:0:
    image: {fit: crop, size: [20, 30], short_side: 40, crop_fraction: 0.5, pad: 7, filter: bicubic, antialias: false,
            exact_decode: true, layout: nhwc, color: bgr, divide_by: 255, mean: [1, -2, 3e-1], std: 4}
  named: {image: yolo}
  altered: {image: {color: gray, preset: unit}}
outputs:
  a: {labels: names/a.txt, softmax: true}
  b: &shared {labels: [no, 007, "", 'a: b']}
  c: *shared
)"));
  EXPECT_EQ(spec.engine, "openvino");
  EXPECT_EQ(spec.device, "GPU.1");
  EXPECT_EQ(spec.precision, Precision::bf16);
  EXPECT_EQ(spec.batching.mode, BatchingSpec::Mode::declared);
  EXPECT_EQ(spec.batching.max_rows, 32);
  const ImageSettings pixels{.fit = ImageFit::crop,
                             .size = ImageSize{20, 30},
                             .short_side = 40,
                             .crop_fraction = 0.5,
                             .pad = 7,
                             .filter = ImageFilter::bicubic,
                             .antialias = false,
                             .exact_decode = true,
                             .layout = ImageLayout::nhwc,
                             .color = ImageColor::bgr,
                             .divide_by = 255,
                             .mean = {1, -2, 0.3},
                             .std = {4}};
  EXPECT_EQ(spec.inputs.at("pixels:0").image, pixels);
  EXPECT_EQ(spec.inputs.at("named").image, must(image_preset("yolo")));
  EXPECT_EQ(spec.inputs.at("altered").image, (ImageSettings{.color = ImageColor::gray, .divide_by = 255}));
  EXPECT_THAT(spec.outputs.at("a").labels.value().names, ElementsAre("cat", "dog"));
  EXPECT_TRUE(spec.outputs.at("a").softmax);
  EXPECT_THAT(spec.outputs.at("c").labels.value().names, ElementsAre("no", "007", "", "a: b"));
  EXPECT_FALSE(spec.outputs.at("c").softmax);
}

TEST_F(Companions, SettingsShareOutTheCoresOrLeaveThemToTheServer) {
  ModelSpec spec = must(yaml("threads: 2\nreplicas: 3"));
  EXPECT_EQ(spec.threads, 2);
  EXPECT_EQ(spec.replicas, 3);
  must(apply_settings_text("threads: auto", spec));
  EXPECT_EQ(spec.threads, std::nullopt);
  EXPECT_EQ(spec.replicas, 3);
}

TEST_F(Companions, SettingsMayBeEmptyOrSavedOnWindows) {
  for (const auto* text : {"", "\n", "# Nothing.\n", "---\n", "inputs:\n"}) {
    EXPECT_EQ(must(yaml(text)).batching.mode, BatchingSpec::Mode::automatic) << text;
  }
  for (const auto* text : {"batching: off", "\uFEFF---\r\nbatching:\toff \r\n\t\r\n...\r\n", "batching:\u00A0false"}) {
    EXPECT_EQ(must(yaml(text)).batching.mode, BatchingSpec::Mode::off) << text;
  }
}

TEST_F(Companions, AMistakeInSettingsIsNamedWithItsLine) {
  const Cases cases{
      {"\nengnie: x", "line 2, key 'engnie': unknown key; the nearest is 'engine'"},
      {"inputs:\n  x:\n    image: {colour: bgr}",
       "line 3, key 'inputs.x.image.colour': unknown key; the nearest is 'color'"},
      {"precision: fp16", "line 1, key 'precision': expected one of 'fp32', 'bf16', but found 'fp16'"},
      {"device:\n\nengine: x", "line 1, key 'device': expected a device's name, but found no value"},
      {"threads: 0", "line 1, key 'threads': expected auto, or a whole number from 1 to 4096, but found '0'"},
      {"engine:openvino", "line 1: expected a map of 'key: value' entries, with a space after each colon"},
      {"engine: a\ndevice: b\n'engine': a", "line 3: the key 'engine' is also on line 1"},
      {"engine: a\n---\ndevice: b", "line 2: a second document"},
      {"inputs:\n\tx: {}", "line 2: the line is indented with a tab"},
      {"engine: \"a\n", "line 1: illegal EOF in scalar"},
      {"```yaml\nengine: a", "line 1: this is a Markdown fence"},
      {"engine: !env A", "line 1: the tag '!env' has no meaning"},
      {"engine: a\n# caf\xe9", "line 2: the text is not UTF-8"},
      {"inputs: &a {x: *a}", "line 1: an alias cannot be inside its own anchor"},
      {"inputs: " + std::string(1000, '['), "line 1: values nest more than 32 deep"},
      {"batching: on", "line 1, key 'batching': expected off, or a map"},
      {"batching: {}", "line 1, key 'batching': 'max_batch_size' is missing"},
      {"batching: {max_batch_size: 0}", "line 1, key 'batching.max_batch_size': expected a whole number from 1 to"},
      {"batching: {max_batch_size: 2, max_delay: 5}",
       "line 1, key 'batching.max_delay': expected a time with its unit"},
      {"inputs: {x: {image: resnet}}", "line 1, key 'inputs.x.image': expected a preset ('raw', 'unit',"},
      {"inputs: {x: {image: {mean: [0,5]}}}", "line 1, key 'inputs.x.image.mean': expected one number or three"},
      {"inputs: {x: {image: {mean: nan}}}", "line 1, key 'inputs.x.image.mean': expected a number"},
      {"inputs: {x: {image: {std: [1, 0, 1]}}}", "line 1, key 'inputs.x.image.std': expected a number above 0"},
      {"inputs: {x: {image: {size: 224}}}", "line 1, key 'inputs.x.image.size': expected [height, width]"},
      {"inputs: {x: {image: {crop_fraction: 1}}}", "line 1, key 'inputs.x.image.crop_fraction': this applies only"},
      {"outputs: {y: {softmax: 1}}", "line 1, key 'outputs.y.softmax': expected true or false, but found '1'"},
      {"outputs: {y: {labels: [a, null]}}", "line 1, key 'outputs.y.labels': expected a label, in quotes"},
      {"outputs: {y: {labels: gone.txt}}", "line 1, key 'outputs.y.labels': expected a file in the model's folder"},
      {"outputs: {y: {labels: ../a.txt}}", "line 1, key 'outputs.y.labels': expected a path within"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(message_of(yaml(text)), StartsWith("'m/portico.yaml', " + message));
  }
}

TEST_F(Companions, SettingsAreBounded) {
  EXPECT_EQ(message_of(yaml(std::string((1 << 20) + 1, '#'))), "'m/portico.yaml' is over the limit of 1 MiB");
  std::string text = "k0: &a0 [x, x]\n";
  for (int i = 1; i < 30; ++i) text += std::format("k{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(message_of(yaml(text)), HasSubstr("aliases expand past 16 MiB"));
}

TEST_F(Companions, MisnamedSettingsFailOnlyTheirModel) {
  touch({"a/model.onnx", "a/portico.yml"});
  const auto models = read_source(".");
  EXPECT_THAT(message_of(models.at(0).spec), HasSubstr("portico.yml' would not be read; rename it to portico.yaml"));
  EXPECT_EQ(message_of(models.at(1).spec), "no error");
}

TEST_F(Companions, FilesApplyOnlyToTheFoldersModel) {
  touch({"m/other.onnx", "downloads/a.onnx", "downloads/b.onnx", "twins/a.onnx", "twins/a.tflite"});
  for (const auto* path : {"m/labels.txt", "downloads/labels.txt", "twins/labels.txt"}) write(path, "cat");
  for (const auto* source : {"m", "m/model.onnx", "twins/a.onnx"}) {
    EXPECT_THAT(labels_of(read(source)), ElementsAre("cat")) << source;
  }
  for (const auto* source : {"m/other.onnx", "downloads/a.onnx"}) EXPECT_THAT(labels_of(read(source)), ElementsAre());
}

TEST_F(Companions, AVersionsFilesComeBeforeTheModels) {
  touch({"v/1/model.onnx", "v/2/model.onnx"});
  write("v/portico.yaml", "outputs: {y: {labels: labels.txt}}");
  write("v/labels.txt", "old");
  write("v/2/labels.txt", "new");
  EXPECT_THAT(must(read("v")).outputs.at("y").labels.value().names, ElementsAre("new"));
  EXPECT_THAT(must(read("v/1/model.onnx")).outputs.at("y").labels.value().names, ElementsAre("old"));
}

TEST_F(Companions, AHubRepositoryIsOneModel) {
  touch({"hub/onnx/model.onnx", "hub/onnx/model_int8.onnx", "hub/openvino/openvino_model.xml",
         "hub/openvino/openvino_model.bin", "hub/openvino/int8.xml", "hub/openvino/int8.bin"});
  write("hub/config.json", R"({"id2label": {"0": "cat"}})");
  EXPECT_EQ(must(read("hub")).name, "hub");
  EXPECT_EQ(must(read("hub")).file.path, "hub/onnx/model.onnx");
  for (const auto* source : {"hub", "hub/onnx/", "hub/onnx/model_int8.onnx", "hub/openvino"}) {
    EXPECT_THAT(labels_of(read(source)), ElementsAre("cat")) << source;
  }
  write("hub/config.json", R"({"model_config_list": []})");
  EXPECT_EQ(read_source("hub").size(), 2);
}

TEST_F(Companions, LabelFilesAreReadAsPeopleSaveThem) {
  for (const auto* text :
       {"a b\n\né\n", "\uFEFFa b\r\n\r\né", " a b \t\n \né\n\n \n", "a b\r\ré\r", "a b\r\r\n\r\r\né"}) {
    write("labels.txt", text);
    EXPECT_THAT(must(read_labels("labels.txt")).names, ElementsAre("a b", "", "é")) << text;
  }
  const Cases refused{{"a\ncaf\xe9", "line 2: the text is not UTF-8; save the file with the UTF-8 encoding"},
                      {"a\0\n\0"s, "line 1: the text is not UTF-8"},
                      {" \n", "holds no labels"},
                      {std::string(max_labels, '\n') + "a", "over the limit of 1000000 labels"}};
  for (const auto& [text, message] : refused) {
    write("labels.txt", text);
    EXPECT_THAT(message_of(read_labels("labels.txt")), HasSubstr(message));
  }
}

TEST_F(Companions, LabelsComeFromTheConfigurationUnlessThereIsAFile) {
  const auto from = [](std::string_view text) { return labels_of(with("config.json", text)); };
  EXPECT_THAT(from(R"({"id2label": {"3": "d", "0": "a", "1": "LABEL_1"}, "x": NaN})"), ElementsAre("a", "", "", "d"));
  EXPECT_THAT(from(R"({"label_names": ["a", 7]})"), ElementsAre("a", "7"));
  for (const auto* text : {R"({"id2label": {"0": "LABEL_0"}})", R"({"id2label": {"4000000000": "a"}})",
                           R"({"id2label": {"-1": "a"}})", "{"}) {
    EXPECT_THAT(from(text), ElementsAre()) << text;
  }
  write("m/labels.txt", "file");
  EXPECT_THAT(from(R"({"label_names": ["a"]})"), ElementsAre("file"));
}

TEST_F(Companions, AProcessorsClassFillsInWhatItsFileOmits) {
  const std::vector half{0.5, 0.5, 0.5};
  const ImageSettings stretched{.size = ImageSize{384, 384}, .divide_by = 255, .mean = half, .std = half};
  EXPECT_EQ(must(processor(R"({"feature_extractor_type": "ConvNextFeatureExtractor", "size": 384})")), stretched);

  ImageSettings cropped = stretched;
  cropped.fit = ImageFit::crop;
  cropped.size = {224, 224};
  cropped.crop_fraction = 0.875;
  cropped.crop_rounds_down = true;
  EXPECT_EQ(must(processor(R"({"image_processor_type": "ConvNextImageProcessorFast", "size": 224, "crop_pct": null})")),
            cropped);

  EXPECT_EQ(
      must(processor(R"({"image_processor_type": "MobileViTImageProcessor", "size": 288, "do_normalize": true})")),
      (ImageSettings{.fit = ImageFit::crop,
                     .size = ImageSize{256, 256},
                     .short_side = 288,
                     .crop_rounds_down = true,
                     .color = ImageColor::bgr,
                     .divide_by = 255}));

  write("m/config.json", R"({"model_type": "vit"})");
  EXPECT_EQ(must(processor(R"({"size": 384, "do_center_crop": true, "crop_size": 8})")), stretched);
}

TEST_F(Companions, AnUnknownProcessorThatSpellsOutEveryStepIsFollowed) {
  EXPECT_EQ(must(processor(R"({"image_processor_type": "New", "do_resize": true, "size": {"height": 2, "width": 3},
      "resample": 0.0, "do_rescale": true, "rescale_factor": 0.5, "do_normalize": false, "do_pad": false})")),
            (ImageSettings{.size = ImageSize{2, 3}, .filter = ImageFilter::nearest, .divide_by = 2}));
}

TEST_F(Companions, WhatCannotBeMatchedIsToldToRequestsWithPictures) {
  const Cases cases{
      {R"({"image_processor_type": "Bit", "size": {"shortest_edge": 800, "longest_edge": 1333}})", "'longest_edge'"},
      {R"({"image_processor_type": "Bit", "do_center_crop": false})", "without a crop"},
      {R"({"image_processor_type": "Bit", "size": 100})", "crop is larger"},
      {R"({"image_processor_type": "DeiT"})", "stretches the picture and then crops"},
      {R"({"image_processor_type": "ViT", "resample": 1})", "Lanczos"},
      {R"({"image_processor_type": "ViT", "image_std": [1, "2", 3]})", "'image_std' is"},
      {R"({"image_processor_type": "New", "do_resize": true})", "'New', and the file leaves out 'do_rescale'"},
      {R"({"image_processor_type": "New", "do_pad": true})", "nor its key 'do_pad'"},
      {"{\n\"size\": }", "line 2: not valid JSON"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(message_of(processor(text)), AllOf(StartsWith("'m/preprocessor_config.json'"), HasSubstr(message),
                                                   HasSubstr("'image' in portico.yaml")));
  }
  EXPECT_FALSE(must(with("preprocessor_config.json", R"({"sampling_rate": 16000, "do_normalize": true})")).found_image);
}

TEST_F(Companions, TimmsConfigurationIsFollowed) {
  EXPECT_EQ(must(timm(R"("interpolation": "bicubic", "crop_pct": 0.95)")),
            (ImageSettings{.fit = ImageFit::crop,
                           .size = ImageSize{224, 192},
                           .crop_fraction = 0.95,
                           .filter = ImageFilter::bicubic,
                           .divide_by = 255,
                           .mean = {0.1, 0.2, 0.3},
                           .std = {1, 2, 3}}));
  EXPECT_EQ(must(timm(R"("interpolation": "bilinear", "crop_pct": 1, "crop_mode": "squash")")).fit, ImageFit::stretch);
  EXPECT_THAT(message_of(timm(R"("crop_pct": 0.9, "crop_mode": "squash")")), HasSubstr("and then crops"));
  EXPECT_THAT(message_of(timm(R"("crop_pct": 1, "crop_mode": "border")")), HasSubstr("expected center or squash"));
  EXPECT_THAT(message_of(timm(R"("crop_pct": 1, "interpolation": "lanczos")")), HasSubstr("'lanczos'"));
}

}  // namespace
}  // namespace portico::testing
