// A card's geometry, worked out once from its pose.
#pragma once

#include "arrange/terms.h"

namespace collage {

struct Point {
  float x, y;
};

// A rectangle at any angle.
struct Tilted {
  float x, y, half_width, half_height, cos, sin;

  // A point given along the rectangle's own axes, as a point of the canvas; and the way back.
  HOST_DEVICE Point to_canvas(float u, float v) const { return {x + cos * u - sin * v, y + sin * u + cos * v}; }
  HOST_DEVICE Point to_own(Point point) const {
    const float dx = point.x - x;
    const float dy = point.y - y;
    return {cos * dx + sin * dy, cos * dy - sin * dx};
  }

  // Half the size of its upright bounds.
  HOST_DEVICE float reach_x() const { return cos * half_width + fabsf(sin) * half_height; }
  HOST_DEVICE float reach_y() const { return cos * half_height + fabsf(sin) * half_width; }
  HOST_DEVICE Rect bounds() const { return {x - reach_x(), y - reach_y(), x + reach_x(), y + reach_y()}; }
};

HOST_DEVICE Tilted upright(const Rect& box) {
  return {box.centre_x(), box.centre_y(), box.width() / 2, box.height() / 2, 1, 0};
}

HOST_DEVICE bool boxes_overlap(const Rect& a, const Rect& b, float by = kSameSeam) {
  return (a.left + by < b.right) & (b.left + by < a.right) & (a.top + by < b.bottom) & (b.top + by < a.bottom);
}

HOST_DEVICE bool lies_inside(const Rect& inner, const Rect& outer) {
  return (inner.left >= outer.left) & (inner.top >= outer.top) & (inner.right <= outer.right) &
         (inner.bottom <= outer.bottom);
}

struct Plate {
  Tilted window;  // where the photo shows
  Tilted framed;  // what hides the cards below
  Tilted solid;   // what counts against blank
  Rect bounds;    // of the framed card
  Rect crop;      // in shares of the photo
  float angle, layer;
  bool blends;
};

// Series that are exact to a float's precision up to 45 degrees. The libraries' results differ between platforms.
HOST_DEVICE float sine(float a) {
  const float s = a * a;
  return a * (1 - s * (1.f / 6) * (1 - s * (1.f / 20) * (1 - s * (1.f / 42) * (1 - s * (1.f / 72)))));
}

HOST_DEVICE float cosine(float a) { return sqrtf(1 - squared(sine(a))); }

HOST_DEVICE Rect crop_of(const Pose& pose, const Target& photo) {
  const double half_width = pose.width / pose.photo_width / 2;
  const double half_height = pose.height * photo.aspect / pose.photo_width / 2;
  return {float(pose.crop_x - half_width), float(pose.crop_y - half_height), float(pose.crop_x + half_width),
          float(pose.crop_y + half_height)};
}

HOST_DEVICE Tilted window_of(const Pose& pose) {
  const float angle = float(pose.angle);
  return {float(pose.x), float(pose.y), float(pose.width / 2), float(pose.height / 2), cosine(angle), sine(angle)};
}

HOST_DEVICE Tilted with_frame(const Tilted& window, const Rules& rules) {
  const Point centre = window.to_canvas(0, rules.caption_band / 2);
  const float half_width = window.half_width + rules.frame;
  const float half_height = window.half_height + rules.frame + rules.caption_band / 2;
  return {centre.x, centre.y, half_width, half_height, window.cos, window.sin};
}

// How far inside its window a card begins to count against blank. Two windows must overlap by twice this.
// In a pile that fills the page, the upper card's frame may bridge the gap between them, and then it is negative.
HOST_DEVICE float solid_inset(const Rules& rules) {
  return (rules.overlap - (rules.stay_inside ? 0 : rules.frame)) / 2;
}

// Each card gives way by a slightly different amount, so that no two edges coincide: the outline needs that.
constexpr int kJitters = 17;
constexpr float kJitterStep = 2e-6f;
constexpr float kMostJitter = kJitters * kJitterStep;

HOST_DEVICE Plate make_plate(const Pose& pose, const Target& photo, const Rules& rules, int index) {
  Plate plate;
  plate.window = window_of(pose);
  plate.framed = with_frame(plate.window, rules);
  plate.bounds = plate.framed.bounds();
  plate.crop = crop_of(pose, photo);
  plate.angle = float(pose.angle);
  plate.layer = rules.blends ? 0 : float(pose.layer);
  plate.blends = rules.blends;

  const float inset = solid_inset(rules) + kJitterStep * float(1 + index % kJitters);
  plate.solid = plate.window;
  plate.solid.half_width = greater(plate.window.half_width - inset, 1e-7f);
  plate.solid.half_height = greater(plate.window.half_height - inset, 1e-7f);
  if (plate.blends) plate.framed = plate.solid;  // the seam runs along the middle of the overlap
  return plate;
}

HOST_DEVICE bool lies_above(const Plate* plates, int upper, int lower) {
  if (plates[upper].blends) return upper != lower;  // each hides its half of the other
  return plates[upper].layer > plates[lower].layer || (plates[upper].layer == plates[lower].layer && upper > lower);
}

// The cards that may touch one card. The list may hold others too, and the card itself.
struct Nearby {
  const int16_t* first;
  int count;

  HOST_DEVICE const int16_t* begin() const { return first; }
  HOST_DEVICE const int16_t* end() const { return first + count; }
};

}  // namespace collage
