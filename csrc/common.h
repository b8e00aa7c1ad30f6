// What lets one function body serve the CPU, at its best instruction set, and the GPU.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#if defined(__CUDACC__)
#define HOST_DEVICE __host__ __device__ __forceinline__
#else
#define HOST_DEVICE inline
#endif

// Compiles a function, and all that it calls, once for each instruction set; the loader picks one.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12 && !defined(__CUDACC__) && \
    !defined(__SANITIZE_ADDRESS__)
#define VECTORISED __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

// Tells the CPU's compiler that a loop's rounds do not depend on each other.
#if defined(__CUDACC__) || defined(_MSC_VER)
#define SIMD_LOOP
#else
#define SIMD_LOOP _Pragma("omp simd")
#endif

namespace collage {

template <class T>
HOST_DEVICE T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
HOST_DEVICE T greater(T a, T b) {
  return a > b ? a : b;
}

template <class T>
HOST_DEVICE T clamp(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

HOST_DEVICE float saturate(float value) { return clamp(value, 0.f, 1.f); }

HOST_DEVICE float overlap(float low_a, float high_a, float low_b, float high_b) {
  return greater(lesser(high_a, high_b) - greater(low_a, low_b), 0.f);
}

// The side of a photo's maps. Fixed, so that the loops over them unroll.
constexpr int kMapSide = 24;

struct Box {
  double left, top, right, bottom;
};

// A photo's place on the canvas: one record of the dtype `_native.CARD`.
struct Card {
  double x, y, width, height;  // centre and size, in canvas units
  double angle;                // radians, clockwise
  double layer;                // higher covers lower; of equals, the later covers
  Box crop;                    // in shares of the photo
  Box feather;                 // how far the card fades in from each side, in canvas units
};

}  // namespace collage
