// The rasterizer's job, and the plan that the CPU and the GPU both draw from.
//
// A tilt factors into a scaling and two shears. So each card's photo is first scaled to a texture, and then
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

// A small packed image that is stretched over a card: a mask, or the fill around a photo.
struct Decal {
  const uint8_t* levels;  // null where the card has none
  int width, height;
  Box box;  // what it covers, in shares of the card
};

// How the cards look. Lengths are in canvas units when given, and in pixels once planned.
struct Finish {
  float frame;         // its width, outside the card's size
  float caption_band;  // by which the bottom frame is deeper
  float corner;
  float shadow;
  float frame_colour[3];
  float background[3];
};

struct RasterJob {
  const Photo* photos;  // [collages, count]
  const Card* cards;    // [collages, count]
  const Decal* masks;   // [collages, count], one channel
  const Decal* fills;   // [collages, count], three channels: what shows where a crop reaches outside its photo
  const Box* views;     // [collages]: the part of the canvas that fills the output
  const Box* clip;      // or null: the part of the canvas that cards and shadows may touch
  int collages, count, width, height;
  Filter filter;
  Finish finish;
  // True: masks are weights, and a pixel is the weighted mean of the cards that cover it.
  // False: a mask is the alpha of a cut-out, whose photo is premultiplied and gets no frame or shadow.
  bool blend;
  double gutter;     // between upright cards, in canvas units; it is drawn as a whole number of pixels
  bool over_pixels;  // the output already holds a backdrop, which takes the place of the background colour
  uint8_t* pixels;   // [collages, height, width, 3]
  uint8_t* alpha;    // [collages, height, width] or null
};

// A linear function of an output pixel's position.
struct Ramp {
  float per_x, per_y, at_origin;
  HOST_DEVICE float at(float x, float y) const { return per_x * x + (per_y * y + at_origin); }
};

// A pixel's signed distance from a card's middle, along one of the card's own axes.
struct Ruler : Ramp {
  float half;                 // half the card's extent
  float fade_low, fade_high;  // the feather at each end
};

// A box of output pixels, perhaps empty.
struct Area {
  int left, top, right, bottom;
  HOST_DEVICE bool has_row(int y) const { return top <= y && y < bottom; }
  HOST_DEVICE bool has(int x, int y) const { return left <= x && x < right && has_row(y); }
  HOST_DEVICE bool empty() const { return left >= right || top >= bottom; }
  HOST_DEVICE Area within(Area other) const {
    return {greater(left, other.left), greater(top, other.top), lesser(right, other.right),
            lesser(bottom, other.bottom)};
  }
};

// A decal, with the column and the row of it that lie under each output pixel (a mask) or texel (a fill).
struct PlacedDecal : Decal {
  Ramp column, row;
};

struct CardPlan {
  Photo photo;
  bool blend;
  float shades_cards;  // 1, or 0 where all cards share a layer and only the background takes shadows
  Finish finish;
  Ruler across, down;
  PlacedDecal mask, fill;
  Ruler photo_across, photo_down;  // with a fill: each texel's distance from the middle of the whole photo
  float fill_fade;                 // over how many texels past the photo its repeated edge turns into the fill

  float reach;    // how far the frame and the shadow extend past the card, apart from the caption band
  Area touched;   // the output pixels that the card, its frame or its shadow can touch
  Area pictured;  // those that its photo can touch

  Axis scale_x, scale_y;  // texture column or row -> photo
  Axis shear_y;           // texture column -> its texture row, relative to the output row
  Axis shear_x;           // output row - pictured.top -> its texture column, relative to the output column
  int columns;            // how many of the photo's are read

  size_t texture;  // its offset in the scratch memory
  size_t texture_stride;

  static constexpr int kAxes = 4;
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

RasterPlan plan_raster(const RasterJob& job, Rows rows);
void rasterize_on_cpu(const RasterJob& job, int threads);

}  // namespace collage
