// The bidirectional LSTM layer as cuDNN's: forward, input gradient and weight gradients. It gets its inputs
// and weights in its own type and layout, time first, and no conversion is timed.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cudnn.h>

#include "bench/libraries/device_array.h"
#include "bench/problem.h"
#include "engine/cuda/runtime.h"

namespace weir::bench {
namespace {

void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) fail("cuDNN: ", cudnnGetErrorString(status));
}

cudnnHandle_t handle() {
  static auto* const made = [] {
    cudnnHandle_t fresh = nullptr;
    check(cudnnCreate(&fresh));
    check(cudnnSetStream(fresh, cuda::native(Stream(Device::kCuda))));
    return fresh;
  }();
  return made;
}

template <class T>
using Descriptor = std::unique_ptr<T, cudnnStatus_t (*)(T*)>;

template <class T>
Descriptor<T> create(cudnnStatus_t (*make)(T**), cudnnStatus_t (*destroy)(T*)) {
  T* made = nullptr;
  check(make(&made));
  return {made, destroy};
}

Descriptor<cudnnTensorStruct> new_tensor() {
  return create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
}

struct Setting {
  cudnnRNNAlgo_t algorithm;
  cudnnDataType_t stored;
  cudnnDataType_t summed;
};

/// All that the copies of a problem share.
struct Layer {
  Layer(const Problem& problem, Stream stream, const Setting& setting)
      : items(static_cast<int>(problem.inputs.at("x").size(0))),
        steps(static_cast<int>(problem.inputs.at("x").size(1))),
        in(static_cast<int>(problem.inputs.at("x").size(2))),
        hidden(static_cast<int>(problem.inputs.at("weight_hh").size(1))),
        lengths(stream, std::vector(items, steps)),
        x(sequences(setting.stored, in)),
        y(sequences(setting.stored, 2 * hidden)) {
    check(cudnnSetDropoutDescriptor(dropout.get(), handle(), 0, nullptr, 0, 0));
    // FMA_MATH keeps fp32 from being rounded to TF32, which Weir's fp32 never is.
    check(cudnnSetRNNDescriptor_v8(rnn.get(), setting.algorithm, CUDNN_LSTM, CUDNN_RNN_DOUBLE_BIAS,
                                   CUDNN_BIDIRECTIONAL, CUDNN_LINEAR_INPUT, setting.stored, setting.summed,
                                   setting.stored == CUDNN_DATA_FLOAT ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH,
                                   in, hidden, hidden, 1, dropout.get(), CUDNN_RNN_PADDED_IO_DISABLED));
    if (setting.algorithm == CUDNN_RNN_ALGO_PERSIST_DYNAMIC)
      check(cudnnBuildRNNDynamic(handle(), rnn.get(), items));
    const int sizes[] = {2, items, hidden};
    const int strides[] = {items * hidden, hidden, 1};
    check(cudnnSetTensorNdDescriptor(state.get(), setting.stored, 3, sizes, strides));
    check(cudnnGetRNNWeightSpaceSize(handle(), rnn.get(), &weight_bytes));
    check(cudnnGetRNNTempSpaceSizes(handle(), rnn.get(), CUDNN_FWD_MODE_TRAINING, x.get(), &work_bytes,
                                    &reserve_bytes));
    work = Buffer(stream, static_cast<Index>(work_bytes));
    reserve = Buffer(stream, static_cast<Index>(reserve_bytes));
  }

  /// With equal lengths, the packed layout is [steps, items, width].
  Descriptor<cudnnRNNDataStruct> sequences(cudnnDataType_t type, int width) const {
    auto made = create(cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor);
    check(cudnnSetRNNDataDescriptor(made.get(), type, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, steps, items,
                                    width, std::vector(items, steps).data(), nullptr));
    return made;
  }

  int items;
  int steps;
  int in;
  int hidden;
  DeviceArray<std::int32_t> lengths;
  Descriptor<cudnnRNNDataStruct> x;
  Descriptor<cudnnRNNDataStruct> y;
  Descriptor<cudnnDropoutStruct> dropout =
      create(cudnnCreateDropoutDescriptor, cudnnDestroyDropoutDescriptor);
  Descriptor<cudnnRNNStruct> rnn = create(cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor);
  Descriptor<cudnnTensorStruct> state = new_tensor();
  std::size_t weight_bytes = 0;
  std::size_t work_bytes = 0;
  std::size_t reserve_bytes = 0;
  Buffer work;
  Buffer reserve;
};

