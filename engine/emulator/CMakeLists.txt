add_library(weir_emulator STATIC
  block.cpp cublas.cpp fiber.cpp guards.cpp instructions.cpp launch.cpp machine.cpp memory.cpp runtime.cpp
  streams.cpp warp.cpp)
add_library(weir::emulator ALIAS weir_emulator)
target_include_directories(weir_emulator PUBLIC include)
target_compile_definitions(weir_emulator PUBLIC WEIR_EMULATED)
target_compile_features(weir_emulator PUBLIC cxx_std_20)
target_link_libraries(weir_emulator PRIVATE Boost::context)

# The emulator stands for hardware: sanitizers must see the kernels' accesses and none of its own.
target_compile_options(weir_emulator PRIVATE -O2 -ftree-vectorize -fno-sanitize=all)
