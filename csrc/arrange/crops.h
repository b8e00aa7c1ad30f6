// The best crop of a photo for a card of a given shape.
#pragma once

#include "arrange/problem.h"

namespace collage {

struct Crop {
  Rect box;
  float cost;  // the terms that depend on the crop alone
};

// `hidden` is the share of the card that will not show, at each side.
// This equals the crop's terms in price_card, where the card is upright and `hidden` is all that is covered.
float price_upright_crop(const Problem& problem, int photo, const Rect& crop, const Rect& hidden);

Crop best_crop(const Problem& problem, int photo, float card_aspect, const Rect& hidden);

// Gives a pose the best crop for its card, and returns that crop's cost.
float fit_crop(const Problem& problem, int photo, const Rect& hidden, Pose& pose);

}  // namespace collage
