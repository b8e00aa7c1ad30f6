// The rasterizer as the GPU runs it. One block of threads scales a tile of a texture, and one draws a tile of the
// output. Each does two of the four filter passes, and keeps what lies between them in the block's shared memory.
//
// `block.each(count, step)` runs `step` for 0 to count - 1 across the block's threads, and then waits for them all.
#pragma once

#include "raster/compose.h"

namespace collage {

constexpr int kTileWidth = 32;
constexpr int kTileHeight = 8;
constexpr int kTilePixels = kTileWidth * kTileHeight;

HOST_DEVICE int tiles_across(int width) { return (width + kTileWidth - 1) / kTileWidth; }
HOST_DEVICE size_t tile_count(int width, int height) {
  return size_t(tiles_across(width)) * ((height + kTileHeight - 1) / kTileHeight);
}

HOST_DEVICE Area tile_of(unsigned index, int width, int height) {
  const int left = int(index % tiles_across(width)) * kTileWidth;
  const int top = int(index / tiles_across(width)) * kTileHeight;
  return {left, top, lesser(left + kTileWidth, width), lesser(top + kTileHeight, height)};
}

// Runs step(i, x, y) for each pixel of a tile, where i is its place in the tile.
template <class Block, class Step>
HOST_DEVICE void each_pixel(Block block, Area tile, const Step& step) {
  block.each(kTilePixels, [&](int i) {
    const int x = tile.left + i % kTileWidth;
    const int y = tile.top + i / kTileWidth;
    if (tile.has(x, y)) step(i, x, y);
  });
}

struct FillTaps {
  const CardPlan* cards;
  uint8_t* scratch;
  HOST_DEVICE void operator()(size_t group, size_t i) const {
    const Axis& axis = cards[group / CardPlan::kAxes].axis(int(group % CardPlan::kAxes));
    if (i < size_t(axis.count)) fill_taps(axis, int(i), scratch);
  }
};

struct ScaleTile {
  const CardPlan* cards;
  uint8_t* scratch;

  // A photo that shrinks a lot gives a tile more columns than this. They are taken a chunk at a time.
  static constexpr int kChunk = 256;

  struct Shared {
    uint8_t squeezed[kTileHeight][kChunk][3];  // the photo, scaled down but not yet across
    int32_t sums[kTilePixels][3];
  };

  template <class Block>
  HOST_DEVICE void operator()(size_t group, unsigned index, Block block, Shared& shared) const {
    const CardPlan& card = cards[group];
    const Photo& photo = card.photo;
    const Axis& across = card.scale_x;
    const Axis& down = card.scale_y;
    if (index >= tile_count(across.count, down.count)) return;
    const Area tile = tile_of(index, across.count, down.count);
    const int begin = across.firsts(scratch)[tile.left];
    const int end = across.firsts(scratch)[tile.right - 1] + across.taps;

    for (int chunk = begin; chunk < end; chunk += kChunk) {
      const int columns = lesser(end - chunk, int(kChunk));
      block.each((tile.bottom - tile.top) * columns, [&](int i) {
        const int row = i / columns;
        const int column = i % columns;
        const uint8_t* first = photo.pixels + down.firsts(scratch)[tile.top + row] * photo.row_stride +
                               ptrdiff_t(chunk + column) * photo.pixel_stride;
        filter_pixel(first, photo.row_stride, down.weights(scratch, tile.top + row), down.taps,
                     shared.squeezed[row][column]);
      });
      each_pixel(block, tile, [&](int i, int x, int y) {
        const int first = across.firsts(scratch)[x] - chunk;
        const int16_t* weights = across.weights(scratch, x);
        int32_t sums[3];
        for (int c = 0; c < 3; ++c) sums[c] = chunk == begin ? 0 : shared.sums[i][c];
        for (int column = greater(first, 0); column < lesser(first + across.taps, columns); ++column)
          for (int c = 0; c < 3; ++c)
            sums[c] += tap_product(shared.squeezed[y - tile.top][column][c], weights[column - first], across.taps);
        for (int c = 0; c < 3; ++c) shared.sums[i][c] = sums[c];
      });
    }
    each_pixel(block, tile, [&](int i, int x, int y) {
      uint8_t* texel = scratch + card.texture + y * card.texture_stride + x * 3;
      for (int c = 0; c < 3; ++c) texel[c] = level_of_sum(shared.sums[i][c], across.taps);
      if (card.fill.levels) fill_texel(card, x, y, texel);
    });
  }
};

struct DrawTile {
  RasterJob job;
  const CardPlan* cards;
  uint8_t* scratch;

  static constexpr int kSlidWidth = kTileWidth + 2 * int(Filter::kLanczos) - 1;

  struct Pixel {
    float alpha;
    uint8_t levels[3];
  };

  struct Shared {
    Pixel pixels[kTilePixels];
    uint8_t slid[kTileHeight][kSlidWidth][3];  // one card's texture after the first shear
  };

