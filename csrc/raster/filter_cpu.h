// The arithmetic of filter.h, a block of bytes at a time, in loops that the compiler vectorises.
#pragma once

#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

#include "raster/raster.h"

namespace collage {

// A filter's rows are too many short streams for the hardware to foresee. The address may lie outside the photo.
inline void prefetch([[maybe_unused]] const uint8_t* from, [[maybe_unused]] ptrdiff_t offset) {
#ifdef __GNUC__
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(from) + offset));
#endif
}

// Up to this many taps, a filter is compiled for its own count. Its sums and weights then stay in registers.
constexpr int kMostFixedTaps = 18;

// Calls `body` with the count of taps: as a constant that the compiler knows if it is small, and else as an int.
template <int kTaps = kMostFixedTaps, class Body>
void with_fixed_taps(int taps, const Body& body) {
  if constexpr (kTaps == 1) {
    body(taps);
  } else if (taps == kTaps) {
    body(std::integral_constant<int, kTaps>{});
  } else {
    with_fixed_taps<kTaps - 1>(taps, body);
  }
}

// A loop that is written out. Given a real one, the compiler may vectorise over the taps, which is ten times as slow.
template <int... kRounds, class Body>
void unrolled(std::integer_sequence<int, kRounds...>, const Body& body) {
  (body(kRounds), ...);
}

// Bytes are filtered in pairs, each in its own half of a 16-bit lane: widening them in order would cost a shuffle.
constexpr int kPairs = kBlock / 2;

struct Pair {
  int16_t low, high;
};

// `weights_of(tap, k)` gives the Pair of weights for the k-th pair of bytes.
template <class Taps, class WeightsOf>
void weigh_block(const uint8_t* first, ptrdiff_t stride, const WeightsOf& weights_of, Taps taps,
                 uint8_t* __restrict out) {
  const auto add_tap = [&](int tap, int k, int16_t& low, int16_t& high) {
    uint16_t bytes;
    std::memcpy(&bytes, first + tap * stride + 2 * k, 2);
    bytes ^= 0x8080;  // each half is now `centred`
    low = int16_t(low + weigh(int16_t(bytes << 8), weights_of(tap, k).low));
    high = int16_t(high + weigh(int16_t(bytes & 0xff00), weights_of(tap, k).high));
  };
  const auto store = [&](int k, int16_t low, int16_t high) {
    const uint16_t bytes = uint16_t(to_level(low) | to_level(high) << 8);
    std::memcpy(out + 2 * k, &bytes, 2);
  };

  if constexpr (std::is_same_v<Taps, int>) {
    int16_t lows[kPairs] = {}, highs[kPairs] = {};
    for (int tap = 0; tap < taps; ++tap) {
#pragma omp simd
      for (int k = 0; k < kPairs; ++k) add_tap(tap, k, lows[k], highs[k]);
    }
#pragma omp simd
    for (int k = 0; k < kPairs; ++k) store(k, lows[k], highs[k]);
  } else {
#pragma GCC ivdep
    for (int k = 0; k < kPairs; ++k) {
      int16_t low = 0, high = 0;
      unrolled(std::make_integer_sequence<int, Taps::value>{}, [&](int tap) { add_tap(tap, k, low, high); });
      store(k, low, high);
    }
  }
}

template <class Taps>
void filter_block(const uint8_t* first, ptrdiff_t stride, const int16_t* weights, Taps taps, uint8_t* __restrict out) {
  const auto same_for_all = [&](int tap, int) { return Pair{weights[tap], weights[tap]}; };
  if (taps <= kMostRoundedTaps) return weigh_block(first, stride, same_for_all, taps, out);
  int32_t exact[kBlock] = {};
  for (int tap = 0; tap < taps; ++tap, first += stride)
    for (int k = 0; k < kBlock; ++k) exact[k] += first[k] * weights[tap];
  for (int k = 0; k < kBlock; ++k) out[k] = exact_to_level(exact[k]);
}

// Stays within `bytes` on both sides, since either may be the caller's own array.
template <class Taps>
void filter_row(const uint8_t* first, ptrdiff_t stride, const int16_t* weights, Taps taps, uint8_t* __restrict out,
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

// A weight for each byte of a row and each tap. Those of the even bytes lie together, and so do those of the odd ones.
class ByteWeights {
 public:
  ByteWeights() = default;
  ByteWeights(size_t bytes, int taps) : pairs_(bytes / 2 + 1), weights_(2 * pairs_ * taps) {}

  // The weights of every second byte after it follow.
  int16_t* of(size_t byte, int tap) { return &weights_[index(byte, tap)]; }
  const int16_t* of(size_t byte, int tap) const { return &weights_[index(byte, tap)]; }
  ptrdiff_t tap_stride() const { return 2 * pairs_; }

 private:
  size_t index(size_t byte, int tap) const { return tap * tap_stride() + byte % 2 * pairs_ + byte / 2; }

  size_t pairs_ = 0;
  std::vector<int16_t> weights_;
};

// As filter_block, but each byte has weights of its own. `byte` is the block's place in its row.
template <class Taps>
void shear_block(const uint8_t* first, ptrdiff_t stride, const ByteWeights& weights, size_t byte, Taps taps,
                 uint8_t* __restrict out) {
  prefetch(first, (taps + 1) * stride);
  const int16_t* const lows = weights.of(byte, 0);
  const int16_t* const highs = weights.of(byte + 1, 0);
  const ptrdiff_t tap_stride = weights.tap_stride();
  const auto own = [=](int tap, int k) { return Pair{(lows + tap * tap_stride)[k], (highs + tap * tap_stride)[k]}; };
  weigh_block(first, stride, own, taps, out);
}

}  // namespace collage
