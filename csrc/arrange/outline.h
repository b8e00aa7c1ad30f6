// The blank part of the canvas, exactly. Its boundary is made of the edges that no card covers, and by Green's theorem
// its area is a sum over those edges. Each card's part of the sum depends on its neighbours alone.
#pragma once

#include "arrange/plate.h"

namespace collage {

enum Side { kLeft, kTop, kRight, kBottom };
constexpr int kSides = 4;

// One rectangle's part of the blank's boundary.
struct Outline {
  float area;             // its part of the sum; only the total means anything
  float exposed[kSides];  // the length of each side that borders on blank

  HOST_DEVICE float length() const { return exposed[0] + exposed[1] + exposed[2] + exposed[3]; }
};

// The parts of an edge that are not yet covered, in shares of its length.
class Gaps {
 public:
  HOST_DEVICE void reset(float low, float high) {
    count_ = low < high;
    low_[0] = low;
    high_[0] = high;
  }

  HOST_DEVICE void cover(float low, float high) {
    for (int k = count_ - 1; k >= 0; --k) {
      if (high <= low_[k] || low >= high_[k]) continue;
      if (high < high_[k] && count_ < kMost) {  // a part is left after the cover
        low_[count_] = high;
        high_[count_++] = high_[k];
      }
      high_[k] = low;
      if (low <= low_[k]) {  // nothing is left before it
        low_[k] = low_[--count_];
        high_[k] = high_[count_];
      }
    }
  }

  HOST_DEVICE bool empty() const { return count_ == 0; }

  HOST_DEVICE float total() const {
    float sum = 0;
    for (int k = 0; k < count_; ++k) sum += high_[k] - low_[k];
    return sum;
  }

 private:
  static constexpr int kMost = kMaxCards / 4;
  int count_;
  float low_[kMost], high_[kMost];
};

// A rectangle's four edges, running clockwise.
struct Edges {
  float x[kSides], y[kSides], dx[kSides], dy[kSides];

  HOST_DEVICE explicit Edges(const Tilted& box) {
    constexpr float kStartAcross[kSides] = {-1, -1, 1, 1};
    constexpr float kStartDown[kSides] = {1, -1, -1, 1};
    for (int side = 0; side < kSides; ++side) {
      const Point start = box.to_canvas(kStartAcross[side] * box.half_width, kStartDown[side] * box.half_height);
      x[side] = start.x;
      y[side] = start.y;
    }
    for (int side = 0; side < kSides; ++side) {
      dx[side] = x[(side + 1) % kSides] - x[side];
      dy[side] = y[(side + 1) % kSides] - y[side];
    }
  }

  // The part of each edge that lies inside `box`, in shares. Where there is none, low is not below high.
  HOST_DEVICE void clip(const Tilted& box, float* low, float* high) const {
    constexpr float kNeverZero = 1e-20f;
    SIMD_LOOP
    for (int side = 0; side < kSides; ++side) {
      const Point start = box.to_own({x[side], y[side]});
      const float per_u = 1 / (box.cos * dx[side] + box.sin * dy[side] + kNeverZero);
      const float per_v = 1 / (box.cos * dy[side] - box.sin * dx[side] + kNeverZero);
      const float left = (-box.half_width - start.x) * per_u;
      const float right = (box.half_width - start.x) * per_u;
      const float top = (-box.half_height - start.y) * per_v;
      const float bottom = (box.half_height - start.y) * per_v;
      low[side] = greater(greater(lesser(left, right), lesser(top, bottom)), 0.f);
      high[side] = lesser(lesser(greater(left, right), greater(top, bottom)), 1.f);
    }
  }
};

// The part of the plane that the cards should fill. It gives way as the cards do, less a little to spare.
HOST_DEVICE Rect area_to_fill(const Rules& rules) {
  constexpr float kSpare = 0.1f;
  const float inset = lesser(solid_inset(rules) - kSpare * rules.overlap, lesser(rules.width, rules.height) / 4);
  return rules.canvas().grown(rules.bleed - inset);
}

constexpr int kTheCanvas = -1;

// The outline of one card, or of the canvas itself.
HOST_DEVICE Outline trace_outline(const Rules& rules, const Plate* plates, int card, Nearby nearby) {
  const Rect to_fill = area_to_fill(rules);
  const Tilted box = card == kTheCanvas ? upright(to_fill) : plates[card].solid;
  const Edges edges(box);
  float low[kSides] = {0, 0, 0, 0}, high[kSides] = {1, 1, 1, 1};
  if (card != kTheCanvas) edges.clip(upright(to_fill), low, high);
  Gaps gaps[kSides];
  for (int side = 0; side < kSides; ++side) gaps[side].reset(low[side], high[side]);

  for (int other : nearby) {
    const Rect& bounds = plates[other].bounds;
    const bool may_cover =
        card == kTheCanvas ? !lies_inside(bounds, to_fill) : boxes_overlap(bounds, plates[card].bounds);
    if (other == card || !may_cover) continue;
    edges.clip(plates[other].solid, low, high);
    for (int side = 0; side < kSides; ++side)
      if (low[side] < high[side]) gaps[side].cover(low[side], high[side]);
  }

  // The blank lies inside the canvas's edges and outside the cards'.
  const float sign = card == kTheCanvas ? 1.f : -1.f;
  Outline outline{};
  for (int side = 0; side < kSides; ++side) {
    if (gaps[side].empty()) continue;
    const float share = gaps[side].total();
    outline.area += sign * share * (edges.x[side] * edges.dy[side] - edges.y[side] * edges.dx[side]) / 2;
    outline.exposed[side] = share * 2 * (side % 2 ? box.half_width : box.half_height);
  }
  return outline;
}

// The sum of all the outlines.
struct Blank {
  double area, length;

  HOST_DEVICE void add(const Outline& outline, double sign = 1) {
    area += sign * outline.area;
    length += sign * outline.length();
  }

  // The area alone would let small holes stay, since it shrinks with the square of their size. Their edge does not.
  HOST_DEVICE float cost(const Terms& weights, float card_side, Terms& costs) const {
    costs.blank = weights.blank * positive(float(area)) / squared(card_side);
    costs.blank_edge = weights.blank_edge * positive(float(length)) / card_side;
    return costs.blank + costs.blank_edge;
  }
};

}  // namespace collage
