// The best crop of a photo for a card of a given shape.
#pragma once

#include "common.h"

namespace collage {

// What cropping needs to know of a photo: one row of the `profiles` array of collage_engine.importance.
// The importance map is summed along each axis, so a crop's two axes are chosen apart. Only the
// corners that a crop cuts off count twice.
struct Profile {
  float aspect;
  float zoom_reward;                               // for each halving of the share kept, in nats; below zero for scenes
  float least_zoom;                                // the smallest crop's side over the largest's
  float across[kMapSide + 1], down[kMapSide + 1];  // running sums of the importance
};

// The card to fill, and the share of it that is hidden at each side.
struct Frame {
  double aspect;
  Box hidden;
};

struct Crop {
  Box box;
  double cost;
};

void fit_crops(const Profile* profiles, const Frame* frames, int count, Crop* crops);

}  // namespace collage
