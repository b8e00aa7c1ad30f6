// The rasterizer as the GPU runs it: one small body for each tap list, texel and pixel.
#pragma once

#include "raster/compose.h"

namespace collage {

struct Position {
  int x, y;
};

// In 32 bits where that will do: a GPU takes several times as long to divide in 64.
HOST_DEVICE Position position_of(size_t i, int width) {
  const size_t y = i >> 32 ? i / width : uint32_t(i) / uint32_t(width);
  return {int(i - y * width), int(y)};
}

struct FillTaps {
  const CardPlan* cards;
  uint8_t* scratch;
  HOST_DEVICE void operator()(size_t group, size_t i) const {
    const Axis& axis = cards[group / CardPlan::kAxes].axis(int(group % CardPlan::kAxes));
    if (i < size_t(axis.count)) fill_taps(axis, int(i), scratch);
  }
};

struct ScaleDown {
  const CardPlan* cards;
  uint8_t* scratch;
  HOST_DEVICE void operator()(size_t group, size_t i) const {
    const CardPlan& card = cards[group];
    const Axis& axis = card.scale_y;
    if (i >= size_t(card.columns) * axis.count) return;
    const auto [x, y] = position_of(i, card.columns);
    const Photo& photo = card.photo;
    const uint8_t* first = photo.pixels + axis.firsts(scratch)[y] * photo.row_stride +
                           ptrdiff_t(card.first_column + x) * photo.pixel_stride;
    filter_pixel(first, photo.row_stride, axis.weights(scratch, y), axis.taps, scratch + card.squeezed + i * 3);
  }
};

struct ScaleAcross {
  const CardPlan* cards;
  uint8_t* scratch;
  HOST_DEVICE void operator()(size_t group, size_t i) const {
    const CardPlan& card = cards[group];
    const Axis& axis = card.scale_x;
    if (i >= size_t(axis.count) * card.scale_y.count) return;
    const auto [x, y] = position_of(i, axis.count);
    const uint8_t* first =
        scratch + card.squeezed + (size_t(y) * card.columns + axis.firsts(scratch)[x] - card.first_column) * 3;
    uint8_t* texel = scratch + card.texture + y * card.texture_stride + x * 3;
    filter_pixel(first, 3, axis.weights(scratch, x), axis.taps, texel);
    if (card.fill.levels) fill_texel(card, x, y, texel);
  }
};

struct SlideColumns {
  const CardPlan* cards;
  uint8_t* scratch;
  HOST_DEVICE void operator()(size_t group, size_t i) const {
    const CardPlan& card = cards[group];
    const Axis& axis = card.shear_y;
    if (i >= size_t(axis.count) * card.shear_x.count) return;
    const auto [x, row] = position_of(i, axis.count);
    const size_t stride = card.texture_stride;
    const uint8_t* first =
        scratch + card.texture + (card.pictured.top + row + axis.firsts(scratch)[x]) * stride + x * 3;
    filter_pixel(first, stride, axis.weights(scratch, x), axis.taps, scratch + card.slid + row * stride + x * 3);
  }
};

struct DrawPixel {
  RasterJob job;
  const CardPlan* cards;
  uint8_t* scratch;

  HOST_DEVICE void sample(const CardPlan& card, int x, int y, uint8_t* levels) const {
    const int row = y - card.pictured.top;
    const int first = x + card.shear_x.firsts(scratch)[row];
    filter_pixel(scratch + card.slid + row * card.texture_stride + first * 3, 3, card.shear_x.weights(scratch, row),
                 card.shear_x.taps, levels);
  }

  HOST_DEVICE Mix mix_at(const CardPlan& card, int x, int y, float alpha) const {
    const float mask = mask_at(card, float(x), float(y));
    return job.blend ? blended_mix(card, float(x), float(y), mask, alpha)
                     : stacked_mix(card, float(x), float(y), mask, alpha);
  }

  // The highest card that hides all below it at this pixel. Finding it costs no reads of a texture.
  HOST_DEVICE int lowest_seen(const CardPlan* own, int x, int y) const {
    int k = job.count - 1;
    while (k > 0 && !(own[k].touched.has(x, y) && mix_at(own[k], x, y, 1).keep == 0)) --k;
    return k;
  }

  HOST_DEVICE void operator()(size_t collage, size_t i) const {
    const auto [x, y] = position_of(i, job.width);
    uint8_t levels[3] = {0, 0, 0};
    float alpha = 0;
    int16_t owner = -1;
    const CardPlan* own = cards + collage * job.count;
    for (int k = lowest_seen(own, x, y); k < job.count; ++k) {
      const CardPlan& card = own[k];
      if (!card.touched.has(x, y)) continue;
      const Mix mix = mix_at(card, x, y, alpha);
      uint8_t photo[3] = {0, 0, 0};
      if (mix.photo > 0 && card.pictured.has(x, y)) sample(card, x, y, photo);
      for (int c = 0; c < 3; ++c) levels[c] = mix_level(mix, levels[c], photo[c], card.finish.frame_colour[c]);
      alpha = mix.alpha;
      if (takes_pixel(mix, owner)) owner = int16_t(card.index);
    }
    const size_t at = collage * job.width * job.height + i;
    if (job.blend) alpha = alpha_of_weights(alpha);
    uint8_t* out = job.pixels + at * 3;
    for (int c = 0; c < 3; ++c)
      out[c] = over_background(levels[c], alpha, job.over_pixels ? out[c] : job.finish.background[c]);
    if (job.owners) job.owners[at] = owner;
    if (job.alpha) job.alpha[at] = alpha_level(alpha);
  }
};

template <class Executor>
void run(const RasterJob& job, Executor& executor) {
  const RasterPlan plan = plan_raster(job, {0, job.height}, true);
  size_t samples = 0;
  size_t squeezed = 0;
  size_t texels = 0;
  for (const CardPlan& card : plan.cards) {
    for (int which = 0; which < CardPlan::kAxes; ++which) samples = greater(samples, size_t(card.axis(which).count));
    squeezed = greater(squeezed, size_t(card.columns) * card.scale_y.count);
    texels = greater(texels, size_t(card.scale_x.count) * greater(card.scale_y.count, card.shear_x.count));
  }
  const CardPlan* cards = executor.upload(plan.cards.data(), plan.cards.size());
  uint8_t* scratch = executor.template allocate<uint8_t>(plan.scratch_bytes);
  executor.for_each(plan.cards.size() * CardPlan::kAxes, samples, FillTaps{cards, scratch});
  executor.for_each(plan.cards.size(), squeezed, ScaleDown{cards, scratch});
  executor.for_each(plan.cards.size(), texels, ScaleAcross{cards, scratch});
  executor.for_each(plan.cards.size(), texels, SlideColumns{cards, scratch});
  executor.for_each(job.collages, size_t(job.width) * job.height, DrawPixel{job, cards, scratch});
}

}  // namespace collage
