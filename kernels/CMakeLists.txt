weir_layer(kernels USES weir::engine PRIVATE hwy::hwy EXCLUDE "kernels/[a-z0-9_]+/ladder/")

# The lower rungs register themselves, so a program links them as objects.
file(GLOB rungs CONFIGURE_DEPENDS */ladder/*.cu)
if(WEIR_CUDA_MODE AND rungs)
  add_library(weir_ladder OBJECT EXCLUDE_FROM_ALL)
  weir_cuda_sources(weir_ladder ${rungs})
  target_link_libraries(weir_ladder PUBLIC weir::kernels)
else()
  add_library(weir_ladder INTERFACE)
endif()

# Highway builds AVX-512, AVX2, NEON and one portable fallback.
target_compile_definitions(weir_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")

# `*_cpu.cpp` is built once per CPU instruction set: Highway includes the file again for each.
# `*_portable.cpp` is built that way too, and then once more as CUDA.
file(GLOB_RECURSE vector_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_cpu.cpp *_portable.cpp)
foreach(source ${vector_sources})
  set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS HWY_TARGET_INCLUDE="kernels/${source}")
  if(source MATCHES "([a-z_]+_portable).cpp$")
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${CMAKE_MATCH_1}.cu)
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"kernels/${source}\"  // NOLINT(bugprone-suspicious-include)\n")
    weir_cuda_sources(weir_kernels ${wrapper})
  endif()
endforeach()

# With a sanitizer's checks in them, these two take minutes each to inline whole. So `flatten` is made a mere hint.
if(WEIR_SANITIZE)
  set_property(SOURCE gat/gat_portable.cpp diffpool/diffpool_portable.cpp APPEND PROPERTY COMPILE_DEFINITIONS flatten=hot)
endif()
