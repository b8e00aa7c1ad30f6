// AutoCrop's measurements: what each candidate view shows of each photo, and how much of it is blank.
#pragma once

#include <vector>

#include "common.h"

namespace collage {

struct AutoCropJob {
  const Card* cards;      // [collages, count]
  const float* maps;      // [collages, count, kMapSide, kMapSide]
  const Box* views;       // [collages, view_count], in canvas units
  const int16_t* owners;  // [collages, height, width] over `canvas`, or null
  Box canvas;
  float border;
  int collages, count, view_count, width, height;
  float* shown;  // [collages, count, view_count, 2]: the sum of the map that shows, and the share of the photo
  float* blank;  // [collages, view_count]
};

// A card as a rectangle that hides what lies under it.
struct Plate {
  float x, y, cos, sin, half_width, half_height;
  float reach_x, reach_y;  // its upright bounds, border included
  float layer;
  float crop[4];
};

// The share of [position - half, position + half] that lies within `limit` of zero.
HOST_DEVICE float share_within(float position, float half, float per_length, float limit) {
  return overlap(position - half, position + half, -limit, limit) * per_length;
}

// Geometry, not the owner map: at the working size one pixel is 3% of a photo, six times the loss that we aim for.
struct MeasureMapRow {
  AutoCropJob job;
  const Plate* plates;
  float* sums;  // [collages, count, kMapSide, view_count, 2]

  HOST_DEVICE void operator()(size_t photo, size_t row) const {
    constexpr float kCell = 1.f / kMapSide, kTiny = 1e-9f;
    const size_t collage = photo / job.count;
    const Plate me = plates[photo];
    float* out = sums + (photo * kMapSide + row) * job.view_count * 2;
    // Each map cell is clipped to the crop, then placed on the canvas.
    const float top = greater(row * kCell, me.crop[1]), bottom = lesser((row + 1) * kCell, me.crop[3]);
    if (bottom <= top) {
      for (int k = 0; k < job.view_count * 2; ++k) out[k] = 0;
      return;
    }
    const float scale_x = 2 * me.half_width / (me.crop[2] - me.crop[0]);
    const float scale_y = 2 * me.half_height / (me.crop[3] - me.crop[1]);
    const float v = ((top + bottom) / 2 - me.crop[1]) * scale_y - me.half_height;
    const float half_y = greater((bottom - top) / 2 * scale_y, kTiny), per_y = 0.5f / half_y;
    float x[kMapSide], y[kMapSide], half_x[kMapSide], per_x[kMapSide], open[kMapSide];
    for (int k = 0; k < kMapSide; ++k) {
      const float left = greater(k * kCell, me.crop[0]), right = lesser((k + 1) * kCell, me.crop[2]);
      const float u = ((left + right) / 2 - me.crop[0]) * scale_x - me.half_width;
      x[k] = me.x + me.cos * u - me.sin * v;
      y[k] = me.y + me.sin * u + me.cos * v;
      half_x[k] = greater((right - left) / 2 * scale_x, kTiny);
      per_x[k] = 0.5f / half_x[k];
      open[k] = greater(right - left, 0.f) * (bottom - top) * (kMapSide * kMapSide);
    }

    const float row_y = me.y + me.cos * v, row_reach = fabsf(me.sin) * me.half_width + half_y;
    for (size_t j = collage * job.count; j < (collage + 1) * job.count; ++j) {
      const Plate other = plates[j];
      if (other.layer < me.layer || (other.layer == me.layer && j <= photo)) continue;
      if (fabsf(other.y - row_y) > other.reach_y + row_reach || fabsf(other.x - me.x) > other.reach_x + me.reach_x)
        continue;
      for (int k = 0; k < kMapSide; ++k) {
        const float dx = x[k] - other.x, dy = y[k] - other.y;
        open[k] *=
            1 - share_within(other.cos * dx + other.sin * dy, half_x[k], per_x[k], other.half_width + job.border) *
                    share_within(other.cos * dy - other.sin * dx, half_y, per_y, other.half_height + job.border);
      }
    }

    const float* map = job.maps + (photo * kMapSide + row) * kMapSide;
    for (int view = 0; view < job.view_count; ++view) {
      const Box box = job.views[collage * job.view_count + view];
      const float middle_x = float(box.left + box.right) / 2, reach_x = float(box.right - box.left) / 2;
      const float middle_y = float(box.top + box.bottom) / 2, reach_y = float(box.bottom - box.top) / 2;
      float mass = 0, area = 0;
#ifndef __CUDACC__
#pragma omp simd reduction(+ : mass, area) simdlen(8)
#endif
      for (int k = 0; k < kMapSide; ++k) {
        const float seen = open[k] * share_within(x[k] - middle_x, half_x[k], per_x[k], reach_x) *
                           share_within(y[k] - middle_y, half_y, per_y, reach_y);
        mass += seen * map[k];
        area += seen;
      }
      out[view * 2] = mass;
      out[view * 2 + 1] = area * (kCell * kCell);
    }
  }
};

struct MeasureBlankRow {
  AutoCropJob job;
  float* sums;  // [collages, view_count, height]

