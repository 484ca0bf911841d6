cmake_minimum_required(VERSION 3.18)
project(cooling C)

find_package(OpenMP REQUIRED)
add_executable(cooling src/main.c src/solver.c src/field.c)
target_link_libraries(cooling OpenMP::OpenMP_C)

enable_testing()
add_test(NAME rod COMMAND cooling)
set_tests_properties(rod PROPERTIES PASS_REGULAR_EXPRESSION "step 200, middle: 139.2108")
