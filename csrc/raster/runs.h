// Which pixels of a row each card must draw on the CPU, so that no time goes into what other cards hide.
#pragma once

#include <vector>

#include "raster/compose.h"

namespace collage {

struct Span {
  int left, right;
  bool empty() const { return left >= right; }
  int size() const { return right - left; }
  // The overlap, or an empty span inside `outer`.
  Span within(Span outer) const {
    const int low = clamp(left, outer.left, outer.right);
    return {low, clamp(right, low, outer.right)};
  }
  // The least span that holds both.
  Span with(Span other) const { return empty() ? other : Span{lesser(left, other.left), greater(right, other.right)}; }
};

// A stretch of one row that one card draws. Each span lies inside the one before it.
struct Run {
  int card;  // its position in the collage's plan
  int y;
  Span all;       // with the frame and the shadow
  Span pictured;  // with the photo
  Span solid;     // with nothing but the photo

  Run within(Span outer) const {
    const Span new_all = all.within(outer);
    const Span new_pictured = pictured.within(new_all);
    return {card, y, new_all, new_pictured, solid.within(new_pictured)};
  }
};

// The part of `span` in row y where the ramp lies in the range.
inline Span narrowed(Span span, const Ramp& ramp, int y, Range range) {
  const Span nothing{span.left, span.left};
  const float from = range.low - ramp.at(0, float(y));
  const float to = range.high - ramp.at(0, float(y));
  if (from > to) return nothing;
  if (ramp.per_x == 0) return from > 0 || to < 0 ? nothing : span;
  const float a = from / ramp.per_x;
  const float b = to / ramp.per_x;
  const int left = int(clamp(std::ceil(lesser(a, b)), float(span.left), float(span.right)));
  return {left, int(clamp(std::floor(greater(a, b)) + 1, float(left), float(span.right)))};
}

// The longest part of `span` in row y where a mask is at its top level. A tilted mask is not searched.
inline Span solid_in_mask(Span span, const PlacedDecal& mask, int y) {
  if (mask.row.per_x != 0) return {span.left, span.left};
  const TexelPair row = between(mask.row.at(0, float(y)), mask.height);
  const uint8_t* upper = mask.levels + size_t(row.first) * mask.width;
  const uint8_t* lower = mask.levels + size_t(row.second) * mask.width;
  Span longest{0, 0};
  for (int x = 0, start = 0; x < mask.width; ++x) {
    if ((upper[x] & lower[x]) != 255) start = x + 1;
    if (x + 1 - start > longest.size()) longest = {start, x + 1};
  }
  return narrowed(span, mask.column, y, {float(longest.left), float(longest.right - 1)});
}

// All that a card would draw in row y, were it alone.
inline Run cross(const CardPlan& card, int position, int y) {
  const auto inside = [&](Span span, Range across, Range down) {
    return narrowed(narrowed(span, card.across, y, across), card.down, y, down);
  };
  const auto around = [&](Span span, float margin, float more_below) {
    const float half_width = card.across.half + margin;
    const float half_height = card.down.half + margin;
    return inside(span, {-half_width, half_width}, {-half_height, half_height + more_below});
  };
  const Span all = around({card.touched.left, card.touched.right}, card.reach, card.finish.caption_band);
  const Span columns = card.pictured.has_row(y) ? Span{card.pictured.left, card.pictured.right} : Span{};
  const Span pictured = around(columns.within(all), kEdgeWidth, 0);
  Span solid = inside(pictured, solid_range(card, card.across), solid_range(card, card.down));
  if (card.mask.levels) solid = solid_in_mask(solid, card.mask, y);
  return {position, y, all, pictured, solid};
}

// Appends the runs of row y in drawing order. `crossings` is working memory.
inline void find_runs(const CardPlan* cards, int count, int y, std::vector<Run>& crossings, std::vector<Run>& runs) {
  crossings.clear();
  for (int k = 0; k < count; ++k)
    if (cards[k].touched.has_row(y)) crossings.push_back(cross(cards[k], k, y));

  for (const Run& own : crossings) {
    for (Span rest = own.all; !rest.empty();) {
      Span hidden{rest.right, rest.right};
      for (const Run& other : crossings) {
        const Span part = other.solid.within(rest);
        if (other.card > own.card && !part.empty() && part.left < hidden.left) hidden = part;
      }
      if (rest.left < hidden.left) runs.push_back(own.within({rest.left, hidden.left}));
      rest.left = hidden.right;
    }
  }
}

}  // namespace collage
