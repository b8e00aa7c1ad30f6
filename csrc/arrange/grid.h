// A grid cuts the canvas into one cell a photo. This is what a grid costs, and the two searches for a cheap one.
#pragma once

#include <cstring>

#include "common.h"

namespace collage {

// A photo's best crop is tabulated at this many cell shapes, evenly in log(cell aspect / photo aspect).
constexpr int kShapes = 41;
constexpr float kShapeStep = 0.06f;

struct Place {
  float log_aspect;
  float log_area, least_log_area, most_log_area;  // in canvas units
  float centre_pull;
};

// What a photo asks of its cell: one row of the `wishes` array of collage_engine.wishes.
struct Wish : Place {
  float colour[3];
  float crop_costs[kShapes];
};

struct Cell {
  float left, top, right, bottom;
};

// Each side of a cell is an index into the grid's seams. The first four are the canvas's own sides,
// and a grid of n cells has room for n + 3.
struct Sides {
  int32_t left, top, right, bottom;
};

struct Canvas {
  float width, height;
};

// Within 2e-4, at a fifth of the library's time; the search takes millions.
inline float quick_log(float x) {
  uint32_t bits;
  std::memcpy(&bits, &x, 4);
  const float exponent = float(int(bits >> 23) - 127);
  bits = (bits & 0x7FFFFF) | 0x3F800000;
  std::memcpy(&x, &bits, 4);
  return 0.69314718f * exponent - 1.7417939f +
         x * (2.8212026f + x * (-1.4699568f + x * (0.44717955f - 0.056570851f * x)));
}

// The photo's table starts at `costs[first]`.
inline float crop_cost(const Place& wish, const float* costs, int first, float log_aspect) {
  const float at = (log_aspect - wish.log_aspect) * (1 / kShapeStep) + kShapes / 2;
  const float inside = clamp(at, 0.f, kShapes - 1.001f);
  const int k = int(inside);
  const float low = costs[first + k], high = costs[first + k + 1];
  return low + (high - low) * (inside - k) + 0.5f * fabsf(at - inside);
}

// Size, shape and place, whatever the crop.
inline float place_cost(const Place& wish, const Cell& cell, Canvas canvas, float log_width, float log_height) {
  constexpr float kArea = 0.5f, kBounds = 25.f, kShape = 0.15f, kSliver = 6.f, kSliverFrom = 0.7f;
  const float log_area = log_width + log_height, log_aspect = log_width - log_height, off = log_area - wish.log_area;
  const float beyond = greater(wish.least_log_area - log_area, 0.f) + greater(log_area - wish.most_log_area, 0.f);
  // A panorama in a long cell is no sliver.
  const float thin = greater(log_aspect - greater(wish.log_aspect, kSliverFrom), 0.f) +
                     greater(lesser(wish.log_aspect, -kSliverFrom) - log_aspect, 0.f);
  const float x = (cell.left + cell.right) / canvas.width - 1, y = (cell.top + cell.bottom) / canvas.height - 1;
  return kArea * off * off + kBounds * beyond * (1 + beyond) + kShape * log_aspect * log_aspect +
         kSliver * thin * thin + wish.centre_pull * (x * x + y * y);
}

inline float cell_cost(const Place& wish, const float* costs, int first, const Cell& cell, Canvas canvas) {
  const float log_width = quick_log(cell.right - cell.left), log_height = quick_log(cell.bottom - cell.top);
  return crop_cost(wish, costs, first, log_width - log_height) + place_cost(wish, cell, canvas, log_width, log_height);
}

inline float cell_cost(const Wish& wish, const Cell& cell, Canvas canvas) {
  return cell_cost(wish, wish.crop_costs, 0, cell, canvas);
}

// Adds to each cell's cost what neighbours that look alike, and a lopsided canvas, cost. Returns the sum added.
float add_company_costs(const Wish* const* wishes, const Cell* cells, int count, float* costs);

// Slides the seams to fit the photos. Returns the grid's whole cost; `costs` gets each cell's, less its crop's.
float fit_seams(const Wish* wishes, const Sides* sides, int count, float* seams, float* costs);

// Anneals slicing trees.
void search_grid(const Wish* wishes, int count, Canvas canvas, uint64_t seed, int threads, Sides* sides, float* seams);

}  // namespace collage
