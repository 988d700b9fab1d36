# Lets a target and its users include the current folder as "NAME/...". Each folder gets an include root
# of its own, so a header of a layer that is not linked cannot be found.
function(weir_expose_folder target)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# Makes the library weir::NAME from every source under the current folder.
#   USES     the layers that it may include
#   PRIVATE  the outside libraries that its sources need
#   EXCLUDE  a pattern for sources to leave out
function(weir_layer name)
  cmake_parse_arguments(layer "" "EXCLUDE" "USES;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS *.cu)
  if(layer_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${layer_EXCLUDE}")
    list(FILTER cuda_sources EXCLUDE REGEX "${layer_EXCLUDE}")
  endif()
  add_library(weir_${name} STATIC ${sources})
  add_library(weir::${name} ALIAS weir_${name})
  weir_cuda_sources(weir_${name} ${cuda_sources})
  weir_expose_folder(weir_${name})
  target_link_libraries(weir_${name} PUBLIC ${layer_USES} PRIVATE ${layer_PRIVATE})
endfunction()
