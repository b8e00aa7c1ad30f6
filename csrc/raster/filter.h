// Resampling along one axis, in 16-bit fixed point, so that every device gives the same bytes.
#pragma once

#include "common.h"

namespace collage {

enum class Filter { kTent = 1, kLanczos = 3 };  // the value is the radius

constexpr int kWholeWeight = 1 << 14;  // what a sample's weights add up to

// `count` samples of a line of pixels. Its table lies in the rasterizer's scratch memory.
struct Axis {
  double origin, step;  // sample i lies at origin + i * step; pixel k lies at k
  float width;          // the filter's stretch, above 1 where it shrinks
  Filter filter;
  int count, taps;
  int limit;  // the length of the line, or 0 where the caller has padded it
  size_t table;

  HOST_DEVICE size_t table_bytes() const { return size_t(count) * (sizeof(int32_t) + taps * sizeof(int16_t)); }
  HOST_DEVICE int32_t* firsts(uint8_t* scratch) const { return reinterpret_cast<int32_t*>(scratch + table); }
  HOST_DEVICE int16_t* weights(uint8_t* scratch, int i) const {
    return reinterpret_cast<int16_t*>(firsts(scratch) + count) + size_t(i) * taps;
  }
  HOST_DEVICE double position(int i) const {
    return limit ? clamp(origin + i * step, 0.0, limit - 1.0) : origin + i * step;
  }
  HOST_DEVICE int first(int i) const {
    const int tap = int(floor(position(i) - 0.5 * taps)) + 1;
    return limit ? clamp(tap, 0, limit - taps) : tap;
  }
};

HOST_DEVICE float filter_weight(Filter filter, float x) {
  if (filter == Filter::kTent) return greater(1 - fabsf(x), 0.f);
  // sinc(x) sinc(x / 3) as its zeros times a fitted polynomial, within 3e-4: no sine, no division.
  const float s = lesser(x * x, 9.f);
  const float last = 1 - s * (1 / 9.f);
  return (1 - s) * (1 - s * 0.25f) * last * last *
         (1 + s * (-0.3541096f + s * (0.05645495f + s * (-0.00481345f + s * 0.00017754f))));
}

// Fills the table for the samples from `start` on, kLanes of them side by side.
template <int kLanes = 1>
HOST_DEVICE void fill_taps(const Axis axis, int start, uint8_t* scratch) {
  const int lanes = lesser(kLanes, axis.count - start);
  float offsets[kLanes] = {};
  for (int k = 0; k < lanes; ++k) {
    const int first = axis.firsts(scratch)[start + k] = axis.first(start + k);
    offsets[k] = float(first - axis.position(start + k));
  }
  const float shrink = 1 / axis.width;
  const auto add_tap = [&](float* sums, int tap) {
    SIMD_LOOP
    for (int k = 0; k < kLanes; ++k) sums[k] += filter_weight(axis.filter, (offsets[k] + tap) * shrink);
  };
  float totals[kLanes] = {}, gains[kLanes];
  for (int tap = 0; tap < axis.taps; ++tap) add_tap(totals, tap);
  for (int k = 0; k < kLanes; ++k) gains[k] = kWholeWeight / totals[k];

  // Rounding the running sum makes the weights add up to exactly one.
  float sums[kLanes] = {};
  int given[kLanes] = {}, weights[kLanes];
  for (int tap = 0; tap < axis.taps; ++tap) {
    add_tap(sums, tap);
    SIMD_LOOP
    for (int k = 0; k < kLanes; ++k) {
      // The shift keeps what is truncated positive.
      const int due = int(sums[k] * gains[k] + (kWholeWeight + 0.5f)) - kWholeWeight;
      weights[k] = due - given[k];
      given[k] = due;
    }
    for (int k = 0; k < lanes; ++k) axis.weights(scratch, start + k)[tap] = int16_t(weights[k]);
  }
}

// A pixel's distance from mid-grey, in 256ths of a level.
HOST_DEVICE int16_t centred(uint8_t pixel) { return int16_t((pixel - 128) * 256); }

// That times a weight, in 128ths of a level. In this form GCC makes it one instruction.
HOST_DEVICE int16_t weigh(int16_t centred, int16_t weight) {
  return int16_t((((int32_t(centred) * weight) >> 14) + 1) >> 1);
}

HOST_DEVICE int16_t to_level(int16_t sum) {
  return int16_t(clamp<int16_t>(int16_t(int16_t(sum + 64) >> 7), -128, 127) + 128);
}

// With more taps than this, the rounding of each product adds up to whole grey levels. Such sums are exact.
constexpr int kMostRoundedTaps = 256;

HOST_DEVICE uint8_t exact_to_level(int32_t sum) { return uint8_t(to_level(int16_t((sum >> 7) - 128 * 128))); }

// One term of a sum of that many taps.
HOST_DEVICE int32_t tap_product(uint8_t pixel, int16_t weight, int taps) {
  return taps > kMostRoundedTaps ? pixel * weight : weigh(centred(pixel), weight);
}

HOST_DEVICE uint8_t level_of_sum(int32_t sum, int taps) {
  return taps > kMostRoundedTaps ? exact_to_level(sum) : uint8_t(to_level(int16_t(sum)));
}

template <int kChannels = 3>
HOST_DEVICE void filter_pixel(const uint8_t* first, ptrdiff_t stride, const int16_t* weights, int taps, uint8_t* out) {
  int32_t sums[kChannels] = {};
  for (int tap = 0; tap < taps; ++tap, first += stride)
    for (int c = 0; c < kChannels; ++c) sums[c] += tap_product(first[c], weights[tap], taps);
  for (int c = 0; c < kChannels; ++c) out[c] = level_of_sum(sums[c], taps);
}

}  // namespace collage
