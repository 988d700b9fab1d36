// DiffPool on one small graph, by a shop of `kernels/small_graphs/workshop.h`, which this file follows.
// Products with A walk along edges. In the others, a thread owns a tile of the result: a strip of a few rows.

WEIR_BEGIN_KERNELS
namespace graphs {

template <class S>
struct PoolPlan {
  DiffPoolBackward backward;  ///< a forward sets only `backward.forward`

  Surveyor space{};
  LocalGraph graph{space, k().graph.parts};
  Plot x = space.matrix(graph.nodes, k().width());
  Plot logits = by_node(), s = by_node(), a_s = by_node();  // a_s is A S
  Plot gram = square(), pooled = square();                  // S' S and S' A S
  Plot squares = space.list(graph.nodes + k().clusters());  // of each row of A, then of the gram
  Plot scales = space.list(k().clusters());                 // D^-1/2, or ones
  Index forward_floats = space.used;

  Plot grad_pooled_x = space.matrix(k().clusters(), k().width());
  Plot grad_pooled_x_transposed = space.matrix(k().width(), k().clusters());
  Plot grad_adjacency = square(), grad_pooled = square(), grad_pooled_transposed = square();
  Plot edge_dots = space.take(2, k().graph.parts.edges + kSlack);
  Plot grad_degrees = space.list(k().clusters());
  Plot grad_a_s = by_node(), grad_s = by_node();  // `grad_s` later holds the gradient before the softmax

  WEIR_ANYWHERE const DiffPool& k() const { return backward.forward; }
  Plot by_node() { return space.matrix(graph.nodes, k().clusters()); }
  Plot square() { return space.matrix(k().clusters(), k().clusters()); }
};

/// The left side of a product: element (row, i) is `data[row * row_step + i * step]`.
struct Factor {
  const float* data;
  int row_step;
  int step;
};

template <class T>
WEIR_INLINE Factor plain(Rows<T> rows) {
  return {rows.data, rows.stride, 1};
}
WEIR_INLINE Factor transposed(Rows<float> rows) { return {rows.data, 1, rows.stride}; }

template <class S>
struct Tile {
  /// A wide strip holds more sums in a row.
  static constexpr int kRows = std::is_same_v<S, Wide> ? (kTileRows + 1) / 2 : kTileRows;

  S at;
  int first;
  int rows;  ///< of the whole result
  typename S::Values sums[kRows];

  /// The sums start as zeros, which `{}` does not make of NEON's vectors.
  WEIR_INLINE Tile(const S& strip, int first_row, int all_rows)
      : at(strip), first(first_row), rows(all_rows) {
    unrolled([&](int r) { sums[r] = S::Values::all(0.0F); });
  }

  WEIR_INLINE static int needed_for(int all_rows) { return (all_rows + kRows - 1) / kRows; }

  /// Adds left right. Rows past the end repeat the last one.
  template <class T>
  WEIR_INLINE Tile& add(Factor left, Rows<T> right, int depth) {
    for (int i = 0; i < depth; ++i) {
      const auto strip = at(right[i]);
      unrolled([&](int r) {
        sums[r] += left.data[std::min(first + r, rows - 1) * left.row_step + i * left.step] * strip;
      });
    }
    return *this;
  }

  /// body(row, sum)
  template <class Body>
  WEIR_INLINE void each(const Body& body) const {
    unrolled([&](int r) {
      if (first + r < rows) body(first + r, sums[r]);
    });
  }
  template <class Out>
  WEIR_INLINE void store(const Out& out) const {
    each([&](int row, const auto& sum) { at.store(out.data + row * out.stride, sum); });
  }

  /// A loop would keep the sums in memory.
  template <int kRow = 0, class Body>
  WEIR_INLINE static void unrolled(const Body& body) {
    body(kRow);
    if constexpr (kRow + 1 < kRows) unrolled<kRow + 1>(body);
  }
};

/// One part's shop, and its view of the workspace.
template <class S, class Shop>
struct Pooling {
  const PoolPlan<S>& p;
  const Shop& shop;
  Index part;

