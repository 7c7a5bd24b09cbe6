#include "engines/openvino/cache/fingerprint.h"

#include <algorithm>
#include <cstdint>
#include <format>
#include <sstream>
#include <unordered_map>
#include <vector>

#include <openvino/core/attribute_visitor.hpp>
#include <openvino/op/constant.hpp>

#include "base/text.h"
#include "engines/openvino/cache/digest.h"

namespace portico::vino {
namespace {

/// An export writes a list of floats with six digits each.
auto survives_export(float value) -> bool { return parse_number<float>(std::format("{:.6g}", value)) == value; }

class Fingerprinter final : public ov::AttributeVisitor {
 public:
  auto of(const ov::Model& model) && -> std::optional<std::string> {
    for (const auto& node : model.get_ordered_ops()) add_node(*node);
    for (const auto& parameter : model.get_parameters()) add("parameter {}", numbers_.at(parameter.get()));
    for (const auto& result : model.get_results()) add("result {}", numbers_.at(result.get()));
    if (model.has_rt_info("runtime_options")) add_hints(model.get_rt_info<ov::AnyMap>("runtime_options"));
    return is_complete_ ? std::optional{digest_.finish()} : std::nullopt;
  }

  using AttributeVisitor::on_adapter;

  void on_adapter(const std::string& name, ov::ValueAccessor<bool>& value) override { add_value(name, value); }
  void on_adapter(const std::string& name, ov::ValueAccessor<std::int64_t>& value) override { add_value(name, value); }
  void on_adapter(const std::string& name, ov::ValueAccessor<double>& value) override { add_value(name, value); }
  void on_adapter(const std::string& name, ov::ValueAccessor<std::string>& value) override { add_value(name, value); }
  void on_adapter(const std::string& name, ov::ValueAccessor<std::vector<std::int32_t>>& list) override {
    add_value(name, list);
  }
  void on_adapter(const std::string& name, ov::ValueAccessor<std::vector<std::int64_t>>& list) override {
    add_value(name, list);
  }
  void on_adapter(const std::string& name, ov::ValueAccessor<std::vector<std::uint64_t>>& list) override {
    add_value(name, list);
  }
  void on_adapter(const std::string& name, ov::ValueAccessor<std::vector<float>>& list) override {
    is_complete_ &= std::ranges::all_of(list.get(), survives_export);
    add_value(name, list);
  }

  /// Gets every kind of attribute that is not named above.
  void on_adapter(const std::string& name, ov::ValueAccessor<void>& value) override {
    if (auto* shape = ov::as_type<ov::AttributeAdapter<ov::PartialShape>>(&value)) {
      add("{}={}", name, shape->get().to_string());
    } else {
      is_complete_ = false;
    }
  }

 private:
  template <class... Args>
  void add(std::format_string<const Args&...> format, const Args&... arguments) {
    digest_.add(std::format(format, arguments...));
  }

  void add_value(const std::string& name, auto& accessor) { add("{}={}", name, accessor.get()); }

  void add_node(ov::Node& node) {
    numbers_.emplace(&node, numbers_.size());
    add("node {} {}", node.get_type_info().name, node.get_type_info().get_version());
    add_hints(node.get_rt_info());
    for (const auto& input : node.inputs()) {
      const auto source = input.get_source_output();
      add("input {} {}", numbers_.at(source.get_node()), source.get_index());
      add_hints(input.get_rt_info());
    }
    for (const auto& output : node.outputs()) {
      add("output {} {}", output.get_element_type().get_type_name(), output.get_partial_shape().to_string());
      add_hints(output.get_rt_info());
      is_complete_ &= output.get_element_type() != ov::element::string;
    }
    if (const auto* constant = ov::as_type<ov::op::v0::Constant>(&node)) {
      digest_.add({static_cast<const char*>(constant->get_data_ptr()), constant->get_byte_size()});
    } else {
      is_complete_ &= node.visit_attributes(*this);
    }
  }

  /// These steer compiling, as by keeping an operator at full precision.
  void add_hints(const ov::AnyMap& hints) {
    for (const auto& [name, hint] : hints) {
      if (name.starts_with("fused_names")) continue;
      if (hint.is<ov::RuntimeAttribute>()) {
        const auto& attribute = hint.as<ov::RuntimeAttribute>();
        if (!attribute.is_deterministic()) continue;
        attribute.visit_attributes(*this);
      }
      std::ostringstream text;
      hint.print(text);
      add("hint {}={}", name, text.view());
    }
  }

  Digest digest_;
  std::unordered_map<const ov::Node*, std::size_t> numbers_;
  bool is_complete_ = true;
};

}  // namespace

auto fingerprint_of(const ov::Model& model) -> std::optional<std::string> { return Fingerprinter{}.of(model); }

}  // namespace portico::vino
