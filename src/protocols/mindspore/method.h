#pragma once

// A model's signature as a method, which takes one sample at a time.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_budget.h"
#include "serving/catalog_view.h"

namespace portico::mindspore {

using Tensors = std::vector<NamedTensor>;

/// What was done to an instance's inputs, and must be undone for its outputs.
struct Fit {
  std::int64_t rows = 0;  ///< 0 if it got no axis of rows, and over 1 if it was padded.
  bool has_fixed_rows = false;
  bool prefers_bytes = false;  ///< Its client sent as bytes what could have been text.
};

/// It keeps its version loaded.
class Method {
 public:
  /// `predict` is the default signature, unless another has that name. `version` is as for `Catalog::find`.
  static auto find(const CatalogView& catalog, std::string_view servable, std::string_view version,
                   std::string_view name) -> Result<Method>;

  auto model() const -> const ModelVersion& { return *model_; }
  auto signature_name() const -> const std::string& { return *signature_name_; }
  auto signature() const -> const Signature& { return *signature_; }

  /// Gives arranged inputs an axis of rows, if the model has one. Copies that fill a fixed batch are charged to
  /// `lease`.
  auto fit_inputs(Tensors& inputs, Lease& lease) const -> Result<Fit>;

  /// Takes that axis off again, and settles which strings are text.
  void fit_outputs(Tensors& outputs, const Fit& fit) const;

 private:
  Method(ModelHandle model, const std::string& signature_name, const Signature& signature);

  auto has_rows(const Tensors& inputs) const -> bool;
  auto spec_of(const NamedTensor& input) const -> const TensorSpec&;

  ModelHandle model_;
  const std::string* signature_name_;
  const Signature* signature_;
};

}  // namespace portico::mindspore