  const DiffPool& k = p.k();
  int nodes = p.graph.nodes;
  int real_nodes = static_cast<int>(length_of(k.node_counts, part, nodes));
  int clusters = k.clusters();
  int live_nodes = nodes;  ///< the others are padding that no edge touches, and get no row of the workspace

  WEIR_INLINE Rows<float> rows(Plot plot) const { return rows_at(shop, plot); }
  WEIR_INLINE float* list(Plot plot) const { return list_at(shop, plot); }
  WEIR_INLINE Rows<const float> x() const { return staged(shop, p.x, k.x[part]); }
  WEIR_INLINE Rows<const float> logits() const { return staged(shop, p.logits, k.logits[part]); }

  template <class Body>
  WEIR_INLINE void tiles(int count, int width, const Body& body) const {
    shop.template strips<S>(Tile<S>::needed_for(count), width, width, [&](int tile, const S& at) {
      Tile<S> sums(at, tile * Tile<S>::kRows, count);
      body(sums);
    });
  }

  template <class Body>
  WEIR_INLINE void node_strips(const Body& body) const {
    shop.template strips<S>(live_nodes, clusters, clusters, body);
  }

  /// A strip of A right, or of A' right.
  template <class T>
  WEIR_INLINE typename S::Values times_a(int node, const S& at, Rows<T> right, bool transpose = false) const {
    auto total = S::Values::all(0.0F);
    const auto add = [&](int edge, int other) { total += list(p.graph.numbers)[edge] * at(right[other]); };
    transpose ? p.graph.each_out_of(shop, node, add) : p.graph.each_into(shop, node, add);
    return total;
  }

  /// A shop that copies no input still asks for it early, so that it arrives during other phases.
  WEIR_INLINE void fetch(Plot plot, Matrix<const float> input, int used_rows) const {
    stage<S>(shop, plot, input);
    if constexpr (Shop::kSerial) {
      const auto width = static_cast<int>(input.columns);
      shop.template strips<S>(used_rows, width, width,
                              [&](int row, const S& at) { at.prefetch(input.row(row)); });
    }
  }

  WEIR_INLINE void load() const {
    fetch(p.logits, k.logits[part], real_nodes);
    fetch(p.x, k.x[part], real_nodes);
    p.graph.load(shop, k.graph, part, k.weights);
  }

  /// A thread does a whole row by itself: rows are short, and a shuffle costs more than a column does.
  WEIR_INLINE void softmax(float* row) const {
    Floats tops = -INFINITY;
    along<S>(clusters, [&](const S& at) {
      for (const Floats logit : at(row).parts) tops = max(tops, at.or_else(logit, -INFINITY));
    });
    const float top = max_of_lanes(tops);
    auto totals = S::Values::all(0.0F);
    along<S>(clusters, [&](const S& at) {
      const auto given = at(row);
      const auto weights =
          S::Values::of([&](int i) { return at.or_else(decay(given.parts[i] - top), 0.0F); });
      at.store(row, weights);
      totals += weights;
    });
    const float share = 1 / sum_of(totals);
    along<S>(clusters, [&](const S& at) { at.store(row, share * at(row)); });
  }

  /// From the loaded graph to all that the adjacency and the loss are made of. It ends on a barrier.
  WEIR_INLINE void assign_and_pool() {
    if constexpr (Shop::kSerial) live_nodes = std::max(real_nodes, p.graph.busy_nodes(shop));
    const Rows<float> s = rows(p.s);
    node_strips([&](int node, const S& at) {
      auto logit = S::Values::all(0.0F);
      if (node < real_nodes) logit = k.options.propagate ? times_a(node, at, logits()) : at(logits()[node]);
      at.store(s[node], logit);
    });
    shop.sync();
    shop.each(real_nodes, [&](int node) { softmax(s[node]); });
    shop.sync();
    node_strips([&](int node, const S& at) { at.store(rows(p.a_s)[node], times_a(node, at, s)); });
    shop.sync();
    shop.template strips<S>(2 * Tile<S>::needed_for(clusters), clusters, clusters,
                            [&](int number, const S& at) {  // both products at once, to use more threads
                              const bool is_gram = number % 2 == 0;
                              Tile<S>(at, number / 2 * Tile<S>::kRows, clusters)
                                  .add(transposed(s), is_gram ? s : rows(p.a_s), real_nodes)
                                  .store(rows(is_gram ? p.gram : p.pooled));
                            });
    shop.sync();
    shop.each(live_nodes + clusters, [&](int row) { measure(row); });
    shop.sync();
  }

