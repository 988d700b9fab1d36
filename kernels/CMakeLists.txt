weir_layer(kernels USES weir::engine PRIVATE hwy::hwy)

# Highway builds AVX-512, AVX2, NEON and one portable fallback.
target_compile_definitions(weir_kernels PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
