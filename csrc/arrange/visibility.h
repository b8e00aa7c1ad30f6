// What shows of one photo, once it is cropped, covered by higher cards, and cut by the canvas's edge.
// It comes from geometry and not from pixels: in a small rendering one pixel is several times the loss that matters.
#pragma once

#include "arrange/plate.h"

namespace collage {

// The share of each map cell that shows.
class OpenCells {
 public:
  HOST_DEVICE OpenCells(const Tilted& window, const Rect& crop) : window_(window) {
    cell_width_ = 2 * window_.half_width / (crop.width() * kMapSide);
    cell_height_ = 2 * window_.half_height / (crop.height() * kMapSide);
    first_cell_ = window_.to_canvas((0.5f - crop.centre_x() * kMapSide) * cell_width_,
                                    (0.5f - crop.centre_y() * kMapSide) * cell_height_);
    float across[kBand];
    for (int k = 0; k < kBand; ++k)
      across[k] = overlap(column_of(k), column_of(k) + 1, crop.left * kMapSide, crop.right * kMapSide);
    for (int row = 0; row < kMapSide; row += kBandRows) {
      const float upper = overlap(float(row), float(row + 1), crop.top * kMapSide, crop.bottom * kMapSide);
      const float lower = overlap(float(row + 1), float(row + 2), crop.top * kMapSide, crop.bottom * kMapSide);
      for (int k = 0; k < kBand; ++k) open_[row * kMapSide + k] = across[k] * (k < kMapSide ? upper : lower);
    }
  }

  HOST_DEVICE void hide_inside(const Tilted& cover) { hide(cover, 1, rows_under(cover)); }
  HOST_DEVICE void hide_outside(const Tilted& canvas) { hide(canvas, -1, {0, kMapSide - 1}); }

  HOST_DEVICE float at(int cell) const { return positive(open_[cell]); }

  struct Sums {
    float hidden_importance;
    float share_of_photo;  // that shows
    Point middle;          // of the part that shows, in shares of the photo
  };

  HOST_DEVICE Sums sums(const float* map) const {
    // A fixed number of partial sums gives the same result at every vector width.
    float hidden[kBand] = {}, shown[kBand] = {}, moment_y[kBand] = {}, moment_x[kBand];
    for (int row = 0; row < kMapSide; row += kBandRows) {
      SIMD_LOOP
      for (int k = 0; k < kBand; ++k) {
        const float open = at(row * kMapSide + k);
        hidden[k] += (1 - open) * map[row * kMapSide + k];
        shown[k] += open;
        moment_y[k] += open * float(row);
      }
    }
    for (int k = 0; k < kBand; ++k) {
      moment_x[k] = shown[k] * (column_of(k) + 0.5f);
      moment_y[k] += shown[k] * (row_of(k) + 0.5f);
    }
    const float cells_shown = total(shown);
    const float per_cell = 1 / (greater(cells_shown, 1e-9f) * kMapSide);
    return {total(hidden), cells_shown / kMapCells, {total(moment_x) * per_cell, total(moment_y) * per_cell}};
  }

 private:
  // Cells are handled two rows at a time, which fills whole vectors.
  static constexpr int kBandRows = 2;
  static constexpr int kBand = kBandRows * kMapSide;

  HOST_DEVICE static float total(const float* band) {
    constexpr int kLanes = 8;
    float lanes[kLanes] = {};
    for (int first = 0; first < kBand; first += kLanes) {
      SIMD_LOOP
      for (int k = 0; k < kLanes; ++k) lanes[k] += band[first + k];
    }
    return ((lanes[0] + lanes[4]) + (lanes[1] + lanes[5])) + ((lanes[2] + lanes[6]) + (lanes[3] + lanes[7]));
  }

  HOST_DEVICE static float row_of(int k) { return float(k >= kMapSide); }
  HOST_DEVICE static float column_of(int k) { return float(k) - kMapSide * row_of(k); }

  struct Rows {
    int first, last;  // the first begins a band
  };

