#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <core/session/onnxruntime_cxx_api.h>

#include "engines/onnxruntime/element_types.h"
#include "tensor/tensor.h"

namespace portico::ort {

/// One run's inputs or its outputs, as the arrays that a session takes. Making a value costs a good part of a tiny
/// model's run, so one that views a tensor is kept, unread, in case the next run has the same memory in that place.
class Arguments {
 public:
  /// `name` and the tensor's data must live until `clear`.
  void add_view(const std::string& name, const Tensor& tensor) {
    const std::size_t slot = add_name(name);
    const Bytes data = tensor.data.view;
    std::optional<Viewed>& viewed = viewed_[slot];
    if (viewed && viewed->data == data.data() && viewed->type == tensor.type && viewed->shape == tensor.shape) return;
    viewed.reset();
    // The interface is not const-correct, but inputs are only read.
    values_[slot] = Ort::Value::CreateTensor(memory_, const_cast<std::byte*>(data.data()), data.size(),
                                             tensor.shape.data(), tensor.shape.size(), element_type_of(tensor.type));
    viewed = {data.data(), tensor.type, tensor.shape};
  }

  /// A null output is one for the session to allocate.
  void add(const std::string& name, Ort::Value value) {
    const std::size_t slot = add_name(name);
    viewed_[slot].reset();
    values_[slot] = std::move(value);
  }

  void clear() {
    for (std::size_t slot = 0; slot < size(); ++slot) {
      if (!is_view(slot)) values_[slot] = Ort::Value{nullptr};
    }
    names_.clear();
  }

  auto size() const -> std::size_t { return names_.size(); }
  auto names() const -> const char* const* { return names_.data(); }
  auto values() -> Ort::Value* { return values_.data(); }
  auto is_view(std::size_t slot) const -> bool { return viewed_[slot].has_value(); }

 private:
  struct Viewed {
    const std::byte* data;
    DType type;
    Shape shape;
  };

  auto add_name(const std::string& name) -> std::size_t {
    if (viewed_.size() == size()) viewed_.emplace_back();
    if (values_.size() == size()) values_.emplace_back(nullptr);
    names_.push_back(name.c_str());
    return size() - 1;
  }

  Ort::MemoryInfo memory_ = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  std::vector<const char*> names_;
  std::vector<Ort::Value> values_;
  std::vector<std::optional<Viewed>> viewed_;
};

}  // namespace portico::ort
