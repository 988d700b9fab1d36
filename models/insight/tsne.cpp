#include "models/insight/tsne.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "autograd/ops.h"
#include "engine/threads.h"

namespace weir {
namespace {

constexpr float kPerplexity = 30;
constexpr int kSteps = 300;
constexpr int kEarlySteps = 75;  // in which attraction is exaggerated, so that clusters form
constexpr float kExaggeration = 12;
constexpr Index kStrip = 64;  // points whose forces are summed side by side, in vectors

/// [count, count] products of the centred rows.
std::vector<float> gram_matrix(std::span<const float> rows, Index count) {
  const Tensor x = Tensor::from(Stream(), {count, std::ssize(rows) / count}, rows);
  const Tensor centred = x - mean(x, 0);
  return matmul(centred, centred, {.transpose_b = true}).to_vector();
}

/// Turns one point's squared distances into Gaussian weights that sum to 1 and have this perplexity.
void to_affinities(std::span<float> row, Index self, float perplexity) {
  std::vector<float> distances(row.begin(), row.end());
  distances[self] = std::numeric_limits<float>::max();
  const float nearest = std::ranges::min(distances);
  const float unit = std::max(std::accumulate(row.begin(), row.end(), 0.0F) / std::ssize(row), 1e-20F);
  for (float& distance : distances) distance = std::min((distance - nearest) / unit, 1e9F);

  float low = -4;  // the precision is sought among powers of two
  float high = 24;
  float total = 1;
  for (int halving = 0; halving < 12; ++halving) {
    const float middle = (low + high) / 2;
    const float precision = std::exp2(middle);
    float energy = 0;
    total = 0;
    for (std::size_t j = 0; j < row.size(); ++j) {
      const float exponent = precision * distances[j];
      row[j] = exponent < 20 ? std::exp(-exponent) : 0;
      total += row[j];
      energy += row[j] * exponent;
    }
    (std::log(total) + energy / total > std::log(perplexity) ? low : high) = middle;
  }
  for (float& weight : row) weight /= total;
}

/// [count, stride]: symmetric, with a sum of 1 and zeros past `count`.
std::vector<float> joint_affinities(std::span<const float> rows, Index count, Index stride) {
  const std::vector<float> gram = gram_matrix(rows, count);
  std::vector<float> joint(count * stride);
  parallel_for(count, 16, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const std::span<float> row(&joint[i * stride], count);
      for (Index j = 0; j < count; ++j)
        row[j] = std::max(gram[i * count + i] + gram[j * count + j] - 2 * gram[i * count + j], 0.0F);
      to_affinities(row, i, std::clamp((count - 1) / 3.0F, 1.0F, kPerplexity));
    }
  });
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < i; ++j)
      joint[i * stride + j] = joint[j * stride + i] =
          (joint[i * stride + j] + joint[j * stride + i]) / (2.0F * count);
  }
  return joint;
}

/// Sums over all other points, with the kernel q = 1 / (1 + distance^2).
struct Forces {
  float pull[2][kStrip] = {};  ///< p q offset
  float push[2][kStrip] = {};  ///< q^2 offset
  float kernel[kStrip] = {};   ///< q, with the point's own 1
};

Forces forces_on(Index first, const PlanePoints& points, std::span<const float> joint, Index count) {
  Forces sums;
  const float* x = &points.x[first];
  const float* y = &points.y[first];
  for (Index j = 0; j < count; ++j) {
    const float* affinities = &joint[j * points.x.size() + first];
    const float other_x = points.x[j];
    const float other_y = points.y[j];
    for (Index i = 0; i < kStrip; ++i) {
      const float across = x[i] - other_x;
      const float up = y[i] - other_y;
      const float q = 1 / (1 + across * across + up * up);
      sums.pull[0][i] += affinities[i] * q * across;
      sums.pull[1][i] += affinities[i] * q * up;
      sums.push[0][i] += q * q * across;
      sums.push[1][i] += q * q * up;
      sums.kernel[i] += q;
    }
  }
  return sums;
}

/// A coordinate's momentum, and a gain that grows while its gradient keeps its sign.
struct Motion {
  float velocity = 0;
  float gain = 1;

  float advance(float gradient, float rate, float momentum) {
    gain = std::max(gradient * velocity < 0 ? gain + 0.2F : gain * 0.8F, 0.01F);
    return velocity = momentum * velocity - rate * gain * gradient;
  }
};

}  // namespace

PlanePoints tsne(std::span<const float> rows, Index count, RandomKey key) {
  if (count < 2) return {std::vector<float>(count), std::vector<float>(count)};
  const FlushDenormals flush;
  const Index stride = round_up(count, kStrip);
  const std::vector<float> joint = joint_affinities(rows, count, stride);
  PlanePoints points{std::vector<float>(stride), std::vector<float>(stride)};
  for (Index i = 0; i < count; ++i) {
    points.x[i] = 1e-3F * (key.uniform(2 * i) - 0.5F);
    points.y[i] = 1e-3F * (key.uniform(2 * i + 1) - 0.5F);
  }

  std::vector<Forces> forces(stride / kStrip);
  std::vector<Motion> motions(2 * count);
  for (int step = 0; step < kSteps; ++step) {
    parallel_for(std::ssize(forces), grain_for(kStrip * count / 8), [&](Index begin, Index end) {
      for (Index strip = begin; strip < end; ++strip)
        forces[strip] = forces_on(strip * kStrip, points, joint, count);
    });
    float normaliser = 1e-12F;
    for (Index i = 0; i < count; ++i) normaliser += forces[i / kStrip].kernel[i % kStrip] - 1;
    const bool early = step < kEarlySteps;
    const float attraction = early ? kExaggeration : 1;
    for (Index i = 0; i < count; ++i) {
      const Forces& on = forces[i / kStrip];
      for (const int axis : {0, 1}) {
        const float gradient =
            attraction * on.pull[axis][i % kStrip] - on.push[axis][i % kStrip] / normaliser;
        (axis == 0 ? points.x : points.y)[i] +=
            motions[2 * i + axis].advance(gradient, count / attraction, early ? 0.5F : 0.8F);
      }
    }
  }
  points.x.resize(count);
  points.y.resize(count);
  return points;
}

}  // namespace weir