  WEIR_INLINE void measure(int row) const {
    float squares = 0;
    if (row < live_nodes) {
      const float* weights = list(p.graph.numbers);
      p.graph.each_into(shop, row, [&](int edge, int) { squares += weights[edge] * weights[edge]; });
    } else {
      const int c = row - live_nodes;
      squares = dot_along<S>(rows(p.gram)[c], rows(p.gram)[c], clusters);
      auto degree = S::Values::all(0.0F);
      along<S>(clusters, [&](const S& at) { degree += at(rows(p.pooled)[c]); });
      list(p.scales)[c] = k.options.normalize ? 1 / sqrtf(sum_of(degree) + kDegreeFloor) : 1;
    }
    list(p.squares)[row] = squares;
  }

  WEIR_INLINE float link_loss() const {
    double squares = 0;
    double trace = 0;
    for (int row = 0; row < live_nodes + clusters; ++row) squares += list(p.squares)[row];
    for (int c = 0; c < clusters; ++c) trace += rows(p.pooled)[c][c];
    return link_distance(squares, trace);
  }

  WEIR_INLINE void forward() {
    load();
    shop.sync();
    assign_and_pool();
    tiles(clusters, k.width(),
          [&](Tile<S>& tile) { tile.add(transposed(rows(p.s)), x(), real_nodes).store(k.pooled_x[part]); });
    shop.template strips<S>(clusters, clusters, clusters, [&](int c, const S& at) {
      at.store(k.adjacency[part].row(c), list(p.scales)[c] * at(rows(p.pooled)[c]) * at(list(p.scales)));
    });
    shop.each(1, [&](int) { k.link_loss[part] = link_loss(); });
  }

  /// Gives the gradient of S' A S, and turns the gram into its share of the gradient of S. It ends on a
  /// barrier. `link` is the link loss's gradient over the loss.
  WEIR_INLINE void differentiate_outputs(float link) const {
    const Rows<const float> grad = staged(shop, p.grad_adjacency, p.backward.grad_adjacency[part]);
    const Rows<float> pooled = rows(p.pooled);
    const float* scales = list(p.scales);
    shop.each(clusters, [&](int c) {
      float total = 0;
      for (int j = 0; k.options.normalize && j < clusters; ++j)
        total += (grad[c][j] * pooled[c][j] + grad[j][c] * pooled[j][c]) * scales[j];
      list(p.grad_degrees)[c] = -0.5F * scales[c] * scales[c] * scales[c] * total;
    });
    shop.sync();
    shop.each(clusters, clusters, [&](int c, int j) {
      const float value = grad[c][j] * scales[c] * scales[j] + list(p.grad_degrees)[c] - (c == j ? link : 0);
      rows(p.grad_pooled)[c][j] = value;
      rows(p.grad_pooled_transposed)[j][c] = value;
      rows(p.gram)[c][j] *= 2 * link;
    });
    shop.sync();
  }

  /// To the rows from `first` on.
  WEIR_INLINE void write_zeros(Write mode, Matrix<float> grad, int first) const {
    if (mode == Write::kAdd) return;
    const auto width = static_cast<int>(grad.columns);
    shop.template strips<S>(nodes - first, width, width, [&](int row, const S& at) {
      at.store(grad.row(first + row), S::Values::all(0.0F));
    });
  }

  WEIR_INLINE void return_to_x(Rows<const float> grad_pooled_x) const {
    const DiffPoolBackward& b = p.backward;
    tiles(real_nodes, k.width(), [&](Tile<S>& tile) {
      tile.add(plain(rows(p.s)), grad_pooled_x, clusters).each([&](int node, const auto& sum) {
        write_strip(b.write_x, tile.at, b.grad_x[part].row(node), sum);
      });
    });
    write_zeros(b.write_x, b.grad_x[part], real_nodes);
  }

