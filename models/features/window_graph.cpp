#include "models/features/window_graph.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <tuple>

#include "engine/error.h"

namespace weir {
namespace {

/// Sets the offsets and members from the first `count` keys, by a counting sort.
void group(FlowGrouping& grouping, Index count) {
  auto& [keys, offsets, members] = grouping;
  std::fill(keys.begin() + count, keys.end(), kNone);
  std::fill(members.begin() + count, members.end(), 0);
  std::ranges::fill(offsets, 0);
  for (Index flow = 0; flow < count; ++flow) ++offsets[keys[flow]];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  for (Index flow = count - 1; flow >= 0; --flow) members[--offsets[keys[flow]]] = flow;
}

float log_degree(const FlowGrouping& grouping, Index node) {
  const Index count = grouping.offsets[node + 1] - grouping.offsets[node];
  return count == 0 ? 0 : std::log(static_cast<float>(count + 1));
}

}  // namespace

WindowGraph::WindowGraph(Index windows, Index window) : window_(window) {
  const Index flows = windows * window;
  const Index nodes = 2 * flows;
  node_counts.resize(windows);
  for (FlowGrouping* grouping : {&sources, &destinations}) {
    grouping->keys.resize(flows, kNone);
    grouping->offsets.resize(nodes + 1);
    grouping->members.resize(flows);
  }
  degrees.resize(nodes * 2);
  adjacency.offsets.resize(nodes + 1);
  adjacency.neighbours.resize(4 * flows);
  adjacency.weights.resize(4 * flows);
  adjacency.mirrors.resize(4 * flows);
  hosts_.resize(std::bit_ceil(static_cast<std::size_t>(4 * window)));
  directed_.reserve(window);
  edges_.reserve(4 * window);
  cursors_.resize(nodes);
  scales_.resize(nodes);
}

void WindowGraph::fill(const EncodedFlows& flows, std::span<const Sample> samples) {
  const Index count = std::ssize(samples);
  require(count <= std::ssize(sources.keys), "graphs for ", sources.keys.size(), " flows were given ", count);
  for (Index window = 0; window < std::ssize(node_counts); ++window) {
    const Index first = std::min(window * window_, count);
    const std::span<const Sample> own = samples.subspan(first, std::min(window_, count - first));
    number_nodes(flows, own, window);
    list_edges(flows, own, window);
    append_rows(window);
  }
  normalise();
  group(sources, count);
  group(destinations, count);
  for (Index node = 0; node < std::ssize(scales_); ++node) {
    degrees[2 * node] = log_degree(sources, node);
    degrees[2 * node + 1] = log_degree(destinations, node);
  }
}

/// Sets the window's keys and node count.
void WindowGraph::number_nodes(const EncodedFlows& flows, std::span<const Sample> samples, Index window) {
  std::ranges::fill(hosts_, Host{});
  const std::size_t mask = hosts_.size() - 1;
  Index count = 0;
  const auto node_of = [&](std::int32_t endpoint) {
    std::size_t slot = (static_cast<std::uint64_t>(endpoint) * 0x9e3779b97f4a7c15ULL >> 32U) & mask;
    while (hosts_[slot].node != kNone && hosts_[slot].endpoint != endpoint) slot = (slot + 1) & mask;
    if (hosts_[slot].node == kNone) hosts_[slot] = {endpoint, window * 2 * window_ + count++};
    return hosts_[slot].node;
  };
  for (Index i = 0; i < std::ssize(samples); ++i) {
    sources.keys[window * window_ + i] = node_of(flows.sources[samples[i].row]);
    destinations.keys[window * window_ + i] = node_of(flows.destinations[samples[i].row]);
  }
  node_counts[window] = count;
}

/// Leaves the terms of the window's A in `edges_`, sorted by pair. A pair has one or two.
void WindowGraph::list_edges(const EncodedFlows& flows, std::span<const Sample> samples, Index window) {
  const Index nodes = std::ssize(scales_);
  directed_.clear();
  for (Index i = 0; i < std::ssize(samples); ++i) {
    const Index row = samples[i].row;
    const Index flow = window * window_ + i;
    directed_.push_back({.pair = sources.keys[flow] * nodes + destinations.keys[flow],
                         .protocol = flows.protocols[row],
                         .weight = flows.bytes[row] + flows.durations[row]});
  }
  // The weight is part of the order so that the sums below do not depend on the sorting algorithm.
  std::ranges::sort(directed_, {},
                    [](const Edge& edge) { return std::tie(edge.pair, edge.protocol, edge.weight); });

  edges_.clear();
  for (auto flow = directed_.begin(); flow != directed_.end();) {
    const auto first = flow;
    float volume = 0;
    float protocols = 0;
    for (; flow != directed_.end() && flow->pair == first->pair; ++flow) {
      volume += flow->weight;
      if (flow == first || flow->protocol != (flow - 1)->protocol) ++protocols;
    }
    const float weight = 1 + volume / static_cast<float>(10 * (flow - first)) + std::log(protocols);
    const Index reverse = first->pair % nodes * nodes + first->pair / nodes;
    edges_.push_back({.pair = first->pair, .weight = weight});
    if (reverse != first->pair) edges_.push_back({.pair = reverse, .weight = weight});
  }
  for (Index i = 0; i < node_counts[window]; ++i) {
    edges_.push_back({.pair = (window * 2 * window_ + i) * (nodes + 1), .weight = 1});
  }
  std::ranges::sort(edges_, {}, &Edge::pair);
}

/// Writes `edges_` as the window's rows of A, and their scales.
void WindowGraph::append_rows(Index window) {
  const Index nodes = std::ssize(scales_);
  auto edge = edges_.begin();
  for (Index node = window * 2 * window_; node < (window + 1) * 2 * window_; ++node) {
    Index end = adjacency.offsets[node];
    float total = 0;
    for (; edge != edges_.end() && edge->pair < (node + 1) * nodes; ++end) {
      const Index pair = edge->pair;
      float weight = 0;
      for (; edge != edges_.end() && edge->pair == pair; ++edge) weight += edge->weight;
      adjacency.neighbours[end] = pair - node * nodes;
      adjacency.weights[end] = weight;
      total += weight;
    }
    adjacency.offsets[node + 1] = end;
    scales_[node] = total > 0 ? 1 / std::sqrt(total) : 0;
  }
}

/// Scales the weights, finds the mirrors and clears the tails.
void WindowGraph::normalise() {
  auto& [offsets, neighbours, weights, mirrors] = adjacency;
  // Rows are visited in ascending order, which is the order in which each neighbour's row lists them.
  std::copy(offsets.begin(), offsets.end() - 1, cursors_.begin());
  for (Index node = 0; node < std::ssize(scales_); ++node) {
    for (Index edge = offsets[node]; edge < offsets[node + 1]; ++edge) {
      weights[edge] *= scales_[node] * scales_[neighbours[edge]];
      mirrors[edge] = cursors_[neighbours[edge]]++;
    }
  }
  std::fill(neighbours.begin() + offsets.back(), neighbours.end(), 0);
  std::fill(weights.begin() + offsets.back(), weights.end(), 0.0F);
  std::fill(mirrors.begin() + offsets.back(), mirrors.end(), 0);
}

}  // namespace weir
