#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <core/session/onnxruntime_cxx_api.h>

#include "engines/onnxruntime/element_types.h"
#include "tensor/tensor.h"

namespace portico::ort {

/// One run's inputs or its outputs, as the arrays that a session takes. Making a value costs a good part of a tiny
/// model's run, so one that views memory is kept, unread, in case the next run has the same memory in that place.
/// Small tensors always do, since they are copied through memory of their slot's own.
class Arguments {
 public:
  /// `name` and the tensor's data must live until `clear`.
  void add_input(const std::string& name, const Tensor& tensor) {
    const MutableBytes viewed = add_view(name, tensor);
    if (viewed.data() != tensor.data.view.data()) std::ranges::copy(tensor.data.view, viewed.begin());
  }

  /// Likewise. The tensor's data is filled once the session has run and `collect` has been called.
  void add_output(const std::string& name, const Tensor& tensor) { add_view(name, tensor); }

  void collect(std::size_t slot, const Tensor& output) const {
    const MutableBytes viewed = slots_[slot].view->data;
    if (viewed.data() != output.data.view.data()) std::ranges::copy(viewed, writable(output).begin());
  }

  /// A null output is one for the session to allocate.
  void add(const std::string& name, Ort::Value value) {
    const std::size_t slot = add_name(name);
    slots_[slot].view.reset();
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
  auto is_view(std::size_t slot) const -> bool { return slots_[slot].view.has_value(); }

  /// Whether the byte lies in memory that the session was only lent.
  auto lends(const std::byte* byte) const -> bool {
    return std::ranges::any_of(std::span{slots_}.first(size()), [byte](const Slot& slot) {
      return slot.view && !std::less{}(byte, slot.view->data.data()) &&
             std::less{}(byte, std::to_address(slot.view->data.end()));
    });
  }

 private:
  static constexpr std::size_t largest_copied = 1UZ << 10;

  struct View {
    MutableBytes data;
    DType type;
    Shape shape;
  };

  struct Slot {
    std::optional<View> view;
    Buffer own = Buffer::allocate(largest_copied);
  };

  /// The session's interface is not const-correct, but it only reads inputs.
  static auto writable(const Tensor& tensor) -> MutableBytes {
    return {const_cast<std::byte*>(tensor.data.view.data()), tensor.data.view.size()};
  }

  /// Returns the memory that the session will see.
  auto add_view(const std::string& name, const Tensor& tensor) -> MutableBytes {
    const std::size_t slot = add_name(name);
    auto& [view, own] = slots_[slot];
    const std::size_t size = tensor.data.view.size();
    const MutableBytes data = size <= largest_copied ? own.view.first(size) : writable(tensor);
    if (view && view->data.data() == data.data() && view->type == tensor.type && view->shape == tensor.shape)
      return data;
    view.reset();
    values_[slot] = Ort::Value::CreateTensor(memory_, data.data(), size, tensor.shape.data(), tensor.shape.size(),
                                             element_type_of(tensor.type));
    view = {data, tensor.type, tensor.shape};
    return data;
  }

  auto add_name(const std::string& name) -> std::size_t {
    if (slots_.size() == size()) slots_.emplace_back();
    if (values_.size() == size()) values_.emplace_back(nullptr);
    names_.push_back(name.c_str());
    return size() - 1;
  }

  Ort::MemoryInfo memory_ = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  std::vector<const char*> names_;
  std::vector<Ort::Value> values_;
  std::vector<Slot> slots_;
};

}  // namespace portico::ort
