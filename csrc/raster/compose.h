// How a card is laid on one pixel: its outline, frame, shadow and mask. The CPU and the GPU share this arithmetic.
#pragma once

#include "raster/raster.h"

namespace collage {

constexpr float kShadowDarkness = 0.5f;
constexpr float kShadowDrop = 0.25f;   // how far a shadow lies below its card, in shadow widths
constexpr float kShadowSpread = 0.7f;  // how far it reaches outside its own outline, in shadow widths

// In a blend, every card has some weight wherever it lies, so that no background comes through between two masks.
constexpr float kLeastWeight = 1.f / 1024;

HOST_DEVICE float lerp(float from, float to, float share) { return from + (to - from) * share; }

// The two samples on either side of a position, and the share of the second.
struct TexelPair {
  int first, second;
  float share;
};

HOST_DEVICE TexelPair between(float position, int count) {
  const float inside = clamp(position, 0.f, float(count - 1));
  const int first = int(inside);
  return {first, lesser(first + 1, count - 1), inside - float(first)};
}

// Bilinear interpolation, down and then across.
template <int kChannels>
HOST_DEVICE void sample_decal(const PlacedDecal& decal, float x, float y, float* levels) {
  const TexelPair column = between(decal.column.at(x, y), decal.width);
  const TexelPair row = between(decal.row.at(x, y), decal.height);
  const uint8_t* upper = decal.levels + size_t(row.first) * decal.width * kChannels;
  const uint8_t* lower = decal.levels + size_t(row.second) * decal.width * kChannels;
  for (int c = 0; c < kChannels; ++c) {
    const int left = column.first * kChannels + c;
    const int right = column.second * kChannels + c;
    levels[c] =
        lerp(lerp(upper[left], lower[left], row.share), lerp(upper[right], lower[right], row.share), column.share);
  }
}

// From 0 to 255.
HOST_DEVICE float mask_at(const CardPlan& card, float x, float y) {
  float level = 255;
  if (card.mask.levels) sample_decal<1>(card.mask, x, y, &level);
  return level;
}

// Replaces a texel by the card's fill, as far as it lies outside the photo.
HOST_DEVICE void fill_texel(const CardPlan& card, int x, int y, uint8_t* texel) {
  const float outside_x = fabsf(card.photo_across.at(float(x), float(y))) - card.photo_across.half;
  const float outside_y = fabsf(card.photo_down.at(float(x), float(y))) - card.photo_down.half;
  const float outside = saturate((greater(outside_x, outside_y) + 0.5f) / card.fill_fade);
  if (outside == 0) return;
  float fill[3];
  sample_decal<3>(card.fill, float(x), float(y), fill);
  for (int c = 0; c < 3; ++c) texel[c] = uint8_t(lerp(texel[c], fill[c], outside) + 0.5f);
}

// The signed distance from a box with round corners that is centred on the origin.
HOST_DEVICE float distance_outside(float x, float y, float half_width, float half_height, float radius) {
  const float dx = fabsf(x) - half_width + radius;
  const float dy = fabsf(y) - half_height + radius;
  const float outside_x = greater(dx, 0.f);
  const float outside_y = greater(dy, 0.f);
  return sqrtf(outside_x * outside_x + outside_y * outside_y) + lesser(greater(dx, dy), 0.f) - radius;
}

HOST_DEVICE float smooth_step(float t) {
  t = saturate(t);
  return t * t * (3 - 2 * t);
}

// The divisors are kept above zero, rather than tested, so that loops over pixels have no branches.
constexpr float kLeastLength = 1e-3f;

HOST_DEVICE float fade(const Ruler& ruler, float position) {
  const float low = smooth_step((ruler.half + position) * (1 / greater(ruler.fade_low, kLeastLength)));
  const float high = smooth_step((ruler.half - position) * (1 / greater(ruler.fade_high, kLeastLength)));
  return greater(low, float(ruler.fade_low == 0)) * greater(high, float(ruler.fade_high == 0));
}

constexpr float kEdgeWidth = 0.5f;  // an edge is smoothed this many pixels to either side

struct Range {
  float low, high;
  HOST_DEVICE bool has(float value) const { return low <= value && value <= high; }
};

// Where along one of its rulers a card shows its photo alone, clear of its edges, corners and fades.
HOST_DEVICE Range solid_range(const CardPlan& card, const Ruler& ruler) {
  constexpr float kCornerDepth = 0.3f;  // a round corner cuts no deeper than this many radii into both sides
  const float half = ruler.half - kEdgeWidth - kCornerDepth * card.finish.corner;
  return {ruler.fade_low - half, half - ruler.fade_high};
}

// The shares of a pixel that a card's photo, its photo and frame together, and its shadow cover.
struct Cover {
  float photo, card, shadow;
};

HOST_DEVICE Cover cover_at(const CardPlan& card, float x, float y) {
  const Finish& finish = card.finish;
  const float u = card.across.at(x, y);
  const float v = card.down.at(x, y);
  const float from_photo = distance_outside(u, v, card.across.half, card.down.half, finish.corner);

  const float half_width = card.across.half + finish.frame;
  const float half_height = card.down.half + finish.frame + finish.caption_band / 2;
  const float framed_v = v - finish.caption_band / 2;
  const float corner = finish.corner + finish.frame * float(finish.corner > 0);
  const float from_card = distance_outside(u, framed_v, half_width, half_height, corner);

  const float from_shadow =
      distance_outside(u, framed_v - kShadowDrop * finish.shadow, half_width, half_height, corner);
  const float shade = saturate(kShadowSpread - from_shadow * (1 / greater(finish.shadow, kLeastLength)));

  // The lesser of the edge's ramp and the fade, not their product: two narrow fades then still add up to one.
  const float faded = fade(card.across, u) * fade(card.down, v);
  return {lesser(saturate(0.5f - from_photo), faded), lesser(saturate(0.5f - from_card), faded),
          kShadowDarkness * shade * shade * float(finish.shadow > 0)};
}

// Laying a card on a premultiplied pixel: pixel * keep + photo * photo + frame colour * frame.
// `alpha` is the pixel's alpha afterwards; in a blend, the sum of the weights so far.
struct Mix {
  float keep, photo, frame, alpha;
};

// A card fills a pixel's empty share before it hides anything. So two cards that meet inside a pixel,
// or fade into each other, let no background through.
HOST_DEVICE Mix stacked_mix(const CardPlan& card, float x, float y, float mask, float alpha) {
  const Cover cover = cover_at(card, x, y);
  const float opacity = cover.card * (mask * (1 / 255.f));
  const float shaded = alpha + cover.shadow * (1 - alpha);
  const float unhidden = lesser((1 - opacity) / greater(shaded, 1e-6f), 1.f);
  const float keep = (1 - cover.shadow * card.shades_cards) * unhidden;
  return {keep, cover.photo, cover.card - cover.photo, lesser(shaded + opacity, 1.f)};
}

// A running weighted mean. A mask at its top level starts it afresh, so that what lies below need not be drawn.
HOST_DEVICE Mix blended_mix(const CardPlan& card, float x, float y, float mask, float weights) {
  const bool inside = (fabsf(card.across.at(x, y)) <= card.across.half) & (fabsf(card.down.at(x, y)) <= card.down.half);
  const bool solid = inside & (mask >= 255);
  const float weight = greater(mask * (1 / 255.f), kLeastWeight) * float(inside);
  const float share = greater(weight / greater(weights + weight, kLeastWeight), float(solid));
  return {1 - share, share, 0, weights * float(!solid) + weight};
}

HOST_DEVICE uint8_t mix_level(const Mix& mix, uint8_t below, uint8_t photo, float frame) {
  return uint8_t(lesser(int(below * mix.keep + photo * mix.photo + frame * mix.frame + 0.5f), 255));
}

// A blended pixel is opaque if any card has weight there.
HOST_DEVICE float alpha_of_weights(float weights) { return float(weights > 0); }

HOST_DEVICE uint8_t over_background(uint8_t level, float alpha, float background) {
  return uint8_t(lesser(int(level + (1 - alpha) * background + 0.5f), 255));
}

HOST_DEVICE uint8_t alpha_level(float alpha) { return uint8_t(alpha * 255 + 0.5f); }

}  // namespace collage
