// The path for any graph. A thread owns one strip of one node and walks the node's edges once, with a running
// maximum that rescales its sums. The threads of a node stand side by side, so each row is read in one piece.
//
// A hub would leave them a long walk. So every `kChunk` places that lie within one node are summed ahead by
// threads of their own, and the node merges those sums in order. It follows `formulas.h`.
//
// With w the weights, l the LeakyReLU's slopes and g the gradient of `mixed`, no edge needs a dot product:
//
//     the gradient of target score i = g[i] . (sum_j w l values[j] - mixed[i] sum_j w l)
//     the gradient of source score j = values[j] . sum_i w l g[i] - sum_i w l (g[i] . mixed[i])
//
// The forward saves the bracket of the first line, so the backward walks the edges only once too.

WEIR_BEGIN_KERNELS
namespace graphs {

inline constexpr Index kChunk = 256;
inline constexpr int kEdgesInFlight = 4;

/// `Gat::saved`. Without a backward there are only the scores.
struct Saved {
  Matrix<float> target_scores, source_scores, tops, shares;  ///< [nodes, heads]
  Matrix<float> mixed, tangents;                             ///< like the values

  Saved(const Gat& k, float* scores_only = nullptr) {
    float* next = k.saved ? k.saved.data : scores_only;
    const auto take = [&](Index width) {
      return Matrix<float>{std::exchange(next, next + k.values.rows * width), k.values.rows, width};
    };
    if (k.saved) {
      for (Matrix<float>* rows : {&mixed, &tangents}) *rows = take(k.width());
      for (Matrix<float>* rows : {&tops, &shares}) *rows = take(k.heads());
    }
    for (Matrix<float>* rows : {&target_scores, &source_scores}) *rows = take(k.heads());
  }
};

/// What a walk along edges reads.
struct Walk {
  Gat k;
  Saved saved;
  Segments edges;
  Matrix<float> chunks{};  ///< [places / kChunk, 2 * width + 3 * heads], if some node may hold a whole one

  // In the backward. Both have each node's share folded in.
  Matrix<float> grads{};    ///< like the values: g
  Matrix<float> records{};  ///< [nodes, 3 * heads]: the target score, the top logit, and g . mixed

  WEIR_INLINE Floats bias_at(Index place) const {
    return k.edge_bias ? edge_logit(k, k.edge_bias[edges.edge(place)]) : Floats(0.0F);
  }
  /// A CPU asks for the rows of a later edge, since it has no other threads to run while it waits.
  template <class S>
  WEIR_INLINE void look_ahead([[maybe_unused]] Index place, [[maybe_unused]] const S& at,
                              [[maybe_unused]] const Matrix<const float>& rows,
                              [[maybe_unused]] const Matrix<const float>& numbers) const {
#ifdef HWY_TARGET_INCLUDE
    constexpr Index kAhead = 24;
    if (place + kAhead >= edges.offsets[edges.count()]) return;
    const Index later = edges.member(place + kAhead);
    at.prefetch(rows.row(later));
    __builtin_prefetch(numbers.row(later));
    __builtin_prefetch(numbers.row(later + 1) - 1);
#endif
  }
  WEIR_INLINE float* chunk_numbers(Index chunk, int which) const {
    return &chunks(chunk, 2 * k.width() + which * k.heads());
  }
};

/// Sums over some edges of their rows, times w and times w l.
template <class S>
struct Sums {
  using Values = typename S::Values;

  Values plain = Values::all(0.0F);
  Values leaked = plain;
  Floats leaked_number = 0.0F;

  WEIR_INLINE void add(Floats weight, Floats slope, const Values& row, Floats number) {
    plain += weight * row;
    leaked += (weight * slope) * row;
    leaked_number += weight * slope * number;
  }
  WEIR_INLINE void save(const Walk& w, Index chunk, const S& at) const {
    at.store(w.chunks.row(chunk), plain);
    at.store(w.chunks.row(chunk) + w.k.width(), leaked);
    at.store_heads(w.chunk_numbers(chunk, 0), leaked_number);
  }
  WEIR_INLINE void merge(const Walk& w, Index chunk, const S& at, Floats scale = 1.0F) {
    plain += scale * at(w.chunks.row(chunk));
    leaked += scale * at(w.chunks.row(chunk) + w.k.width());
    leaked_number += scale * at.of_head(w.chunk_numbers(chunk, 0));
  }
};

/// Over incoming edges, with w = exp(logit - top).
template <class S>
struct Mixture : Sums<S> {
  Floats top = kLowestLogit;
  Floats total = 0.0F;

