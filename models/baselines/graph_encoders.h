#pragma once

#include <algorithm>
#include <memory>

#include "models/flow_batch.h"
#include "models/layers/message_passing.h"

namespace weir {

/// Where some flows stand among the scored rows.
using Places = std::span<const Index>;

/// Flows of any number, which an encoder reads a part at a time.
struct WholeGraph {
  Stream stream;
  const EncodedFlows& flows;
  std::span<const Index> rows;
  Index part_size;
  std::function<Tensor(Places)> code;
};

/// Embeds flows by their neighbours.
class GraphEncoder {
 public:
  /// It may be called by several threads at once.
  using Receiver = std::function<void(Places places, const Tensor& code, const Tensor& embeddings)>;

  GraphEncoder() = default;
  GraphEncoder(const GraphEncoder&) = delete;
  GraphEncoder& operator=(const GraphEncoder&) = delete;
  virtual ~GraphEncoder() = default;

  virtual Index width() const = 0;
  virtual Index sampled_neighbours() const { return 0; }

  /// [flows, width], on the graph of a batch.
  virtual Tensor embed(const Tensor& code, const FlowBatch& batch) const = 0;

  /// What `embed` would give if all the flows were one batch. No layer's output is ever held for all of them.
  virtual void embed_all(const WholeGraph& graph, const Receiver& receive) const = 0;
};

struct GraphOptions {
  /// The first three sum over all flows that share a source or share a destination, and `kGat` attends to a
  /// sample of those. `kEdgeSage` takes hosts for nodes, and flows for edges.
  enum class Kind { kGcn, kGin, kSage, kGat, kEdgeSage };

  Kind kind = Kind::kSage;
  Index width = 128;
  Index layers = 2;
  Index heads = 8;               ///< of `kGat`
  Index sampled_neighbours = 8;  ///< of `kGat`
};

std::unique_ptr<const GraphEncoder> new_graph_encoder(const Module& module, Index code_width,
                                                      const GraphOptions& options);

/// For each place, the row `row_of(place)` of a table on the host.
template <class T>
Tensor pick_rows(Matrix<const T> table, Places places, const auto& row_of) {
  Tensor picked = Tensor::empty(Stream(), {std::ssize(places), table.columns});
  const Matrix<float> out = picked.matrix();
  for (Index i = 0; i < out.rows; ++i) std::copy_n(table.row(row_of(places[i])), out.columns, out.row(i));
  return picked;
}

}  // namespace weir
