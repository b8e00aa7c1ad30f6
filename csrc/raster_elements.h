// The rasterizer as the GPU runs it: one small body for each tap list, texel and pixel.
#pragma once

#include "raster.h"

namespace collage {

struct FillTaps {
  const CardPlan* cards;
  uint8_t* scratch;
  HOST_DEVICE void operator()(size_t group, size_t i) const {
    const Axis& axis = cards[group / 4].axis(int(group % 4));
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
    const int x = int(i % card.columns), y = int(i / card.columns);
    const Photo& photo = card.photo;
    const uint8_t* first = photo.pixels + axis.firsts(scratch)[y] * photo.row_stride +
                           ptrdiff_t(card.first_column + x) * photo.pixel_stride;
    for (int c = 0; c < 3; ++c)
      scratch[card.squeezed + i * 3 + c] =
          filter_byte(first + c, photo.row_stride, axis.weights(scratch, y), axis.taps);
  }
};

struct ScaleAcross {
  const CardPlan* cards;
  uint8_t* scratch;
  HOST_DEVICE void operator()(size_t group, size_t i) const {
    const CardPlan& card = cards[group];
    const Axis& axis = card.scale_x;
    if (i >= size_t(axis.count) * card.scale_y.count) return;
    const int x = int(i % axis.count);
    const size_t y = i / axis.count;
    const uint8_t* first =
        scratch + card.squeezed + (y * card.columns + axis.firsts(scratch)[x] - card.first_column) * 3;
    uint8_t* texel = scratch + card.texture + y * card.texture_stride + x * 3;
    for (int c = 0; c < 3; ++c) texel[c] = filter_byte(first + c, 3, axis.weights(scratch, x), axis.taps);
  }
};

struct DrawPixel {
  RasterJob job;
  const CardPlan* cards;
  uint8_t* scratch;

  HOST_DEVICE uint8_t sample(const CardPlan& card, int x, int y, int channel) const {
    const int first = x + card.shear_x.firsts(scratch)[y - card.top];
    const int16_t* weights = card.shear_x.weights(scratch, y - card.top);
    int16_t sum = 0;
    for (int tap = 0; tap < card.shear_x.taps; ++tap) {
      const int column = first + tap;
      const uint8_t* texel =
          scratch + card.texture + (y + card.shear_y.firsts(scratch)[column]) * card.texture_stride + column * 3;
      const uint8_t slid =
          filter_byte(texel + channel, card.texture_stride, card.shear_y.weights(scratch, column), card.shear_y.taps);
      sum += weigh(centred(slid), weights[tap]);
    }
    return uint8_t(to_level(sum));
  }

  HOST_DEVICE void operator()(size_t collage, size_t i) const {
    const int x = int(i % job.width), y = int(i / job.width);
    uint8_t levels[3] = {0, 0, 0};
    float alpha = 0;
    int16_t owner = -1;
    for (int k = 0; k < job.count; ++k) {
      const CardPlan& card = cards[collage * job.count + k];
      if (x < card.left || x >= card.right || y < card.top || y >= card.bottom) continue;
      const Mix mix = mix_at(card, float(x), float(y), alpha);
      for (int c = 0; c < 3; ++c)
        levels[c] = mix_level(mix, levels[c], mix.photo > 0 ? sample(card, x, y, c) : 0, card.finish.border_colour[c]);
      alpha = mix.alpha;
      if (takes_pixel(mix, owner)) owner = int16_t(card.index);
    }
    const size_t at = collage * job.width * job.height + i;
    for (int c = 0; c < 3; ++c) job.pixels[at * 3 + c] = over_background(levels[c], alpha, job.finish.background[c]);
    if (job.owners) job.owners[at] = owner;
    if (job.alpha) job.alpha[at] = alpha_level(alpha);
  }
};

template <class Executor>
void run(const RasterJob& job, Executor& executor) {
  const RasterPlan plan = plan_raster(job, true);
  size_t samples = 0, squeezed = 0, texels = 0;
  for (const CardPlan& card : plan.cards) {
    for (int which = 0; which < 4; ++which) samples = greater(samples, size_t(card.axis(which).count));
    squeezed = greater(squeezed, size_t(card.columns) * card.scale_y.count);
    texels = greater(texels, size_t(card.scale_x.count) * card.scale_y.count);
  }
  const CardPlan* cards = executor.upload(plan.cards.data(), plan.cards.size());
  uint8_t* scratch = executor.template allocate<uint8_t>(plan.scratch_bytes);
  executor.for_each(plan.cards.size() * 4, samples, FillTaps{cards, scratch});
  executor.for_each(plan.cards.size(), squeezed, ScaleDown{cards, scratch});
  executor.for_each(plan.cards.size(), texels, ScaleAcross{cards, scratch});
  executor.for_each(job.collages, size_t(job.width) * job.height, DrawPixel{job, cards, scratch});
}

}  // namespace collage
