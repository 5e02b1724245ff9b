cmake_minimum_required(VERSION 3.18)
project(proofgauge LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*/*.cpp)
nanobind_add_module(_native NOMINSIZE ${sources})
target_include_directories(_native PRIVATE native)
target_compile_options(_native PRIVATE -O2 -ftree-vectorize -fno-math-errno -Wall -Wextra)
# Counting bits is in the search's inner loops. NumPy needs this instruction too.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(_native PRIVATE -mpopcnt)
endif()
target_link_libraries(_native PRIVATE Threads::Threads)
install(TARGETS _native LIBRARY DESTINATION proofgauge/metamath)
