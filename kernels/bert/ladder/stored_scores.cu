// Rung one: the formula as it is written. Three launches make the scores, their softmax and the output, and a
// row of scores for each token and head goes through global memory between them.
//
//   block   32 queries of one head of one sequence
//   warp    one of those at a time
//   thread  every 32nd score, and then every 32nd column of the output

#include "kernels/bert/paths_cuda.h"
#include "kernels/ladder.h"
#include "kernels/portable.h"

namespace weir::kernels::gpu::bert {
namespace {

constexpr int kQueries = 32;

enum class Stage { kScores, kSoftmax, kOutput };

/// `all_scores` is [tokens * heads, longest].
template <class T>
__global__ void __launch_bounds__(kBlockThreads)
    run_stage(const __grid_constant__ PackedAttention<T> k, Matrix<float> all_scores, Stage stage) {
  const QueryTile<T, kQueries> own(k);
  const auto& head = own.head;
  const Index first_token = (head.out.data - k.out.data) / k.out.stride;
  const Index end = min(own.first_query + kQueries, own.length());
  for (Index query = own.first_query + warp(); query < end; query += kBlockThreads / kWarpSize) {
    float* scores = all_scores.row((first_token + query) * k.heads + blockIdx.x % k.heads);
    if (stage == Stage::kScores) {
      for (Index key = lane(); key < own.length(); key += kWarpSize) {
        float sum = 0;
        for (Index i = 0; i < head.out.columns; ++i)
          sum += widen(head.queries(query, i)) * widen(head.keys(key, i));
        scores[key] = sum / sqrtf(static_cast<float>(head.out.columns));
      }
    } else if (stage == Stage::kSoftmax) {
      softmax_row(Team{}, scores, own.length(), scores);
    } else {
      for (Index i = lane(); i < head.out.columns; i += kWarpSize) {
        float sum = 0;
        for (Index key = 0; key < own.length(); ++key) sum += scores[key] * widen(head.values(key, i));
        narrow(head.out(query, i), sum);
      }
    }
  }
}

template <class T>
void stored_scores(Stream stream, const PackedAttention<T>& k) {
  PathLog::note("bert/stored_scores");
  const Scratch<float> scores(stream, k.out.rows * k.heads * k.longest);
  for (const Stage stage : {Stage::kScores, Stage::kSoftmax, Stage::kOutput}) {
    launch(run_stage<T>, {QueryTile<T, kQueries>::blocks(k), kBlockThreads}, stream, k,
           scores.matrix(k.out.rows * k.heads, k.longest), stage);
  }
}

const Rung kStoredScores("bert/stored_scores", &stored_scores<float>, &stored_scores<Bf16>);

// The next rung ships too, as the path for fp32, other head widths and older cards.
const Rung kOnlineSoftmax("bert/online_softmax", &online_softmax<float>, &online_softmax<Bf16>);

}  // namespace
}  // namespace weir::kernels::gpu::bert
