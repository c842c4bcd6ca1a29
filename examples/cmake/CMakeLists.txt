# hqc generate kem --level 1 --out kem && cmake -B build && cmake --build build --target run
cmake_minimum_required(VERSION 3.16)
set(CMAKE_TOOLCHAIN_FILE "${CMAKE_CURRENT_SOURCE_DIR}/cortex-m4.cmake" CACHE FILEPATH "")
set(CMAKE_BUILD_TYPE MinSizeRel CACHE STRING "")
project(hqc_example C CXX ASM)

set(KEM "${CMAKE_CURRENT_SOURCE_DIR}/kem" CACHE PATH "A folder from hqc generate kem")
set(BOARD "${CMAKE_CURRENT_SOURCE_DIR}/../board")
if(NOT EXISTS "${KEM}/manifest.json")
    message(FATAL_ERROR "There is no KEM in ${KEM}. Make one with: hqc generate kem --level 1 --out ${KEM}")
endif()
add_compile_options(-Wall -Wextra -Werror -ffunction-sections -fdata-sections)

file(GLOB kem_sources CONFIGURE_DEPENDS "${KEM}/*.c" "${KEM}/*.S")
add_library(hqc STATIC ${kem_sources})
target_include_directories(hqc PUBLIC "${KEM}")

add_executable(firmware main.cpp "${BOARD}/board.c")
target_include_directories(firmware PRIVATE "${BOARD}")
target_compile_options(firmware PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
target_link_libraries(firmware PRIVATE hqc c gcc) # and no C++ library
target_link_options(firmware PRIVATE -nostdlib "-T${BOARD}/board.ld" -Wl,--gc-sections)
set_target_properties(firmware PROPERTIES SUFFIX .elf)

add_custom_target(run
    COMMAND qemu-system-arm -M mps2-an386 -display none -semihosting -kernel $<TARGET_FILE:firmware>
    DEPENDS firmware
    VERBATIM)
