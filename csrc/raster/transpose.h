// Transposing pixels, four by four.
#pragma once

#include <cstring>

#include "common.h"

namespace collage {

// Pixels lie kFrom bytes apart in the rows read, and kTo in those written. Each row is read and written as 16 bytes.
template <int kFrom, int kTo>
void transpose_quad(const uint8_t* from, size_t from_stride, uint8_t* to, size_t to_stride) {
#if defined(__clang__) || __GNUC__ >= 12
  using Bytes = uint8_t __attribute__((vector_size(16)));
  using Pixels = uint32_t __attribute__((vector_size(16)));
  const auto load = [&](int row) {
    Bytes b;
    std::memcpy(&b, from + row * from_stride, 16);
    return Pixels(kFrom == 4 ? b : __builtin_shufflevector(b, b, 0, 1, 2, 3, 3, 4, 5, 6, 6, 7, 8, 9, 9, 10, 11, 12));
  };
  const auto store = [&](int row, Pixels pixels) {
    Bytes b = Bytes(pixels);
    if (kTo == 3) b = __builtin_shufflevector(b, b, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
    std::memcpy(to + row * to_stride, &b, 16);
  };
  const auto low = [](Pixels a, Pixels b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
  const auto high = [](Pixels a, Pixels b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
  const Pixels a = load(0);
  const Pixels b = load(1);
  const Pixels c = load(2);
  const Pixels d = load(3);
  store(0, low(low(a, c), low(b, d)));
  store(1, high(low(a, c), low(b, d)));
  store(2, low(high(a, c), high(b, d)));
  store(3, high(high(a, c), high(b, d)));
#else
  for (int row = 0; row < 4; ++row)
    for (int x = 0; x < 4; ++x) std::memcpy(to + row * to_stride + x * kTo, from + x * from_stride + row * kFrom, 4);
#endif
}

}  // namespace collage
