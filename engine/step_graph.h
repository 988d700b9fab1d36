#pragma once

#include <functional>
#include <memory>

#include "engine/memory.h"

namespace weir {

/// A step that is run many times. On a GPU its first run is eager, and all later ones replay one CUDA graph.
///
/// A replay repeats the kernels and their arguments, and none of the host code. So the step must read its
/// inputs from, and leave its results in, tensors that were made before it; its shapes must never change;
/// and it must not wait for the device.
class StepGraph {
 public:
  StepGraph(Stream stream, std::function<void()> step);

  void run();

 private:
  Stream stream_;
  std::function<void()> step_;
  std::shared_ptr<Pool> pool_;  // a graph keeps the addresses of its temporaries, so nobody else may get them
  std::function<void()> replay_;
  bool warm_ = false;
};

}  // namespace weir