  WEIR_INLINE void raise_top(Floats to) {
    const Floats scale = decay(top - to);
    this->plain = scale * this->plain;
    this->leaked = scale * this->leaked;
    this->leaked_number = scale * this->leaked_number;
    total = scale * total;
    top = to;
  }

  /// Past the end it loads the last edge again and gives it no weight, so that no branch divides the loads.
  WEIR_INLINE void take(const Walk& w, Index node, const S& at, Index begin, Index end) {
    const Floats own = at.of_head(w.saved.target_scores.row(node));
    for (; begin < end; begin += kEdgesInFlight) {
      typename S::Values rows[kEdgesInFlight];
      Floats pairs[kEdgesInFlight];
      Floats logits[kEdgesInFlight];
      for (int i = 0; i < kEdgesInFlight; ++i) {
        const Index source = w.edges.member(std::min(begin + i, end - 1));
        w.look_ahead(begin + i, at, w.k.values, w.saved.source_scores);
        rows[i] = at(w.k.values.row(source));
        pairs[i] = own + at.of_head(w.saved.source_scores.row(source));
      }
      Floats highest = top;
      for (int i = 0; i < kEdgesInFlight; ++i) {
        logits[i] =
            begin + i < end ? pairs[i] * leak(w.k, pairs[i]) + w.bias_at(begin + i) : Floats(-INFINITY);
        highest = select(logits[i] > highest, logits[i], highest);
      }
      raise_top(highest);
      for (int i = 0; i < kEdgesInFlight; ++i) {
        const Floats weight = decay(logits[i] - top);
        this->add(weight, leak(w.k, pairs[i]), rows[i], 1.0F);
        total += weight;
      }
    }
  }

