// The terms of the objective that need no knowledge of what covers what.
// Each function writes its weighted terms into `costs`, and returns their sum. Every search prices through them.
#pragma once

#include <cstring>

#include "arrange/records.h"

namespace collage {

// The greater of a number and zero. Written as a comparison, it becomes a branch that is hard to predict.
HOST_DEVICE float positive(float value) {
  int32_t bits;
  memcpy(&bits, &value, 4);
  bits = greater(bits, 0);  // a negative float's bits are a negative integer
  memcpy(&value, &bits, 4);
  return value;
}

HOST_DEVICE float squared(float value) { return value * value; }

// Within 2e-4, at a fifth of the library's time, and the same on every platform.
HOST_DEVICE float quick_log(float x) {
  uint32_t bits;
  memcpy(&bits, &x, 4);
  const float exponent = float(int(bits >> 23) - 127);
  bits = (bits & 0x7FFFFF) | 0x3F800000;
  memcpy(&x, &bits, 4);
  return 0.69314718f * exponent - 1.7417939f +
         x * (2.8212026f + x * (-1.4699568f + x * (0.44717955f - 0.056570851f * x)));
}

// The cost of a fault that is bad as soon as it shows: it rises steeply at first, and then with the fault's size.
HOST_DEVICE float visible_fault(float share) {
  constexpr float kRounding = 1e-3f;
  constexpr float kPlainFrom = 0.04f;
  constexpr float kCostOfAnyFault = 0.08f;
  const float fault = positive(share - kRounding);
  return fault + kCostOfAnyFault * lesser(fault / kPlainFrom, 1.f);
}

// A number's place between two entries of a table.
struct Between {
  int first;
  float share;  // of the way to the next entry

