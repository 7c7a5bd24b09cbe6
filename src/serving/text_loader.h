#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/tokenizer.h"
#include "serving/adapter.h"
#include "serving/runner.h"

namespace portico {

/// A model that is being served with its own tensors.
struct TensorService {
  std::shared_ptr<Runner> runner;
  Signature shown;  ///< With its labels.
  QueuePolicy queue;
  unsigned replicas;
  bool is_on_cpu;
};

/// The first stages of the ways to send it text.
struct TextService {
  std::shared_ptr<Stage> strings;
  std::shared_ptr<Stage> token_ids;
  std::vector<std::string> notes;
};

auto serve_text(const TextSettings& settings, const TensorService& model, const LoadTokenizer& load_tokenizer,
                const ServingResources& resources) -> Result<TextService>;

}  // namespace portico
