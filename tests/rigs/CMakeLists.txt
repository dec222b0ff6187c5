# The compiled parts of verbs-fabric.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/rigs)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/rigs)
include_directories(verbs)

file(GLOB common CONFIGURE_DEPENDS verbs/common/*.c)
file(GLOB preload CONFIGURE_DEPENDS verbs/preload/*.c)
file(GLOB daemon CONFIGURE_DEPENDS verbs/daemon/*.c)

add_library(verbs-fabric MODULE ${preload} ${common})
set_target_properties(verbs-fabric PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(verbs-fabric PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)

set_source_files_properties(verbs/preload/gpu_memory.c PROPERTIES COMPILE_OPTIONS -O2)

# It finds the functions of gpu_memory.c in the preloaded library.
add_library(cuda-stand-in MODULE verbs/cuda/driver.c)
target_link_libraries(cuda-stand-in PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_executable(verbs-fabricd ${daemon} ${common})
target_link_libraries(verbs-fabricd PRIVATE PkgConfig::RDMA m)

add_custom_target(rigs DEPENDS verbs-fabric verbs-fabricd cuda-stand-in)

if(TARGET PkgConfig::CMOCKA)
  add_executable(check-verbs verbs/checks/verbs.c verbs/checks/pair.c)
  add_executable(check-mads verbs/checks/mads.c)
  add_executable(check-corruption verbs/checks/corruption.c verbs/checks/pair.c)
  add_executable(read-register verbs/checks/read_register.c)
  add_executable(check-gpu verbs/checks/gpu.c verbs/checks/pair.c)
  target_link_libraries(check-gpu PRIVATE PkgConfig::HWLOC ${CMAKE_DL_LIBS})
  foreach(check check-verbs check-mads check-corruption check-gpu read-register)
    target_link_libraries(${check} PRIVATE PkgConfig::RDMA PkgConfig::CMOCKA)
  endforeach()
endif()