  WEIR_INLINE void save(const Walk& w, Index chunk, const S& at) const {
    Sums<S>::save(w, chunk, at);
    at.store_heads(w.chunk_numbers(chunk, 1), top);
    at.store_heads(w.chunk_numbers(chunk, 2), total);
  }
  WEIR_INLINE void merge(const Walk& w, Index chunk, const S& at) {
    const Floats other = at.of_head(w.chunk_numbers(chunk, 1));
    raise_top(max(top, other));
    const Floats scale = decay(other - top);
    Sums<S>::merge(w, chunk, at, scale);
    total += scale * at.of_head(w.chunk_numbers(chunk, 2));
  }
};

/// Over outgoing edges, of the targets' gradients.
template <class S>
struct Return : Sums<S> {
  WEIR_INLINE void take(const Walk& w, Index node, const S& at, Index begin, Index end) {
    const Floats own = at.of_head(w.saved.source_scores.row(node));
    for (; begin < end; begin += kEdgesInFlight) {
      typename S::Values rows[kEdgesInFlight];
      Floats records[kEdgesInFlight][3];
      for (int i = 0; i < kEdgesInFlight; ++i) {
        const Index target = w.edges.member(std::min(begin + i, end - 1));
        w.look_ahead(begin + i, at, w.grads, w.records);
        rows[i] = at(w.grads.row(target));
        for (int field = 0; field < 3; ++field)
          records[i][field] = at.of_head(&w.records(target, field * w.k.heads()));
      }
      for (int i = 0; i < kEdgesInFlight; ++i) {
        const Floats pair = records[i][0] + own;
        const Floats slope = leak(w.k, pair);
        const Floats logit = begin + i < end ? pair * slope + w.bias_at(begin + i) : Floats(-INFINITY);
        this->add(decay(logit - records[i][1]), slope, rows[i], records[i][2]);
      }
    }
  }
};

template <class State, class S>
WEIR_INLINE State over_edges(const Walk& w, Index node, const S& at) {
  const Index begin = w.edges.offsets[node];
  const Index end = w.edges.offsets[node + 1];
  const Index first = ceil_div(begin, kChunk);
  const Index last = w.chunks ? end / kChunk : first;
  State state;
  state.take(w, node, at, begin, first < last ? first * kChunk : end);
  if (first < last) {
    for (Index chunk = first; chunk < last; ++chunk) state.merge(w, chunk, at);
    state.take(w, node, at, last * kChunk, end);
  }
  return state;
}

// `on_strips` calls `compute(kernel, row, strip)` on each strip of `rows` rows, which are `width` wide.
#ifdef HWY_TARGET_INCLUDE

template <class S, class Kernel>
[[gnu::flatten]] void strips_of_range(const Kernel kernel, Index begin, Index end,  // NOLINT(performance-*)
                                      int width) {
  CpuShop{}.strips<S>(static_cast<int>(end - begin), width, kernel.k.head_width(),
                      [&](int row, const S& at) { compute(kernel, begin + row, at); });
}

template <class S, class Kernel>
void on_strips(Stream, const Kernel& kernel, Index rows, int width) {
  parallel_for(rows, 32, [&](Index begin, Index end) { strips_of_range<S>(kernel, begin, end, width); });
}

#else

/// A block stays until its busiest node is done, so blocks are small.
inline constexpr int kWalkThreads = 64;
inline constexpr int kWalkBlocks = 10;  // on one multiprocessor, at least: it leaves a thread 96 registers

template <class S, class Kernel>
__global__ void __launch_bounds__(kWalkThreads, kWalkBlocks)
    thread_per_strip(const __grid_constant__ Kernel kernel, Index rows, int width) {
  const int strips = width / S::kColumns;
  const Index row = thread_in_grid() / strips;
  const auto strip = static_cast<int>(thread_in_grid() - row * strips);
  if (row < rows) compute(kernel, row, S::from(strip * S::kColumns, width, kernel.k.head_width()));
}

template <class S, class Kernel>
void on_strips(Stream stream, const Kernel& kernel, Index rows, int width) {
  launch(thread_per_strip<S, Kernel>, {ceil_div(rows * (width / S::kColumns), kWalkThreads), kWalkThreads},
         stream, kernel, rows, width);
}

#endif

template <class State>
struct WholeChunks : Walk {};

template <class State, class S>
WEIR_INLINE void compute(const WholeChunks<State>& w, Index chunk, const S& at) {
  const Index begin = chunk * kChunk;
  const Index node = lower_bound(w.edges.offsets, begin + 1) - 1;
  if (node == w.edges.count() || w.edges.offsets[node + 1] < begin + kChunk) return;
  State state;
  state.take(w, node, at, begin, begin + kChunk);
  state.save(w, chunk, at);
}

/// Sets `w.chunks`, and gives the memory that holds them.
template <class State, class S>
Scratch<float> sum_chunks(Stream stream, Walk& w) {
  if (w.edges.longest <= 2 * kChunk) return {};
  const Index count = w.edges.places / kChunk;
  const Index width = round_up(2 * w.k.width() + 3 * w.k.heads(), S::kColumns);
  const Scratch<float> memory(stream, count * width + kSlack);
  w.chunks = memory.matrix(count, width);
  on_strips<S>(stream, WholeChunks<State>{w}, count, w.k.width());
  return memory;
}

/// The work of a kernel in which a thread walks along one head of one node.
struct ByHead : Walk {
  Grid work() const { return {k.values.rows, k.heads(), k.head_width()}; }
};

template <class S>
struct ScoreNodes : ByHead {};

template <class S>
WEIR_INLINE void compute(const ScoreNodes<S>& w, Index node, Lanes heads) {
  heads.each_column([&](Index head) {
    const float* value = &w.k.values(node, head * w.k.head_width());
    w.saved.target_scores(node, head) = dot_along<S>(value, w.k.attention.row(2 * head), w.k.head_width());
    w.saved.source_scores(node, head) =
        dot_along<S>(value, w.k.attention.row(2 * head + 1), w.k.head_width());
  });
}

struct MixNodes : Walk {};

template <class S>
WEIR_INLINE void compute(const MixNodes& w, Index node, const S& out_at) {
  store_output(w.k, node, out_at, [&](const S& at) {
    const auto sums = over_edges<Mixture<S>>(w, node, at);
    const Floats share = share_of(sums.total);
    const auto mixed = share * sums.plain;
    if (w.k.saved) {
      at.store(w.saved.mixed.row(node), mixed);
      at.store(w.saved.tangents.row(node), share * (sums.leaked + (-sums.leaked_number) * mixed));
      at.store_heads(w.saved.tops.row(node), sums.top);
      at.store_heads(w.saved.shares.row(node), share);
    }
    return mixed;
  });
}

template <class S>
void online_softmax(Stream stream, const Gat& k) {
  const Scratch<float> scores(stream, k.saved ? 0 : 2 * k.values.rows * k.heads() + kSlack);
  Walk walk{k, Saved(k, scores.data()), k.graph.incoming};
  execute(Target{}, stream, ScoreNodes<S>{{walk}});
  const Scratch<float> chunks = sum_chunks<Mixture<S>, S>(stream, walk);
  on_strips<S>(stream, MixNodes{walk}, k.values.rows, k.out_width());
}

}  // namespace graphs
WEIR_END_KERNELS