  // All the rows that a rectangle can hide a part of. For a neighbour above or below, they are only a few.
  HOST_DEVICE Rows rows_under(const Tilted& cover) const {
    const float cos = window_.cos * cover.cos + window_.sin * cover.sin;
    const float sin = window_.sin * cover.cos - window_.cos * cover.sin;
    const float middle = window_.cos * (cover.y - first_cell_.y) - window_.sin * (cover.x - first_cell_.x);
    const float reach =
        fabsf(cos) * (cover.half_height + cell_height_ / 2) + fabsf(sin) * (cover.half_width + cell_width_ / 2);
    const int first = int(clamp((middle - reach) / cell_height_, 0.f, float(kMapSide)));
    const int last = int(clamp((middle + reach) / cell_height_, 0.f, float(kMapSide - 1)));
    return {first - first % kBandRows, last};
  }

  // A cell's share outside the rectangle is a half plus its centre's distance outside, measured in cells.
  HOST_DEVICE void hide(const Tilted& other, float sign, Rows rows) {
    const float cos = window_.cos * other.cos + window_.sin * other.sin;
    const float sin = window_.sin * other.cos - window_.cos * other.sin;
    const float per_width = 1 / cell_width_;
    const float per_height = 1 / cell_height_;
    const Point origin = other.to_own(first_cell_);
    const float u_per_row = -sin * cell_height_ * per_width;
    const float v_per_column = sin * cell_width_ * per_height;
    const float half_width = other.half_width * per_width;
    const float half_height = other.half_height * per_height;

    float u[kBand], v[kBand];
    for (int k = 0; k < kBand; ++k) {
      u[k] = origin.x * per_width + cos * column_of(k) + u_per_row * row_of(k);
      v[k] = origin.y * per_height + v_per_column * column_of(k) + cos * row_of(k);
    }
    for (int row = rows.first; row <= rows.last; row += kBandRows) {
      float* open = open_ + row * kMapSide;
      SIMD_LOOP
      for (int k = 0; k < kBand; ++k) {
        const float outside =
            greater(fabsf(u[k] + u_per_row * row) - half_width, fabsf(v[k] + cos * row) - half_height);
        open[k] = lesser(open[k], 0.5f + sign * outside);
      }
    }
  }

  alignas(64) float open_[kMapCells];
  Tilted window_;
  Point first_cell_;
  float cell_width_, cell_height_;
};

// How far a box reaches past the sides of an upright one, in shares of its own size.
HOST_DEVICE float depth_outside(const Rect& box, const Rect& outer) {
  const float across = positive(outer.left - box.left) + positive(box.right - outer.right);
  const float down = positive(outer.top - box.top) + positive(box.bottom - outer.bottom);
  return across / box.width() + down / box.height();
}

// How far `cover` reaches into `box` along the box's two axes, whichever is less. Below zero, they are apart.
HOST_DEVICE Point overlap_along_axes(const Tilted& box, const Tilted& cover) {
  const float cos = fabsf(box.cos * cover.cos + box.sin * cover.sin);
  const float sin = fabsf(box.sin * cover.cos - box.cos * cover.sin);
  const Point apart = box.to_own({cover.x, cover.y});
  return {box.half_width + cos * cover.half_width + sin * cover.half_height - fabsf(apart.x),
          box.half_height + sin * cover.half_width + cos * cover.half_height - fabsf(apart.y)};
}

// How far `cover` reaches into `box`, in shares of the box's size: the least move that would part them.
HOST_DEVICE float depth_under(const Tilted& box, const Tilted& cover) {
  const Point own = overlap_along_axes(box, cover);
  const Point other = overlap_along_axes(cover, box);
  const float across = lesser(own.x, other.x) / (2 * box.half_width);
  const float down = lesser(own.y, other.y) / (2 * box.half_height);
  return positive(lesser(across, down));
}

HOST_DEVICE Rect kept_box(const KeptBoxes& kept, int k) {
  return {kept.left[k], kept.top[k], kept.right[k], kept.bottom[k]};
}

// A box of the photo, given in shares, where it lies on the canvas.
HOST_DEVICE Tilted on_canvas(const Plate& plate, const Rect& box) {
  const Tilted& window = plate.window;
  const float photo_width = 2 * window.half_width / plate.crop.width();
  const float photo_height = 2 * window.half_height / plate.crop.height();
  const Point centre = window.to_canvas((box.centre_x() - plate.crop.centre_x()) * photo_width,
                                        (box.centre_y() - plate.crop.centre_y()) * photo_height);
  return {centre.x, centre.y, box.width() * photo_width / 2, box.height() * photo_height / 2, window.cos, window.sin};
}

}  // namespace collage