  HOST_DEVICE static int pixel(double at, double low, double high, int pixels) {
    return int(clamp((at - low) / (high - low), 0.0, 1.0) * pixels + 0.5);
  }

  HOST_DEVICE void operator()(size_t view, size_t row) const {
    const Box box = job.views[view], all = job.canvas;
    const int left = pixel(box.left, all.left, all.right, job.width),
              right = pixel(box.right, all.left, all.right, job.width);
    const int top = pixel(box.top, all.top, all.bottom, job.height),
              bottom = pixel(box.bottom, all.top, all.bottom, job.height);
    const int16_t* owners = job.owners + (view / job.view_count * job.height + row) * job.width;
    int blank = 0;
    if (int(row) >= top && int(row) < bottom)
      for (int x = left; x < right; ++x) blank += owners[x] < 0;
    sums[view * job.height + row] = blank ? blank / (float(right - left) * (bottom - top)) : 0;
  }
};

// [groups, rows, columns] -> [groups, columns], in a fixed order: atomic adds would vary from run to run.
struct SumRows {
  const float* sums;
  int rows, columns;
  float* out;

  HOST_DEVICE void operator()(size_t group, size_t column) const {
    float total = 0;
    for (int row = 0; row < rows; ++row) total += sums[(group * rows + row) * columns + column];
    out[group * columns + column] = total;
  }
};

template <class Executor>
void download_sums(Executor& executor, const float* sums, size_t groups, int rows, int columns, float* out) {
  float* totals = executor.template allocate<float>(groups * columns);
  executor.for_each(groups, columns, SumRows{sums, rows, columns, totals});
  executor.download(out, totals, groups * columns);
}

inline Plate make_plate(const Card& card, float border) {
  const float cos = float(std::cos(card.angle)), sin = float(std::sin(card.angle));
  const float half_width = float(card.width / 2), half_height = float(card.height / 2);
  return {float(card.x),
          float(card.y),
          cos,
          sin,
          half_width,
          half_height,
          half_width + fabsf(sin) * half_height + 2 * border,
          half_height + fabsf(sin) * half_width + 2 * border,
          float(card.layer),
          {float(card.crop.left), float(card.crop.top), float(card.crop.right), float(card.crop.bottom)}};
}

template <class Executor>
void run(AutoCropJob job, Executor& executor) {
  const size_t photos = size_t(job.collages) * job.count, views = size_t(job.collages) * job.view_count;
  std::vector<Plate> plates(photos);
  for (size_t k = 0; k < photos; ++k) plates[k] = make_plate(job.cards[k], job.border);
  job.views = executor.upload(job.views, views);

  float* map_sums = executor.template allocate<float>(photos * kMapSide * job.view_count * 2);
  executor.for_each(photos, kMapSide, MeasureMapRow{job, executor.upload(plates.data(), photos), map_sums});
  download_sums(executor, map_sums, photos, kMapSide, job.view_count * 2, job.shown);
  if (!job.owners) return;
  float* blank_sums = executor.template allocate<float>(views * job.height);
  executor.for_each(views, job.height, MeasureBlankRow{job, blank_sums});
  download_sums(executor, blank_sums, views, job.height, 1, job.blank);
}

}  // namespace collage
