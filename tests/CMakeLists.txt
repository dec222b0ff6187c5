pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC support ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC ibmatrix_core PkgConfig::CMOCKA)

add_custom_target(unit_tests)
file(GLOB programs CONFIGURE_DEPENDS unit/test_*.c bench/bench_*.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  if(name MATCHES "^test_")
    add_test(NAME ${name} COMMAND ${name})
    add_dependencies(unit_tests ${name})
  endif()
endforeach()
pkg_check_modules(IBNETDISC REQUIRED IMPORTED_TARGET libibnetdisc)
target_link_libraries(bench_survey PRIVATE PkgConfig::IBNETDISC)

# Always compiled, so that it cannot rot, but only fuzz/run's build has libFuzzer to link it to.
add_library(fuzz_target OBJECT fuzz/fuzz_readers.c)
target_link_libraries(fuzz_target PUBLIC test_support)
if(IBMATRIX_FUZZ)
  add_executable(fuzz_readers $<TARGET_OBJECTS:fuzz_target>)
  target_link_libraries(fuzz_readers PRIVATE test_support -fsanitize=fuzzer)
endif()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/rigs/CMakeLists.txt AND NOT IBMATRIX_SANITIZE)
  add_subdirectory(rigs)
endif()

# This fills structures by position, and leaves their last members zero.
set_source_files_properties(unit/test_diagnosis_verdicts.c PROPERTIES
                            COMPILE_OPTIONS -Wno-missing-field-initializers)
