// The parts of the CPU's product that other CPU kernels build on. Include it after `kernels/portable.h`.
//
// A product reads its operands as 32-bit *words* along the shared dimension: one fp32 value, or two bf16
// ones. The right operand is packed into *panels*: a few vectors of columns, one row of words after another.

WEIR_BEGIN_KERNELS

/// With six rows, a tile's sums fill three quarters of the vector registers.
inline constexpr Index kTileRows = 6;
inline constexpr Index kTileVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;
inline constexpr Index kPanelColumns = kTileVectors * kLanes;

inline constexpr Index kLineFloats = 16;  ///< in a cache line

/// The most rows that `multiply_block` takes.
inline constexpr Index kBlockRows = 64;

/// One packed matrix.
struct Panels {
  const float* words;
  Index depth;  ///< in words
  Precision precision;

  /// The panels from this column on, which must start a panel.
  Panels from_column(Index column) const { return {words + column * depth, depth, precision}; }
};

/// All the matrices of a right operand, packed on the thread pool, or found ready in `cache`.
class PackedOperand {
 public:
  PackedOperand(Stream stream, const Operand& b, Precision precision, PackedWeight* cache);

  Panels operator[](Index i) const { return {words_.data() + i * columns_ * depth_, depth_, precision_}; }

 private:
  void pack(Stream stream, const Operand& b);

  Index depth_;
  Index columns_;  // rounded up to whole panels
  Precision precision_;
  Scratch<float> words_;
};

/// A product of at most `kBlockRows` rows.
struct Block {
  Matrix<const float> a;  ///< [rows, k], or [k, rows] if transposed
  bool transposed = false;
  Panels b;
  Matrix<float> out;
  const float* bias = nullptr;
  Write write = Write::kAssign;
  Activation activation = Activation::kIdentity;
};

/// Runs on the calling thread. Each row's result is the same whatever rows stand beside it.
void multiply_block(const Block& block);

WEIR_END_KERNELS