/// Calls `pair(weir, theirs)` with each element's place in [items, steps, width] and in [steps, items,
/// width].
template <class Pair>
void pair_steps(const Shape& shape, const Pair& pair) {
  Index at = 0;
  for (Index item = 0; item < shape[0]; ++item) {
    for (Index step = 0; step < shape[1]; ++step) {
      for (Index column = 0; column < shape[2]; ++column)
        pair(at++, (step * shape[0] + item) * shape[2] + column);
    }
  }
}

/// One copy of the problem, stored as T.
template <class T>
class Copy {
 public:
  Copy(std::shared_ptr<const Layer> layer, const Problem& problem, Stream stream)
      : layer_(std::move(layer)),
        inputs_(problem.inputs),
        out_shape_(problem.upstream.front().shape()),
        x_(stream, time_first(inputs_.at("x"))),
        grad_x_(stream, std::vector(inputs_.at("x").count(), T(0.0F))),
        y_(stream, std::vector(out_shape_.count(), T(0.0F))),
        grad_y_(stream, time_first(problem.upstream.front())),
        grad_weights_(stream, zero_weights()),
        weights_(stream, laid_out_weights()) {}

  /// Null states are zeros where they are read, and are not written.
  void run() const {
    const Layer& l = *layer_;
    check(cudnnRNNForward(handle(), l.rnn.get(), CUDNN_FWD_MODE_TRAINING, l.lengths.data(),  //
                          l.x.get(), x_.data(), l.y.get(), y_.data(),                        //
                          l.state.get(), nullptr, nullptr, l.state.get(), nullptr, nullptr,  //
                          l.weight_bytes, weights_.data(), l.work_bytes, l.work.data(), l.reserve_bytes,
                          l.reserve.data()));
    check(cudnnRNNBackwardData_v8(handle(), l.rnn.get(), l.lengths.data(),                          //
                                  l.y.get(), y_.data(), grad_y_.data(), l.x.get(), grad_x_.data(),  //
                                  l.state.get(), nullptr, nullptr, nullptr,                         //
                                  l.state.get(), nullptr, nullptr, nullptr,                         //
                                  l.weight_bytes, weights_.data(), l.work_bytes, l.work.data(),
                                  l.reserve_bytes, l.reserve.data()));
    check(cudnnRNNBackwardWeights_v8(handle(), l.rnn.get(), CUDNN_WGRAD_MODE_ADD, l.lengths.data(),       //
                                     l.x.get(), x_.data(), l.state.get(), nullptr, l.y.get(), y_.data(),  //
                                     l.weight_bytes, grad_weights_.data(), l.work_bytes, l.work.data(),
                                     l.reserve_bytes, l.reserve.data()));
  }

  Tensors take() const {
    Tensors results{{"out0", items_first(y_.take(), out_shape_)},
                    {"grad_x", items_first(grad_x_.take(), inputs_.at("x").shape())}};
    const std::vector<T> gradients = grad_weights_.take();
    each_piece([&](const std::string& name, Index first, Index count, Index theirs) {
      Tensor& gradient = results["grad_" + name];
      if (!gradient) gradient = Tensor::empty(Stream(), inputs_.at(name).shape());
      std::copy_n(&gradients.at(theirs), count, &gradient.span()[first]);
    });
    return results;
  }

 private:
  static std::vector<T> time_first(const Tensor& tensor) {
    const std::span<const float> from = values_of(tensor);
    std::vector<T> to(from.size());
    pair_steps(tensor.shape(), [&](Index ours, Index theirs) { to[theirs] = T(from[ours]); });
    return to;
  }

  static Tensor items_first(const std::vector<T>& from, const Shape& shape) {
    std::vector<float> to(from.size());
    pair_steps(shape, [&](Index ours, Index theirs) { to[ours] = static_cast<float>(from[theirs]); });
    return Tensor::from(Stream(), shape, to);
  }