  HOST_DEVICE Between(float position, int entries) {
    position = clamp(position, 0.f, float(entries - 1));
    first = lesser(int(position), entries - 2);
    share = position - first;
  }
  HOST_DEVICE float mix(float low, float high) const { return low + (high - low) * share; }
  HOST_DEVICE float of(const float* table) const { return mix(table[first], table[first + 1]); }
};

HOST_DEVICE Between crop_size_entry(float size) {
  return {(size - kSmallestScoredCrop) * ((kCropSizes - 1) / (1 - kSmallestScoredCrop)), kCropSizes};
}

HOST_DEVICE Between crop_position_entry(float start, float size) {
  return {start / greater(1 - size, 1e-6f) * (kCropPositions - 1), kCropPositions};
}

// The same interpolation as score_boxes in engine/analyse/crop_scores.py.
HOST_DEVICE float crop_score(const Target& photo, const Rect& crop) {
  const Between height = crop_size_entry(crop.height());
  const Between y = crop_position_entry(crop.top, crop.height());
  const Between width = crop_size_entry(crop.width());
  const Between x = crop_position_entry(crop.left, crop.width());
  float scores[2][2];
  for (int i = 0; i < 2; ++i)
    for (int j = 0; j < 2; ++j) {
      const auto& across = photo.crop_scores[height.first + i][y.first + j];
      scores[i][j] = width.mix(x.of(across[width.first]), x.of(across[width.first + 1]));
    }
  return height.mix(y.mix(scores[0][0], scores[0][1]), y.mix(scores[1][0], scores[1][1]));
}

HOST_DEVICE Rect inside_photo(const Rect& box) {
  return {positive(box.left), positive(box.top), lesser(box.right, 1.f), lesser(box.bottom, 1.f)};
}

// How well the part of a crop that shows is composed, how large it makes the subject, and how much of the crop lies
// outside the photo.
HOST_DEVICE float price_crop(const Terms& weights, const Target& photo, const Rect& crop, const Rect& shown,
                             Terms& costs) {
  const Rect inside = inside_photo(crop);
  const float area = crop.width() * crop.height();
  costs.composition = -weights.composition * crop_score(photo, inside_photo(shown));
  // The reward ends where the zoom does, or it would favour thin cards for what they cut away.
  const float rewarded_area = greater(area, squared(photo.least_zoom));
  costs.subject_size = weights.subject_size * photo.zoom_reward * quick_log(rewarded_area);
  // A fill that lies all on one side of its photo looks like a fault, so its uneven part costs more.
  constexpr float kUnevenFill = 0.3f;
  const float uneven_across = fabsf(positive(-crop.left) - positive(crop.right - 1)) / crop.width();
  const float uneven_down = fabsf(positive(-crop.top) - positive(crop.bottom - 1)) / crop.height();
  const float fill = 1 - inside.width() * inside.height() / area;
  costs.extension =
      weights.extension * (visible_fault(fill) + kUnevenFill * (squared(uneven_across) + squared(uneven_down)));
  return costs.composition + costs.subject_size + costs.extension;
}

struct Placing {
  float log_area;    // of the part that shows
  float log_aspect;  // of the card
  float x, y;        // of the card's centre
};

// How far a card's size, shape and place are from its wish.
HOST_DEVICE float price_placing(const Terms& weights, const Rules& rules, const Wish& wish, const Placing& card,
                                Terms& costs) {
  const float log_area = card.log_area - rules.log_area_scale;
  const float beyond = positive(wish.least_log_area - log_area) + positive(log_area - wish.most_log_area);
  costs.area = weights.area * squared(log_area - wish.log_area);
  // A little outside the bounds is a fair price for a better crop. A photo that dwarfs the others never is.
  constexpr float kSteepness = 8;
  costs.area_bounds = weights.area_bounds * wish.firmness * beyond * (1 + kSteepness * squared(beyond));

  // A card is a sliver past 2:1, unless the photo is that long itself: a panorama should lie along the page.
  constexpr float kSliverFrom = 0.7f;
  constexpr float kLongest = 2.1f;  // past 8:1, even a panorama is a sliver
  const float too_wide = positive(card.log_aspect - clamp(wish.log_aspect, kSliverFrom, kLongest));
  const float too_tall = positive(clamp(wish.log_aspect, -kLongest, -kSliverFrom) - card.log_aspect);
  costs.sliver = weights.sliver * (too_wide + too_tall) * lesser(too_wide + too_tall, 1.f);
  costs.shape = weights.shape * squared(card.log_aspect - wish.log_aspect / 2);

  const float off_centre = squared(2 * card.x / rules.width - 1) + squared(2 * card.y / rules.height - 1);
  costs.centre = weights.centre * wish.centre_pull * off_centre;
  return costs.area + costs.area_bounds + costs.sliver + costs.shape + costs.centre;
}

// Two seams that end on opposite sides of a third look like a mistake when they almost line up.
constexpr float kNearMissReach = 0.11f;  // in sides of an average card
constexpr float kSameSeam = 1e-5f;

HOST_DEVICE bool nearly_in_line(float seam, float other_seam, float card_side) {
  const float apart = fabsf(seam - other_seam);
  return apart > kSameSeam && apart < kNearMissReach * card_side;
}

constexpr float kBoldSeam = 0.85f;  // of the typical tilt

struct Neighbour {
  Rect box;  // the card as if it were upright, with its frame and its half of the gap
  float angle, layer;
  const float* colour;
};

// A seam is the upper card's edge, so that card's tilt is the one that people see.
HOST_DEVICE float tilt_of_seam(const Neighbour& a, const Neighbour& b) {
  if (a.layer == b.layer) return (fabsf(a.angle) + fabsf(b.angle)) / 2;
  return fabsf(a.layer > b.layer ? a.angle : b.angle);
}

// What is wrong between two cards, if they touch. `card_side` is the side of an average card.
HOST_DEVICE float price_pair(const Terms& weights, const Rules& rules, float card_side, const Neighbour& a,
                             const Neighbour& b, Terms& costs) {
  const float shared_x = lesser(a.box.right, b.box.right) - greater(a.box.left, b.box.left);
  const float shared_y = lesser(a.box.bottom, b.box.bottom) - greater(a.box.top, b.box.top);
  // Tilted cards can touch at a corner, though their upright boxes do not.
  if (lesser(shared_x, shared_y) < -kSameSeam - rules.tilt * card_side / 2) return 0;
  const float contact = positive(greater(shared_x, shared_y)) / card_side;

  constexpr float kAlikeWithin = 0.22f;
  float colour_distance = 0;
  for (int c = 0; c < 3; ++c) colour_distance += squared(a.colour[c] - b.colour[c]);
  const float alike = weights.alike * contact * positive(1 - sqrtf(colour_distance) / kAlikeWithin);

  const float bold_tilt = kBoldSeam * rules.tilt;
  const float missing_tilt = positive(bold_tilt - tilt_of_seam(a, b));
  const float level_seam = weights.level_seam * contact * missing_tilt / (bold_tilt + 1e-6f);
  const float parallel = weights.parallel * contact * positive(1 - fabsf(a.angle - b.angle) / (rules.tilt + 1e-6f));

  const bool side_by_side = shared_y > shared_x;
  const bool is_near_miss = side_by_side ? nearly_in_line(a.box.bottom, b.box.bottom, card_side)
                                         : nearly_in_line(a.box.right, b.box.right, card_side);
  const float near_miss = weights.near_miss * is_near_miss;

  costs.level_seam += level_seam;
  costs.alike += alike;
  costs.parallel += parallel;
  costs.near_miss += near_miss;
  return level_seam + alike + parallel + near_miss;
}

// How far the colours lean to one side of the canvas, summed over the cards.
struct Imbalance {
  float across[3], down[3];

  // `colour_weight` is the photo's share of the canvas times its colour's difference from the mean.
  HOST_DEVICE void add(const Rules& rules, const float* colour_weight, float x, float y) {
    for (int c = 0; c < 3; ++c) {
      across[c] += colour_weight[c] * 2 * x / rules.width;
      down[c] += colour_weight[c] * 2 * y / rules.height;
    }
  }

  HOST_DEVICE float cost(const Terms& weights, int count) const {
    float total = 0;
    for (int c = 0; c < 3; ++c) total += squared(across[c]) + squared(down[c]);
    return weights.balance * count * total;
  }
};

}  // namespace collage
