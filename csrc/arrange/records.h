// The records that Python and C++ share. Python sees each as a structured dtype with the same field names.
// Lengths are in canvas units, in which the canvas's long side is 1. Angles are in radians, clockwise.
#pragma once

#include "common.h"

namespace collage {

constexpr int kMapCells = kMapSide * kMapSide;
constexpr int kMaxCards = 512;
constexpr int kMaxKeptBoxes = 16;
constexpr int kMaskSide = 128;

// The aesthetic network scores crops on a lattice of this many sizes and positions along each axis.
constexpr int kCropSizes = 6;
constexpr int kCropPositions = 5;
constexpr float kSmallestScoredCrop = 0.25f;

struct Rect {
  float left, top, right, bottom;

  HOST_DEVICE float width() const { return right - left; }
  HOST_DEVICE float height() const { return bottom - top; }
  HOST_DEVICE float centre_x() const { return (left + right) / 2; }
  HOST_DEVICE float centre_y() const { return (top + bottom) / 2; }
  HOST_DEVICE Rect grown(float by) const { return {left - by, top - by, right + by, bottom + by}; }
};

// One number for each term of the objective: its weight, or what it costs. engine/arrange/objective.py explains them.
struct Terms {
  // Of one card
  float importance, cut, composition, subject_size, extension;
  float area, area_bounds, shape, sliver, centre, buried, tilt, outside;
  // Of two neighbours
  float level_seam, parallel, alike, near_miss;
  // Of the whole canvas
  float balance, blank, blank_edge;
};

// Where a photo lies. Its card is a window on the photo, so no pose can stretch it.
struct Pose {
  double x, y, width, height;  // the card's centre and size, without its frame
  double angle;
  double layer;           // higher covers lower; of equals, the later covers
  double photo_width;     // of the whole photo, on the canvas
  double crop_x, crop_y;  // the point of the photo at the card's centre, in shares of the photo
};

// The size and place that a photo should get. Areas are of the part that shows.
struct Wish {
  float log_aspect;  // the photo's own
  float log_area, least_log_area, most_log_area;
  float firmness;  // scales the cost of leaving those bounds: above 1 where the size outranks the crop
  float centre_pull;
};

// Boxes that must stay whole, such as faces, in shares of the photo. Unused entries have no weight.
struct KeptBoxes {
  float left[kMaxKeptBoxes], top[kMaxKeptBoxes], right[kMaxKeptBoxes], bottom[kMaxKeptBoxes];
  float weight[kMaxKeptBoxes];
};

// All that the objective knows of one photo, beside its importance map.
struct Target {
  Wish wish;
  double aspect;
  float tilt;          // the size of the angle that it should have
  float zoom_reward;   // from 0 for a scene to 1 for one clear subject
  float least_zoom;    // the tightest crop's side over the largest crop's
  int32_t may_extend;  // whether the crop may reach outside the photo, for the sake of the kept boxes
  float colour[3];
  KeptBoxes kept;
  float crop_scores[kCropSizes][kCropPositions][kCropSizes][kCropPositions];  // height, y, width, x; the best is 0
};

// How a style lays its cards down.
struct Rules {
  float width, height;   // of the canvas
  float bleed;           // how far past the canvas the cards must reach
  float gap;             // between tiles
  float frame;           // around each card
  float caption_band;    // added to the bottom of the frame, and to be left uncovered
  float overlap;         // how far a card must reach under its neighbour before the seam counts as closed
  float tilt;            // the typical angle
  float log_area_scale;  // added to every wished area, where the photos do not fill the canvas
  int32_t stay_inside;   // whether cards must lie wholly on the canvas
  int32_t may_crop;
  int32_t may_extend;  // whether a search may extend photos. The last repair always may, if the target allows.
  int32_t blends;      // whether two cards share their overlap, half each, whatever their layers

  HOST_DEVICE Rect canvas() const { return {0, 0, width, height}; }
};

}  // namespace collage
