// SplitMix64: unlike the standard distributions, it gives the same numbers on every platform.
#pragma once

#include <cstdint>

namespace collage {

struct Random {
  uint64_t state;

  uint32_t next() {
    uint64_t z = state += 0x9E3779B97F4A7C15ull;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
    return uint32_t((z ^ (z >> 31)) >> 32);
  }
  int below(int limit) { return int((uint64_t(next()) * limit) >> 32); }
  float uniform() { return float((next() >> 8) + 1) * (1.f / (1 << 24)); }  // above 0, up to 1
};

}  // namespace collage
