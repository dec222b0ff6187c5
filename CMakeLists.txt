cmake_minimum_required(VERSION 3.18)
project(ibmatrix VERSION 0.1.0 LANGUAGES C)

option(IBMATRIX_TESTS "Build the tests, rigs and benchmarks" OFF)
option(IBMATRIX_RIGS "Build the rigs without the tests, as the demo does" OFF)
option(IBMATRIX_WERROR "Treat warnings as errors" OFF)
option(IBMATRIX_SANITIZE "Build with ASan and UBSan" OFF)
option(IBMATRIX_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
                    -Wundef -Wvla -Wwrite-strings -Wpointer-arith)
if(IBMATRIX_WERROR)
  add_compile_options(-Werror)
endif()
if(IBMATRIX_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

if(IBMATRIX_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()

find_package(MPI REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RDMA REQUIRED IMPORTED_TARGET libibverbs>=1.12.34 libibumad libibmad)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/cli/main\\.c$")
file(GLOB page_parts CONFIGURE_DEPENDS analysis/page/*)
add_custom_command(OUTPUT html_page.c DEPENDS ${page_parts} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=html_page.c
                           -P ${PROJECT_SOURCE_DIR}/analysis/page/embed.cmake)
add_library(ibmatrix_core STATIC ${sources} html_page.c)
target_include_directories(ibmatrix_core PUBLIC include)
target_link_libraries(ibmatrix_core PUBLIC MPI::MPI_C Threads::Threads PkgConfig::RDMA
                                           PkgConfig::HWLOC PkgConfig::CJSON m ${CMAKE_DL_LIBS})
set_source_files_properties(src/base/version.c PROPERTIES
                            COMPILE_DEFINITIONS IBMATRIX_VERSION="${PROJECT_VERSION}")

# Ranks exchange plain structures, so two builds can work together only if their headers are the same.
file(GLOB headers CONFIGURE_DEPENDS include/ibmatrix/*.h src/job/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(layout "")
foreach(header ${headers})
  file(SHA1 ${header} digest)
  string(SHA1 layout "${layout}${digest}")
endforeach()
string(SUBSTRING ${layout} 0 8 layout)
set_source_files_properties(src/job/relay.c PROPERTIES
                            COMPILE_DEFINITIONS IBMATRIX_LAYOUT="${layout}")

# The site's Open MPI settings are read before MPI_Init, so as not to contradict them.
get_filename_component(mpi_bin "${MPI_C_COMPILER}" DIRECTORY)
execute_process(COMMAND ${mpi_bin}/ompi_info --path sysconfdir --parsable
                OUTPUT_VARIABLE mpi_sysconfdir OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
string(REPLACE "path:sysconfdir:" "" mpi_sysconfdir "${mpi_sysconfdir}")
set_source_files_properties(src/job/mpi_network.c PROPERTIES
                            COMPILE_DEFINITIONS IBMATRIX_MPI_SYSCONFDIR="${mpi_sysconfdir}")

add_executable(ibmatrix src/cli/main.c)
target_link_libraries(ibmatrix PRIVATE ibmatrix_core)

include(GNUInstallDirs)
add_executable(make_man docs/man/make_man.c)
target_include_directories(make_man PRIVATE src)
target_link_libraries(make_man PRIVATE ibmatrix_core)
add_custom_command(OUTPUT ibmatrix.1 DEPENDS make_man docs/man/ibmatrix.1.in VERBATIM
                   COMMAND make_man ${PROJECT_SOURCE_DIR}/docs/man/ibmatrix.1.in ibmatrix.1)
add_custom_target(man ALL DEPENDS ibmatrix.1)
install(FILES ${PROJECT_BINARY_DIR}/ibmatrix.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

if(IBMATRIX_TESTS)
  enable_testing()
  add_subdirectory(tests)
elseif(IBMATRIX_RIGS)
  add_subdirectory(tests/rigs)
endif()

include(mpi_launch/install.cmake)
