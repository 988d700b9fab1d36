// A whole `GatConv` layer, forward and backward.

#include <cmath>

#include "bench/problem.h"
#include "models/layers/graph.h"
#include "tests/ops/reference.h"

namespace weir::bench {
namespace {

std::vector<std::vector<double>> plain_node(const Edges& edges, const Arrays& in, Index node) {
  const test::Array& x = in.at("x");
  const test::Array& weight = in.at("weight");
  const test::Array& attention = in.at("attention");
  const Index inputs = x.shape[1];
  const Index head_width = attention.shape[2];
  const auto project = [&](Index row) {
    return test::tabulate({weight.rows()}, [&](Index out) {
      return test::sum_over(inputs, [&](Index i) { return weight[out * inputs + i] * x[row * inputs + i]; });
    });
  };
  const test::Array own = project(node);
  std::vector<test::Array> sent;
  for (const Index source : edges.reaching(node)) sent.push_back(project(source));

  std::vector<double> out = in.at("bias").values;
  for (Index first = 0; first < weight.rows(); first += head_width) {
    const auto score = [&](const test::Array& values, Index side) {
      return test::sum_over(head_width, [&](Index i) {
        return attention[2 * first + side * head_width + i] * values[first + i];
      });
    };
    const std::vector<double> shares = test::reference::softmax(std::ssize(sent), [&](Index edge) {
      const double sum = score(own, 0) + score(sent[edge], 1);
      return sum > 0 ? sum : 0.2 * sum;
    });
    for (Index i = first; i < first + head_width; ++i)
      out[i] += test::sum_over(std::ssize(sent), [&](Index edge) { return shares[edge] * sent[edge][i]; });
  }
  return {out};
}

Problem layer(const Work& work, const std::function<Edges(Index, Index)>& make_edges) {
  const GatConv::Options options{.in = work.sizes[2], .out = work.sizes[3], .heads = work.sizes[4]};
  const Index in = options.in;
  const Index out = options.out;
  require(out % options.heads == 0, options.heads, " heads do not divide a width of ", out);
  const auto edges = std::make_shared<const Edges>(make_edges(work.sizes[0], work.sizes[1]));
  const Index nodes = edges->real_nodes();
  return {
      .inputs = {{"x", random_tensor("x", {edges->nodes(), in})},
                 {"weight", random_tensor("weight", {out, in}, std::sqrt(3 / static_cast<float>(in)))},
                 {"attention", random_tensor("attention", {options.heads, 2, out / options.heads}, 0.5F)},
                 {"bias", random_tensor("bias", {out}, 0.1F)}},
      .upstream = {edges->upstream(out)},
      .edges = edges,
      .cost = {6 * (nodes * in + edges->count()) * out, 8 * (nodes * (in + out) + edges->count() + in * out)},
      .place =
          [=](const Module& module, Placement placement) {
            return [gat = GatConv(module, options), graph = edges->graph(placement.stream)](
                       const Tensors& given) { return std::vector{gat(given.at("x"), graph)}; };
          },
      .plain = [edges](const Arrays& given, Index node) { return plain_node(*edges, given, node); },
      .parts = edges->nodes()};
}

Kind gat_kind(std::string_view name, std::string_view graph, std::vector<Sizes> usual, Sizes tiny,
              const std::function<Edges(Index, Index)>& make_edges) {
  return {.prefix = join("gat/", name, "/"),
          .sizes = join(graph, "xINxOUTxHEADS"),
          .usual = std::move(usual),
          .tiny = std::move(tiny),
          .problem = [=](const Work& work) { return layer(work, make_edges); }};
}

}  // namespace

std::vector<Kind> gat_kinds() {
  const Sizes large{1'000'000, 16'000'000, 32, 32, 4};
  const Sizes tiny{40, 200, 8, 16, 2};
  return {gat_kind("windows", "WINDOWSxFLOWS", {{16, 32, 64, 64, 8}, {256, 32, 64, 64, 8}}, {3, 8, 8, 16, 2},
                   Edges::windows),
          gat_kind("complete", "GRAPHSxNODES", {{16, 16, 64, 128, 4}, {256, 16, 64, 128, 4}},
                   {3, 4, 8, 16, 2}, Edges::complete),
          gat_kind("even", "NODESxEDGES", {large}, tiny,
                   [](Index nodes, Index count) { return Edges::random(nodes, count, false); }),
          gat_kind("power_law", "NODESxEDGES", {{100'000, 1'600'000, 32, 32, 4}, large}, tiny,
                   [](Index nodes, Index count) { return Edges::random(nodes, count, true); })};
}

}  // namespace weir::bench
