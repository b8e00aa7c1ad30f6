// The separate patches of a map, such as the faces in a face map.
#pragma once

#include <vector>

#include "arrange/records.h"

namespace collage {

struct Blob {
  Rect box;    // in shares of the map
  float peak;  // its highest value
  float mass;  // the sum of its values
};

// A blob is a connected set of cells above `level`.
inline std::vector<Blob> find_blobs(const float* map, float level) {
  std::vector<Blob> blobs;
  bool taken[kMapCells] = {};
  std::vector<int> pending;
  for (int first = 0; first < kMapCells; ++first) {
    if (taken[first] || map[first] <= level) continue;
    Blob blob{};
    float by_column[kMapSide] = {}, by_row[kMapSide] = {};  // the highest value in each
    const auto take = [&](int row, int column) {
      const int cell = row * kMapSide + column;
      if (row < 0 || row >= kMapSide || column < 0 || column >= kMapSide || taken[cell] || map[cell] <= level) return;
      taken[cell] = true;
      pending.push_back(cell);
      by_column[column] = greater(by_column[column], map[cell]);
      by_row[row] = greater(by_row[row], map[cell]);
      blob.peak = greater(blob.peak, map[cell]);
      blob.mass += map[cell];
    };
    take(first / kMapSide, first % kMapSide);
    while (!pending.empty()) {
      const int row = pending.back() / kMapSide;
      const int column = pending.back() % kMapSide;
      pending.pop_back();
      take(row - 1, column);
      take(row + 1, column);
      take(row, column - 1);
      take(row, column + 1);
    }

    // A cell's value is about the share of it that the blob fills, which places each side within its cell.
    const auto extent = [&](const float* highest, float& low, float& high) {
      int start = 0, end = kMapSide - 1;
      while (highest[start] == 0) ++start;
      while (highest[end] == 0) --end;
      low = (start + 1 - highest[start] / blob.peak) / kMapSide;
      high = (end + highest[end] / blob.peak) / kMapSide;
    };
    extent(by_column, blob.box.left, blob.box.right);
    extent(by_row, blob.box.top, blob.box.bottom);
    blobs.push_back(blob);
  }
  return blobs;
}

}  // namespace collage
