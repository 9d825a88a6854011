# Each folder of lib/ and daemon/ is one layer, and one target. A layer can include only the headers of the layers that
# it links, because its include path holds nothing but a link to each of their folders.
set_property(GLOBAL PROPERTY GLOBAL_DEPENDS_NO_CYCLES ON)

# add_layer(FOLDER <arguments of target_link_libraries>) makes the target pciemon_<the folder's name>.
function(add_layer folder)
  cmake_path(ABSOLUTE_PATH folder NORMALIZE)
  string(REGEX REPLACE "/$" "" folder ${folder})
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(pciemon_${name} STATIC ${sources})
  set(include_folder ${CMAKE_CURRENT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_folder})
  file(CREATE_LINK ${folder} ${include_folder}/${name} SYMBOLIC)
  target_include_directories(pciemon_${name} PUBLIC ${include_folder})
  target_link_libraries(pciemon_${name} ${ARGN})
endfunction()
