file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weir-bench ${sources})
target_include_directories(weir-bench PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weir-bench PRIVATE weir::models weir_ladder benchmark::benchmark)
