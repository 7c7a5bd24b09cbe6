#include "repository/step_keys.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/text.h"
#include "repository/detect_keys.h"
#include "repository/image_keys.h"
#include "repository/labels.h"
#include "repository/yaml_keys.h"

namespace portico {
namespace {

using yaml::Key;
using yaml::store;
using yaml::Value;

/// A step whose options may name a file of labels.
template <class Step>
struct Labelled {
  Step step;
  const LabelReader& reader;

  auto read_labels(const Value& value) -> Result<void> {
    PORTICO_ASSIGN(Labels labels, reader(value));
    step.labels = std::move(labels.names);
    return {};
  }
};

auto side(const Value& value) -> Result<std::int64_t> { return value.integer(1, 1'000'000); }

auto numeric_type(const Value& value) -> Result<DType> {
  if (const auto type = dtype_named(value.text()); type && type != DType::bytes && type != DType::boolean) return *type;
  return value.expected("a numeric data type, such as FP32 or UINT8");
}

auto expansion(const Value& value) -> Result<double> {
  if (auto number = value.number(); number && *number >= 0 && *number <= 100) return number;
  return value.expected("a number from 0 to 100");
}

/// Read as the key of that name in a model's `image`.
auto read_image_key(const Value& value, ResizeStep& step) -> Result<void> {
  return std::ranges::find(image_setting_keys(), value.key(), &Key<ImageSettings>::name)->read(value, step.image);
}

constexpr auto resize_keys = std::to_array<Key<ResizeStep>>({
    {"height", [](auto& value, auto& step) { return store(step.size.height, side(value)); }},
    {"width", [](auto& value, auto& step) { return store(step.size.width, side(value)); }},
    {"max_side", [](auto& value, auto& step) { return store(step.max_side, side(value)); }},
    {"multiple_of", [](auto& value, auto& step) { return store(step.multiple_of, side(value)); }},
    {"type", [](auto& value, auto& step) { return store(step.type, numeric_type(value)); }},
});

constexpr auto region_keys = std::to_array<Key<RegionSettings>>({
    {"threshold", [](auto& value, auto& regions) { return store(regions.threshold, read_share(value)); }},
    {"min_score", [](auto& value, auto& regions) { return store(regions.min_score, read_share(value)); }},
    {"expand", [](auto& value, auto& regions) { return store(regions.expand, expansion(value)); }},
    {"max_regions", [](auto& value, auto& regions) { return store(regions.max_regions, value.integer(1, 10'000)); }},
});

constexpr auto top_k_keys = std::to_array<Key<Labelled<TopKStep>>>({
    {"k", [](auto& value, auto& top) { return store(top.step.k, value.integer(1, max_labels)); }},
    {"softmax", [](auto& value, auto& top) { return store(top.step.softmax, value.boolean()); }},
    {"labels", [](auto& value, auto& top) { return top.read_labels(value); }},
});

auto is_last(const Value& value) -> Result<bool> {
  return yaml::choose<bool>(value, {{"first", false}, {"last", true}});
}

/// A file's lines are trimmed, which leaves nothing of the one that holds a space.
auto read_characters(const Value& value, Labelled<CtcDecodeStep>& ctc) -> Result<void> {
  PORTICO_TRY(ctc.read_labels(value));
  if (value.is(yaml::Node::Kind::scalar)) std::ranges::replace(ctc.step.labels, std::string{}, std::string{" "});
  return {};
}

auto add_space(const Value& value, CtcDecodeStep& step) -> Result<void> {
  PORTICO_ASSIGN(const bool is_wanted, value.boolean());
  if (is_wanted && !step.labels.empty()) step.labels.emplace_back(" ");
  return {};
}

constexpr auto ctc_keys = std::to_array<Key<Labelled<CtcDecodeStep>>>({
    {"labels", read_characters},
    {"add_space", [](auto& value, auto& ctc) { return add_space(value, ctc.step); }},
    {"blank", [](auto& value, auto& ctc) { return store(ctc.step.blank_is_last, is_last(value)); }},
});

constexpr auto compare_keys = std::to_array<Key<CompareStep>>({
    {"at_least", [](auto& value, auto& step) { return store(step.at_least, value.number()); }},
    {"below", [](auto& value, auto& step) { return store(step.below, value.number()); }},
});

template <class Step>
auto read_nothing(const Value& options, const LabelReader&) -> Result<StepSettings> {
  PORTICO_ASSIGN(const auto entries, options.entries());
  if (!entries.empty()) return entries.front().problem("this step has no options");
  return Step{};
}

auto read_resize(const Value& options, const LabelReader&) -> Result<StepSettings> {
  std::vector<Key<ResizeStep>> keys{std::from_range, resize_keys};
  for (const auto& key : image_setting_keys()) keys.push_back({key.name, read_image_key});
  ResizeStep step;
  PORTICO_TRY(yaml::read_map(options, keys, step));
  if (step.image.size && step.size != ResizeStep{}.size) {
    return options.problem("'size' sets both sides; remove it, or 'height' and 'width'");
  }
  step.size = step.image.size.value_or(step.size);
  return step;
}

auto read_nms(const Value& options, const LabelReader&) -> Result<StepSettings> {
  PORTICO_ASSIGN(const DetectSettings limits, read_suppression_settings(options));
  return NmsStep{limits};
}

auto read_find_regions(const Value& options, const LabelReader&) -> Result<StepSettings> {
  FindRegionsStep step;
  PORTICO_TRY(yaml::read_map(options, region_keys, step.regions));
  return step;
}

auto read_top_k(const Value& options, const LabelReader& reader) -> Result<StepSettings> {
  Labelled<TopKStep> top{{}, reader};
  PORTICO_TRY(yaml::read_map(options, top_k_keys, top));
  return std::move(top.step);
}

auto read_ctc_decode(const Value& options, const LabelReader& reader) -> Result<StepSettings> {
  Labelled<CtcDecodeStep> ctc{{}, reader};
  PORTICO_TRY(yaml::read_map(options, ctc_keys, ctc));
  if (ctc.step.labels.empty()) return options.problem("the option 'labels' is missing; name every class but the blank");
  return std::move(ctc.step);
}

auto read_compare(const Value& options, const LabelReader&) -> Result<StepSettings> {
  CompareStep step;
  PORTICO_TRY(yaml::read_map(options, compare_keys, step));
  if (!step.at_least && !step.below) return options.problem("give the option 'at_least', 'below' or both");
  if (step.at_least && step.below && *step.at_least >= *step.below) {
    return options.problem("no value would pass; 'at_least' must be less than 'below'");
  }
  return step;
}

struct StepRow {
  std::string_view name;
  Result<StepSettings> (*read)(const Value& options, const LabelReader& reader);
};

constexpr auto step_rows = std::to_array<StepRow>({
    {CompareStep::name, read_compare},
    {CropStep::name, read_nothing<CropStep>},
    {CtcDecodeStep::name, read_ctc_decode},
    {DecodeImageStep::name, read_nothing<DecodeImageStep>},
    {FindRegionsStep::name, read_find_regions},
    {NmsStep::name, read_nms},
    {ResizeStep::name, read_resize},
    {RestoreBoxesStep::name, read_nothing<RestoreBoxesStep>},
    {TopKStep::name, read_top_k},
});
static_assert(step_rows.size() == std::variant_size_v<StepSettings>);

}  // namespace

auto built_in_step_names() -> std::vector<std::string_view> {
  return step_rows | std::views::transform(&StepRow::name) | std::ranges::to<std::vector>();
}

auto read_step_settings(const Value& name, const Value& options, const LabelReader& read_labels)
    -> Result<StepSettings> {
  const auto* row = std::ranges::find(step_rows, name.text(), &StepRow::name);
  if (row == step_rows.end()) return name.expected("one of " + quote_all(built_in_step_names()));
  return row->read(options, read_labels);
}

}  // namespace portico
