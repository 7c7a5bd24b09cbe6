#pragma once

// A pipeline with every name resolved, ready to run.

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "serving/stage.h"

namespace portico {

/// Numbers the tensors of one run: first the pipeline's inputs, then each step's outputs.
using Slot = std::size_t;

/// Stands for the first of these that has a tensor.
using Choice = std::vector<Slot>;

struct Graph {
  struct Input {
    std::size_t port;  ///< In the stage's signature.
    Choice from;
  };

  struct Gate {
    Slot slot;
    bool negated;
  };

  struct Step {
    std::string name;
    std::shared_ptr<Stage> stage;
    std::vector<Input> inputs;  ///< In the signature's order.
    std::optional<Gate> gate;
    Slot first_output = 0;
    std::size_t leaders = 0;             ///< How many steps it waits for.
    std::vector<std::size_t> followers;  ///< Those that wait for it.
  };

  Signature signature;
  std::vector<Step> steps;  ///< Each comes after those that it waits for.
  std::vector<Choice> outputs;
  std::size_t slots = 0;
  bool inputs_skip_steps = false;
  bool loose_shapes = false;
};

}  // namespace portico