  /// Leaves the gradient before the softmax in `grad_s`. It ends on a barrier.
  WEIR_INLINE void differentiate_assignment() const {
    const Rows<float> s = rows(p.s);
    const Rows<float> grad_s = rows(p.grad_s);
    tiles(real_nodes, clusters, [&](Tile<S>& tile) {
      tile.add(plain(x()), rows(p.grad_pooled_x_transposed), k.width())
          .add(plain(rows(p.a_s)), rows(p.grad_pooled_transposed), clusters)
          .add(plain(s), rows(p.gram), clusters)
          .store(grad_s);
    });
    tiles(live_nodes, clusters,
          [&](Tile<S>& tile) { tile.add(plain(s), rows(p.grad_pooled), clusters).store(rows(p.grad_a_s)); });
    shop.sync();
    node_strips([&](int node, const S& at) {
      at.store(grad_s[node], node < real_nodes ? at(grad_s[node]) + times_a(node, at, rows(p.grad_a_s), true)
                                               : S::Values::all(0.0F));
    });
    shop.sync();
    shop.each(real_nodes, [&](int node) {
      const auto shift = S::Values::all(-dot_along<S>(s[node], grad_s[node], clusters));
      along<S>(clusters,
               [&](const S& at) { at.store(grad_s[node], at(s[node]) * (at(grad_s[node]) + shift)); });
    });
    shop.sync();
  }

  WEIR_INLINE void return_to_weights(float link) const {
    const Rows<float> dots = rows(p.edge_dots);
    const auto along_edges = [&](float* out, Rows<float> by_target, auto by_source) {
      shop.template dots<S>(p.graph.edges(shop), {1, clusters}, out, [&](int edge) {
        return DotRows{by_target[list_at<int>(shop, p.graph.targets)[edge]],
                       by_source[list_at<int>(shop, p.graph.sources)[edge]]};
      });
    };
    along_edges(dots[0], rows(p.grad_a_s), rows(p.s));
    if (k.options.propagate) along_edges(dots[1], rows(p.grad_s), logits());
    shop.sync();
    p.graph.each_edge(shop, k.graph, part, [&](int edge, Index name) {
      p.backward.grad_weights[name] +=
          link * list(p.graph.numbers)[edge] + dots[0][edge] + (k.options.propagate ? dots[1][edge] : 0);
    });
  }

  WEIR_INLINE void backward() {
    const DiffPoolBackward& b = p.backward;
    const float link = k.link_loss[part] == 0 ? 0 : b.grad_link_loss[part] / k.link_loss[part];
    load();
    fetch(p.grad_pooled_x, b.grad_pooled_x[part], clusters);
    fetch(p.grad_adjacency, b.grad_adjacency[part], clusters);
    p.graph.load_reverse(shop, k.graph, part);
    shop.sync();
    const Rows<const float> grad_pooled_x = staged(shop, p.grad_pooled_x, b.grad_pooled_x[part]);
    shop.each(k.width(), clusters, [&](int column, int c) {
      rows(p.grad_pooled_x_transposed)[column][c] = grad_pooled_x[c][column];
    });
    assign_and_pool();
    differentiate_outputs(link);
    if (b.grad_x) return_to_x(grad_pooled_x);
    differentiate_assignment();

    const Rows<float> grad = rows(p.grad_s);
    if (b.grad_logits) {
      node_strips([&](int node, const S& at) {
        write_strip(b.write_logits, at, b.grad_logits[part].row(node),
                    k.options.propagate ? times_a(node, at, grad, true) : at(grad[node]));
      });
      write_zeros(b.write_logits, b.grad_logits[part], live_nodes);
    }
    if (b.grad_weights) return_to_weights(link);
  }
};

template <class S>
struct PoolBackwardPlan : PoolPlan<S> {};

template <class S, class Shop>
WEIR_INLINE void work(const PoolPlan<S>& p, Index part, const Shop& shop) {
  Pooling<S, Shop>{p, shop, part}.forward();
}

template <class S, class Shop>
WEIR_INLINE void work(const PoolBackwardPlan<S>& p, Index part, const Shop& shop) {
  Pooling<S, Shop>{p, shop, part}.backward();
}

}  // namespace graphs
WEIR_END_KERNELS
