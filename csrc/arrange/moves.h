// The ways to change one card. The agent's actions and the annealer's proposals are both made of these.
#pragma once

#include "arrange/plate.h"

namespace collage {

// An amount for each kind of move; 0 leaves that alone. Lengths are in sides of a square of the card's area.
struct Move {
  float shift_x, shift_y;
  float left, top, right, bottom;  // moves that side outward, over more of the photo
  // Moves that side's right or lower end outward, and its other end inward. Only junctions can do so.
  float slant_left, slant_top, slant_right, slant_bottom;
  float scale;         // grows the card with its photo
  float pan_x, pan_y;  // slides the photo under the card
  float zoom;          // enlarges the photo under the card
  float tilt;          // turns the card away from upright, in radians
  float lean;          // the same, and resizes the card so that it covers the same upright box
  float mirror;        // tilts the card the other way: as `tilt` would above 0, and as `lean` would below
  float layer;         // up or down: past all its neighbours from 0.5 on, and below that past one
  float swap;          // above 0, exchanges places with the photo whose card is most alike

  static constexpr int kKinds = 19;
  float& operator[](int kind) { return reinterpret_cast<float*>(this)[kind]; }
  float operator[](int kind) const { return reinterpret_cast<const float*>(this)[kind]; }
};
static_assert(sizeof(Move) == Move::kKinds * sizeof(float));

// Moves one side outward: the left, top, right or bottom.
inline Move growing(int side, float amount) {
  Move move{};
  float* sides[] = {&move.left, &move.top, &move.right, &move.bottom};
  *sides[side] = amount;
  return move;
}

constexpr double kSteepestTilt = 0.7;

// How large the crop is: 1 is the largest that the photo holds. Above that, the photo needs an extension.
inline double crop_size(const Pose& pose, const Target& photo) {
  return greater(pose.width, pose.height * photo.aspect) / pose.photo_width;
}

// Brings the crop back to an allowed size, and onto the photo. A crop that is larger than the photo holds all of it.
inline void settle_crop(Pose& pose, const Target& photo, double largest) {
  const double size = crop_size(pose, photo);
  pose.photo_width *= size / clamp(size, double(photo.least_zoom), largest);
  const double slack_x = std::abs(1 - pose.width / pose.photo_width) / 2;
  const double slack_y = std::abs(1 - pose.height * photo.aspect / pose.photo_width) / 2;
  pose.crop_x = clamp(pose.crop_x, 0.5 - slack_x, 0.5 + slack_x);
  pose.crop_y = clamp(pose.crop_y, 0.5 - slack_y, 0.5 + slack_y);
}

inline void scale_card(Pose& pose, double factor) {
  pose.width *= factor;
  pose.height *= factor;
  pose.photo_width *= factor;
}

// Shrinks and shifts a card until all of it, with its frame, lies on the canvas.
inline void bring_inside(Pose& pose, const Rules& rules) {
  const Tilted window = window_of(pose);
  Tilted framed = with_frame(window, rules);
  const float room_x = rules.width / 2 - (framed.reach_x() - window.reach_x());
  const float room_y = rules.height / 2 - (framed.reach_y() - window.reach_y());
  const float fit = lesser(room_x / window.reach_x(), room_y / window.reach_y());
  if (fit < 1) {
    scale_card(pose, greater(fit, 0.01f));
    framed = with_frame(window_of(pose), rules);
  }
  const Rect bounds = framed.bounds();
  pose.x += positive(-bounds.left) - positive(bounds.right - rules.width);
  pose.y += positive(-bounds.top) - positive(bounds.bottom - rules.height);
}

// Moves the sides of the card while the photo stays where it is on the canvas.
inline void move_sides(Pose& pose, const Target& photo, const Box& outward) {
  constexpr double kLeastKept = 0.3;
  const double across = (outward.right - outward.left) / 2;
  const double down = (outward.bottom - outward.top) / 2;
  const double cos = cosine(float(pose.angle));
  const double sin = sine(float(pose.angle));
  pose.x += cos * across - sin * down;
  pose.y += sin * across + cos * down;
  pose.crop_x += across / pose.photo_width;
  pose.crop_y += down * photo.aspect / pose.photo_width;
  pose.width = greater(pose.width + outward.left + outward.right, kLeastKept * pose.width);
  pose.height = greater(pose.height + outward.top + outward.bottom, kLeastKept * pose.height);
}

// The card's angle after a move.
inline double turned(double angle, const Move& move) {
  const double steepness = clamp(std::abs(angle) + move.lean, 0.0, kSteepestTilt);
  const double direction = (angle < 0) == (move.mirror != 0) ? 1 : -1;
  return direction * clamp(steepness + move.tilt, -kSteepestTilt, kSteepestTilt);
}

// Pans and zooms the photo under its card. `size_before` is that of the crop, before the card changed.
inline void move_crop(Pose& pose, const Target& photo, const Rules& rules, const Move& move, double size_before) {
  // Only zooming out from the whole photo may start or widen an extension.
  constexpr double kWhole = 1 - 1e-6, kWidestExtension = 50;
  const bool extends = rules.may_extend && photo.may_extend && move.zoom < 0 && size_before > kWhole;
  const double side = std::sqrt(pose.width * pose.height);
  pose.crop_x -= move.pan_x * side / pose.photo_width;
  pose.crop_y -= move.pan_y * side * photo.aspect / pose.photo_width;
  if (rules.may_crop) pose.photo_width *= greater(1.0 + move.zoom, 0.3);
  settle_crop(pose, photo, extends ? kWidestExtension : greater(size_before, 1.0));
}

// The pose of a loose card after a move. Layers and swaps concern other cards too, so the Board sees to those.
inline Pose moved(Pose pose, const Target& photo, const Rules& rules, const Move& move) {
  const double size_before = crop_size(pose, photo);
  const double steepness = std::abs(pose.angle);
  const double lean = clamp(steepness + move.lean, 0.0, kSteepestTilt) - steepness;
  pose.angle = turned(pose.angle, move);

  const double side = std::sqrt(pose.width * pose.height);
  const double wedge_x = lean * pose.height / 2;
  const double wedge_y = lean * pose.width / 2;
  if (rules.may_crop)
    move_sides(pose, photo,
               {move.left * side + wedge_x, move.top * side + wedge_y, move.right * side + wedge_x,
                move.bottom * side + wedge_y});
  pose.x += move.shift_x * side;
  pose.y += move.shift_y * side;
  scale_card(pose, greater(1.0 + move.scale, 0.3));

  move_crop(pose, photo, rules, move, size_before);
  if (rules.stay_inside) bring_inside(pose, rules);
  return pose;
}

// A card in another window. Its crop is as tight as before, and lies as far along the room that the photo leaves it.
// So a crop that began at the top of its photo still does. `resting` says where a crop that had no room goes.
inline Pose in_window(Pose pose, const Target& photo, const Tilted& window, Point resting) {
  const auto room_across = [&] { return std::abs(1 - pose.width / pose.photo_width); };
  const auto room_down = [&] { return std::abs(1 - pose.height * photo.aspect / pose.photo_width); };
  constexpr double kNoRoom = 1e-4;
  const double across = room_across() > kNoRoom ? (pose.crop_x - 0.5) / room_across() : resting.x - 0.5;
  const double down = room_down() > kNoRoom ? (pose.crop_y - 0.5) / room_down() : resting.y - 0.5;
  const double size = crop_size(pose, photo);

  pose.x = window.x;
  pose.y = window.y;
  pose.width = 2 * window.half_width;
  pose.height = 2 * window.half_height;
  pose.photo_width = greater(pose.width, pose.height * photo.aspect) / size;
  pose.crop_x = 0.5 + across * room_across();
  pose.crop_y = 0.5 + down * room_down();
  return pose;
}

// A photo in another's place, with a crop as tight as its old one and around the same point.
inline Pose in_place_of(const Pose& own, const Target& photo, Pose place) {
  place.photo_width = greater(place.width, place.height * photo.aspect) / lesser(crop_size(own, photo), 1.0);
  place.crop_x = own.crop_x;
  place.crop_y = own.crop_y;
  settle_crop(place, photo, 1);
  return place;
}

}  // namespace collage
