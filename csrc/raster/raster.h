// The rasterizer's plan and its per-pixel arithmetic.
//
// A tilt factors into a scaling and two shears. So each card is first scaled to a texture, and then
// the texture's columns and rows slide into place. All four passes are one-dimensional filters.
#pragma once

#include <vector>

#include "raster/filter.h"

namespace collage {

struct Photo {
  const uint8_t* pixels;
  int width, height;
  ptrdiff_t row_stride;
  int pixel_stride;  // 3, or 4 with a byte of padding
};

// How cards are dressed. Lengths are in canvas units when given, and in pixels once planned.
struct Finish {
  float border, corner, shadow;
  float border_colour[3], background[3];
};

struct RasterJob {
  const Photo* photos;  // [collages, count]
  const Card* cards;    // [collages, count]
  const Box* views;     // [collages]: the part of the canvas that fills the output
  int collages, count, width, height;
  Filter filter;
  Finish finish;
  uint8_t* pixels;  // [collages, height, width, 3]
  int16_t* owners;  // [collages, height, width] or null: the card that shows, or -1
  uint8_t* alpha;   // [collages, height, width] or null
};

// A pixel's signed distance from a card's middle, along one of the card's own axes.
struct Ruler {
  float per_x, per_y, at_origin;
  float half;                 // half the card's extent
  float fade_low, fade_high;  // feather at each end
  HOST_DEVICE float at(float x, float y) const { return per_x * x + (per_y * y + at_origin); }
};

// A box of output pixels, perhaps empty.
struct Area {
  int left, top, right, bottom;
  HOST_DEVICE bool has_row(int y) const { return top <= y && y < bottom; }
  HOST_DEVICE bool has(int x, int y) const { return left <= x && x < right && has_row(y); }
};

struct CardPlan {
  Photo photo;
  int index;
  float shades_cards;  // 1, or 0 where all cards share a layer and only the background takes shadows
  Finish finish;
  Ruler across, down;
  float reach;                // how far border and shadow extend past the card
  Area touched, pictured;     // the output pixels that all of it can touch, and that its photo can
  Axis scale_x, scale_y;      // texture column or row -> photo
  Axis shear_y;               // texture column -> its texture row, relative to the output row
  Axis shear_x;               // output row - pictured.top -> its texture column, relative to the output column
  int first_column, columns;  // the photo's columns that are read
  size_t texture, texture_stride;
  // The photo after scale_y alone, and the texture after shear_y. The CPU keeps only a few rows of each.
  size_t squeezed, slid;

  HOST_DEVICE const Axis& axis(int which) const {
    return which == 0 ? scale_x : which == 1 ? scale_y : which == 2 ? shear_y : shear_x;
  }
};

struct RasterPlan {
  std::vector<CardPlan> cards;  // [collages, count], each collage from its lowest layer up
  size_t scratch_bytes;
};

// Vector loops read and write whole blocks, so rows carry this many spare bytes.
constexpr int kBlock = 64;

// Pixels are transposed four by four, so textures have spare rows too.
inline size_t in_quads(int count) { return (size_t(count) + 3) / 4 * 4; }

struct Rows {
  int top, bottom;
};

RasterPlan plan_raster(const RasterJob& job, Rows rows, bool keep_passes);
void rasterize_on_cpu(const RasterJob& job, int threads);

// The shares of a pixel that a card's photo, its photo and border together, and its shadow cover.
struct Cover {
  float photo, card, shadow;
};

HOST_DEVICE float distance_outside(float x, float y, float half_width, float half_height, float radius) {
  const float dx = fabsf(x) - half_width + radius, dy = fabsf(y) - half_height + radius;
  const float outside_x = greater(dx, 0.f), outside_y = greater(dy, 0.f);
  return sqrtf(outside_x * outside_x + outside_y * outside_y) + lesser(greater(dx, dy), 0.f) - radius;
}

HOST_DEVICE float smooth_step(float t) {
  t = saturate(t);
  return t * t * (3 - 2 * t);
}

HOST_DEVICE float fade(const Ruler& ruler, float position) {
  const float low = smooth_step((ruler.half + position) * (1 / greater(ruler.fade_low, 1e-3f)));
  const float high = smooth_step((ruler.half - position) * (1 / greater(ruler.fade_high, 1e-3f)));
  return greater(low, float(ruler.fade_low == 0)) * greater(high, float(ruler.fade_high == 0));
}

HOST_DEVICE Cover cover_at(const CardPlan& card, float x, float y) {
  constexpr float kShadowDepth = 0.5f, kShadowDrop = 0.25f;
  const Finish& finish = card.finish;
  const float u = card.across.at(x, y), v = card.down.at(x, y);
  const float half_width = card.across.half + finish.border, half_height = card.down.half + finish.border;
  const float corner = finish.corner + finish.border * float(finish.corner > 0);
  const float faded = fade(card.across, u) * fade(card.down, v);
  const float from_photo = distance_outside(u, v, card.across.half, card.down.half, finish.corner);
  const float from_card = distance_outside(u, v, half_width, half_height, corner);
  const float from_shadow = distance_outside(u, v - kShadowDrop * finish.shadow, half_width, half_height, corner);
  const float shade = saturate(0.7f - from_shadow * (1 / greater(finish.shadow, 1e-3f)));
  // Not a product: two narrow fades add up to one only if the edge's own ramp leaves them alone.
  return {lesser(saturate(0.5f - from_photo), faded), lesser(saturate(0.5f - from_card), faded),
          kShadowDepth * shade * shade * float(finish.shadow > 0)};
}

// Laying a card on a premultiplied pixel: pixel * keep + photo * photo + border colour * border.
struct Mix {
  float keep, photo, border, alpha;
};

// A card fills a pixel's empty share before it hides anything. So two cards that meet inside a pixel,
// or fade into each other, let no background through.
HOST_DEVICE Mix mix_at(const CardPlan& card, float x, float y, float alpha) {
  const Cover cover = cover_at(card, x, y);
  const float shaded = alpha + cover.shadow * (1 - alpha);
  const float keep = (1 - cover.shadow * card.shades_cards) * lesser((1 - cover.card) / greater(shaded, 1e-6f), 1.f);
  return {keep, cover.photo, cover.card - cover.photo, lesser(shaded + cover.card, 1.f)};
}

HOST_DEVICE uint8_t mix_level(const Mix& mix, uint8_t below, uint8_t photo, float border) {
  return uint8_t(lesser(int(below * mix.keep + photo * mix.photo + border * mix.border + 0.5f), 255));
}

HOST_DEVICE bool takes_pixel(const Mix& mix, int16_t owner) {
  return mix.photo >= 0.5f || (owner < 0 && mix.photo > 0);
}

HOST_DEVICE uint8_t over_background(uint8_t level, float alpha, float background) {
  return uint8_t(lesser(int(level + (1 - alpha) * background + 0.5f), 255));
}

HOST_DEVICE uint8_t alpha_level(float alpha) { return uint8_t(alpha * 255 + 0.5f); }

}  // namespace collage