  // A card without a mask is convex, so it hides all of a tile if it hides its corners.
  HOST_DEVICE static bool hides(const CardPlan& card, Area tile) {
    const auto is_solid = [&](int x, int y) {
      return card.pictured.has(x, y) && solid_range(card, card.across).has(card.across.at(float(x), float(y))) &&
             solid_range(card, card.down).has(card.down.at(float(x), float(y)));
    };
    return !card.mask.levels && is_solid(tile.left, tile.top) && is_solid(tile.right - 1, tile.top) &&
           is_solid(tile.left, tile.bottom - 1) && is_solid(tile.right - 1, tile.bottom - 1);
  }

  // The first shear, for the part of a tile that the card's photo can touch.
  template <class Block>
  HOST_DEVICE void slide(const CardPlan& card, Area part, Block block, Shared& shared) const {
    const int columns = part.right - part.left + card.shear_x.taps - 1;
    block.each((part.bottom - part.top) * columns, [&](int i) {
      const int y = part.top + i / columns;
      const int x = part.left + i % columns + card.shear_x.firsts(scratch)[y - card.pictured.top];
      const uint8_t* first =
          scratch + card.texture + (y + card.shear_y.firsts(scratch)[x]) * card.texture_stride + x * 3;
      filter_pixel(first, card.texture_stride, card.shear_y.weights(scratch, x), card.shear_y.taps,
                   shared.slid[i / columns][i % columns]);
    });
  }

  template <class Block>
  HOST_DEVICE void lay(const CardPlan& card, Area tile, Block block, Shared& shared) const {
    const Area part = card.pictured.within(tile);
    if (!part.empty()) slide(card, part, block, shared);
    each_pixel(block, tile, [&](int i, int x, int y) {
      if (!card.touched.has(x, y)) return;
      Pixel& pixel = shared.pixels[i];
      const float mask = mask_at(card, float(x), float(y));
      const Mix mix = job.blend ? blended_mix(card, float(x), float(y), mask, pixel.alpha)
                                : stacked_mix(card, float(x), float(y), mask, pixel.alpha);
      uint8_t photo[3] = {0, 0, 0};
      if (mix.photo > 0 && part.has(x, y))
        filter_pixel(shared.slid[y - part.top][x - part.left], 3, card.shear_x.weights(scratch, y - card.pictured.top),
                     card.shear_x.taps, photo);
      for (int c = 0; c < 3; ++c)
        pixel.levels[c] = mix_level(mix, pixel.levels[c], photo[c], card.finish.frame_colour[c]);
      pixel.alpha = mix.alpha;
    });
  }

  template <class Block>
  HOST_DEVICE void operator()(size_t collage, unsigned index, Block block, Shared& shared) const {
    const Area tile = tile_of(index, job.width, job.height);
    const CardPlan* own = cards + collage * job.count;
    int lowest = job.count - 1;
    while (lowest > 0 && !hides(own[lowest], tile)) --lowest;

    each_pixel(block, tile, [&](int i, int, int) { shared.pixels[i] = {}; });
    for (int k = lowest; k < job.count; ++k)
      if (!own[k].touched.within(tile).empty()) lay(own[k], tile, block, shared);
    each_pixel(block, tile, [&](int i, int x, int y) {
      const Pixel& pixel = shared.pixels[i];
      const float alpha = job.blend ? alpha_of_weights(pixel.alpha) : pixel.alpha;
      const size_t at = (collage * job.height + y) * job.width + x;
      uint8_t* out = job.pixels + at * 3;
      for (int c = 0; c < 3; ++c)
        out[c] = over_background(pixel.levels[c], alpha, job.over_pixels ? out[c] : job.finish.background[c]);
      if (job.alpha) job.alpha[at] = alpha_level(alpha);
    });
  }
};

template <class Executor>
void run(const RasterJob& job, Executor& executor) {
  const RasterPlan plan = plan_raster(job, {0, job.height});
  size_t most_samples = 0;
  size_t most_tiles = 0;
  for (const CardPlan& card : plan.cards) {
    for (int which = 0; which < CardPlan::kAxes; ++which)
      most_samples = greater(most_samples, size_t(card.axis(which).count));
    most_tiles = greater(most_tiles, tile_count(card.scale_x.count, card.scale_y.count));
  }
  const CardPlan* cards = executor.upload(plan.cards.data(), plan.cards.size());
  uint8_t* scratch = executor.template allocate<uint8_t>(plan.scratch_bytes);
  executor.for_each(plan.cards.size() * CardPlan::kAxes, most_samples, FillTaps{cards, scratch});
  executor.for_each_tile(plan.cards.size(), most_tiles, ScaleTile{cards, scratch});
  executor.for_each_tile(job.collages, tile_count(job.width, job.height), DrawTile{job, cards, scratch});
}

}  // namespace collage