  std::vector<T> zero_weights() const { return std::vector(layer_->weight_bytes / sizeof(T), T(0.0F)); }

  /// cuDNN's second bias stays zero.
  std::vector<T> laid_out_weights() const {
    std::vector<T> weights = zero_weights();
    each_piece([&](const std::string& name, Index first, Index count, Index theirs) {
      const std::span<const float> from = values_of(inputs_.at(name)).subspan(first, count);
      for (Index i = 0; i < count; ++i) weights.at(theirs + i) = T(from[i]);
    });
    return weights;
  }

  /// Gives `use` each gate's share of each of Weir's weights, and where cuDNN's weight space has it. Its
  /// pseudo-layers are the directions. Its linear layers 0 to 3 read the input and 4 to 7 the state, with the
  /// gates in Weir's order.
  template <class Use>
  void each_piece(const Use& use) const {
    const Layer& l = *layer_;
    const auto matrix_sizes = new_tensor();
    const auto bias_sizes = new_tensor();
    const T* space = grad_weights_.data();
    for (int direction = 0; direction < 2; ++direction) {
      for (int linear = 0; linear < 8; ++linear) {
        void* matrix = nullptr;
        void* bias = nullptr;
        check(cudnnGetRNNWeightParams(handle(), l.rnn.get(), direction, l.weight_bytes, space, linear,
                                      matrix_sizes.get(), &matrix, bias_sizes.get(), &bias));
        const Index row = Index{4 * direction + linear % 4} * l.hidden;
        const Index columns = linear < 4 ? l.in : l.hidden;
        use(linear < 4 ? "weight_ih" : "weight_hh", row * columns, l.hidden * columns,
            static_cast<T*>(matrix) - space);
        if (linear < 4) use("bias", row, l.hidden, static_cast<T*>(bias) - space);
      }
    }
  }

  std::shared_ptr<const Layer> layer_;
  Tensors inputs_;
  Shape out_shape_;
  DeviceArray<T> x_;
  DeviceArray<T> grad_x_;
  DeviceArray<T> y_;
  DeviceArray<T> grad_y_;
  DeviceArray<T> grad_weights_;  // before `weights_`, which learns its layout from this
  DeviceArray<T> weights_;
};

template <class T>
void add_forms(std::vector<Form>& forms, std::string_view type, cudnnDataType_t stored,
               cudnnDataType_t summed, const Problem& problem, Stream stream) {
  for (const auto& [name, algorithm] : {std::pair{"standard", CUDNN_RNN_ALGO_STANDARD},
                                        {"persist_static", CUDNN_RNN_ALGO_PERSIST_STATIC},
                                        {"persist_static_small_h", CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H},
                                        {"persist_dynamic", CUDNN_RNN_ALGO_PERSIST_DYNAMIC}}) {
    const Setting setting{algorithm, stored, summed};
    forms.push_back(
        {join(name, "/", type), [&problem, stream, setting, layer = std::shared_ptr<Layer>()]() mutable {
           if (!layer) layer = std::make_shared<Layer>(problem, stream, setting);
           return [copy = std::make_shared<const Copy<T>>(layer, problem, stream)]() -> Results {
             copy->run();
             return [copy] { return copy->take(); };
           };
         }});
  }
}

std::vector<Form> forms(const Problem& problem, Placement placement) {
  const Stream stream = placement.stream;
  std::vector<Form> all;
  if (placement.precision == Precision::kFp32) {
    add_forms<float>(all, "fp32", CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, problem, stream);
  } else {
    add_forms<__nv_bfloat16>(all, "bf16", CUDNN_DATA_BFLOAT16, CUDNN_DATA_FLOAT, problem, stream);
    add_forms<__half>(all, "fp16", CUDNN_DATA_HALF, CUDNN_DATA_FLOAT, problem, stream);
    add_forms<__half>(all, "fp16_sums", CUDNN_DATA_HALF, CUDNN_DATA_HALF, problem, stream);
  }
  return all;
}

[[maybe_unused]] const bool kAdded = Library::add({"cudnn", "lstm/", Device::kCuda, forms});

}  // namespace
}  // namespace weir::bench
