// The arithmetic of filter.h, a block of bytes at a time, in loops that the compiler vectorises.
#pragma once

#include <cstring>

#include "raster/raster.h"

namespace collage {

// A filter's rows are too many short streams for the hardware to foresee. The address may lie outside the photo.
inline void prefetch([[maybe_unused]] const uint8_t* from, [[maybe_unused]] ptrdiff_t offset) {
#ifdef __GNUC__
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(from) + offset));
#endif
}

// Bytes are filtered in pairs, each in its own half of a 16-bit lane: widening them in order would cost a shuffle.
constexpr int kPairs = kBlock / 2;

inline void weigh_block(const uint8_t* first, ptrdiff_t stride, const int16_t* weights, int taps,
                        uint8_t* __restrict out) {
  int16_t lows[kPairs], highs[kPairs];
  const auto add_tap = [&](int tap) {
#pragma omp simd
    for (int k = 0; k < kPairs; ++k) {
      uint16_t pair;
      std::memcpy(&pair, first + tap * stride + 2 * k, 2);
      pair ^= 0x8080;  // each half is now `centred`
      lows[k] = int16_t((tap ? lows[k] : 0) + weigh(int16_t(pair << 8), weights[tap]));
      highs[k] = int16_t((tap ? highs[k] : 0) + weigh(int16_t(pair & 0xff00), weights[tap]));
    }
  };
  add_tap(0);
  for (int tap = 1; tap < taps; ++tap) add_tap(tap);
#pragma omp simd
  for (int k = 0; k < kPairs; ++k) {
    const uint16_t pair = uint16_t(to_level(lows[k]) | to_level(highs[k]) << 8);
    std::memcpy(out + 2 * k, &pair, 2);
  }
}

inline void filter_block(const uint8_t* first, ptrdiff_t stride, const int16_t* weights, int taps,
                         uint8_t* __restrict out) {
  if (taps <= kMostRoundedTaps) return weigh_block(first, stride, weights, taps, out);
  int32_t exact[kBlock] = {};
  for (int tap = 0; tap < taps; ++tap, first += stride)
    for (int k = 0; k < kBlock; ++k) exact[k] += first[k] * weights[tap];
  for (int k = 0; k < kBlock; ++k) out[k] = exact_to_level(exact[k]);
}

// Stays within `bytes` on both sides, since either may be the caller's own array.
inline void filter_row(const uint8_t* first, ptrdiff_t stride, const int16_t* weights, int taps, uint8_t* out,
                       int bytes) {
  if (bytes < kBlock) {
    for (int k = 0; k < bytes; ++k) filter_pixel<1>(first + k, stride, weights, taps, out + k);
    return;
  }
  for (int done = 0; done < bytes; done += kBlock) {
    const int k = lesser(done, bytes - kBlock);
    prefetch(first + k, (taps + 1) * stride);
    prefetch(first + k, (taps + 2) * stride);
    filter_block(first + k, stride, weights, taps, out + k);
  }
}

// As filter_block, but each byte has weights of its own.
inline void shear_block(const uint8_t* first, const int16_t* weights, size_t stride, int taps,
                        uint8_t* __restrict out) {
  prefetch(first, (taps + 1) * stride);
  int16_t sums[kBlock];
#pragma omp simd
  for (int k = 0; k < kBlock; ++k) sums[k] = weigh(centred(first[k]), weights[k]);
  for (int tap = 1; tap < taps; ++tap) {
    first += stride;
    weights += stride;
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) sums[k] += weigh(centred(first[k]), weights[k]);
  }
#pragma omp simd
  for (int k = 0; k < kBlock; ++k) out[k] = uint8_t(to_level(sums[k]));
}

}  // namespace collage
