// The mean of each segment's rows, forward and backward.

#include "autograd/ops/segment.h"

#include "bench/problem.h"
#include "tests/ops/reference.h"

namespace weir::bench {
namespace {

Problem means(Edges made, Index rows, Index width) {
  const auto edges = std::make_shared<const Edges>(std::move(made));
  const auto plain = [edges, width](const Arrays& in, Index node) {
    const test::Array& x = in.at("x");
    const std::span<const Index> members = edges->reaching(node);
    const auto mean = [&](Index column) {
      return test::reference::reduce(test::reference::Way::kMean, std::ssize(members),
                                     [&](Index i) { return x[members[i] * width + column]; });
    };
    return std::vector(1, test::tabulate({width}, mean).values);
  };
  return {.inputs = {{"x", random_tensor("x", {rows, width})}},
          .upstream = {edges->upstream(width)},
          .edges = edges,
          .cost = {2 * edges->count() * width, 8 * ((rows + edges->real_nodes()) * width + edges->count())},
          .plain = plain,
          .parts = edges->nodes()};
}

/// Each row is in one segment.
Problem of_groups(Edges edges, Index width) {
  const Index rows = edges.count();
  std::vector<Index> keys(rows);
  for (Index edge = 0; edge < rows; ++edge) keys[edges.sources[edge]] = edges.targets[edge];
  Problem problem = means(std::move(edges), rows, width);
  problem.place = [keys, count = problem.parts](const Module&, Placement placement) {
    return [groups = Groups::by_key(Tensor::from(placement.stream, keys), count)](const Tensors& in) {
      return std::vector{segment_reduce(in.at("x"), groups, Reduce::kMean)};
    };
  };
  return problem;
}

Problem of_graph(const Work& work, bool power_law) {
  const auto [nodes, count, width] = work.unpack<3>();
  Problem problem = means(Edges::random(nodes, count, power_law), nodes, width);
  problem.place = [edges = problem.edges](const Module&, Placement placement) {
    return [graph = edges->graph(placement.stream)](const Tensors& in) {
      return std::vector{aggregate(in.at("x"), graph, Reduce::kMean)};
    };
  };
  return problem;
}

Kind graph_kind(std::string_view name, bool power_law) {
  return {.prefix = join("segment/", name, "/"),
          .sizes = "NODESxEDGESxWIDTH",
          .usual = {{1'000'000, 16'000'000, 64}},
          .tiny = {50, 400, 16},
          .has_products = false,
          .problem = [=](const Work& work) { return of_graph(work, power_law); }};
}

}  // namespace

std::vector<Kind> segment_kinds() {
  return {{.prefix = "segment/windows/",
           .sizes = "WINDOWSxFLOWSxWIDTH",
           .usual = {{16, 32, 128}, {256, 32, 128}},
           .tiny = {3, 8, 16},
           .has_products = false,
           .problem =
               [](const Work& work) {
                 return of_groups(Edges::flows_by_source(work.sizes[0], work.sizes[1]), work.sizes[2]);
               }},
          {.prefix = "segment/huge/",
           .sizes = "ROWSxSEGMENTSxWIDTH",
           .usual = {{1'000'000, 16, 64}},
           .tiny = {700, 2, 8},
           .has_products = false,
           .problem =
               [](const Work& work) {
                 return of_groups(Edges::rows_by_key(work.sizes[0], work.sizes[1]), work.sizes[2]);
               }},
          graph_kind("even", false),
          graph_kind("power_law", true)};
}

}  // namespace weir::bench
