// The objective, card by card. The CPU's searches and the batched kernel, which a GPU can run too, share it.
#pragma once

#include <numeric>
#include <vector>

#include "arrange/outline.h"
#include "arrange/visibility.h"

namespace collage {

struct ColourWeight {
  float channels[3];
};

// All that stays the same while the cards move.
struct Scene {
  int count;
  Rules rules;
  Terms weights;
  float card_side;                     // of a square on an equal share of the canvas
  const Target* photos;                // [count]
  const float* maps;                   // [count, kMapCells]: what it costs to lose each cell
  const ColourWeight* colour_weights;  // [count], see Imbalance
  const float* mask;                   // [kMaskSide, kMaskSide] over the canvas, 1 inside the shape; or null
};

// What shows of a card, and what its own terms cost.
struct CardPrice {
  Terms costs;
  float total;
  float visible_area;
};

// The share of a card that lies outside the shape.
HOST_DEVICE float share_outside_mask(const Scene& scene, const Tilted& card) {
  constexpr int kSamples = 6;
  float inside = 0;
  for (int row = 0; row < kSamples; ++row)
    for (int column = 0; column < kSamples; ++column) {
      const Point point = card.to_canvas(((2 * column + 1.f) / kSamples - 1) * card.half_width,
                                         ((2 * row + 1.f) / kSamples - 1) * card.half_height);
      const Between x(point.x / scene.rules.width * kMaskSide - 0.5f, kMaskSide);
      const Between y(point.y / scene.rules.height * kMaskSide - 0.5f, kMaskSide);
      const float* upper = scene.mask + y.first * kMaskSide;
      inside += y.mix(x.of(upper), x.of(upper + kMaskSide));
    }
  return 1 - inside / (kSamples * kSamples);
}

HOST_DEVICE bool covers(const Plate* plates, int upper, int lower) {
  return boxes_overlap(plates[upper].bounds, plates[lower].window.bounds()) && lies_above(plates, upper, lower);
}

HOST_DEVICE OpenCells open_cells(const Scene& scene, const Plate* plates, int card, Nearby nearby, const Rect& crop) {
  OpenCells cells(plates[card].window, crop);
  const Rect canvas = scene.rules.canvas();
  if (!lies_inside(plates[card].window.bounds(), canvas.grown(kSameSeam))) cells.hide_outside(upright(canvas));
  for (int other : nearby)
    if (covers(plates, other, card)) cells.hide_inside(plates[other].framed);
  return cells;
}

// The share of a card that shows. `sums` are those of its photo's cells.
HOST_DEVICE float uncovered_share(const Scene& scene, const Plate* plates, int card, Nearby nearby,
                                  const OpenCells::Sums& sums) {
  const Rect& crop = plates[card].crop;
  const Rect whole{0, 0, 1, 1};
  constexpr float kFewestCells = 6;
  if (lesser(crop.width(), crop.height()) * kMapSide >= kFewestCells && lies_inside(crop, whole.grown(kSameSeam)))
    return sums.share_of_photo / (crop.width() * crop.height());
  // The photo's cells are too coarse for this card, or do not fill it. So cells are laid over the card itself.
  return open_cells(scene, plates, card, nearby, whole).sums(scene.maps).share_of_photo;
}

// The box of the photo that best stands for the part of a crop that shows: it has that part's middle and its area.
HOST_DEVICE Rect shown_part(const Rect& whole_crop, float uncovered, Point middle) {
  constexpr float kAsGoodAsWhole = 0.999f;
  if (uncovered > kAsGoodAsWhole) return whole_crop;
  const Rect crop = inside_photo(whole_crop);
  const float half_width = greater(lesser(middle.x - crop.left, crop.right - middle.x), 1e-6f);
  const float half_height = greater(lesser(middle.y - crop.top, crop.bottom - middle.y), 1e-6f);
  const float scale = sqrtf(lesser(uncovered * crop.width() * crop.height() / (4 * half_width * half_height), 1.f));
  return {middle.x - scale * half_width, middle.y - scale * half_height, middle.x + scale * half_width,
          middle.y + scale * half_height};
}

// How far a rectangle on a card is off the canvas or under other cards, in shares of its size.
HOST_DEVICE float depth_hidden(const Scene& scene, const Plate* plates, int card, Nearby nearby, const Tilted& box) {
  const Rect bounds = box.bounds();
  float depth = depth_outside(bounds, scene.rules.canvas());
  for (int other : nearby)
    if (boxes_overlap(plates[other].bounds, bounds, 0) && lies_above(plates, other, card))
      depth += depth_under(box, plates[other].framed);
  return depth;
}

// Blended neighbours share their overlap, and a kept box takes all that it lies on. So two must not meet there.
HOST_DEVICE float depth_contested(const Scene& scene, const Plate* plates, int card, Nearby nearby, const Tilted& box) {
  constexpr float kRoomForASeam = 0.03f;  // in sides of an average card
  float depth = 0;
  for (int other : nearby) {
    if (other == card || !boxes_overlap(plates[other].bounds, plates[card].bounds)) continue;
    const KeptBoxes& kept = scene.photos[other].kept;
    for (int k = 0; k < kMaxKeptBoxes && kept.weight[k] > 0; ++k) {
      const Rect rival = on_canvas(plates[other], kept_box(kept, k)).bounds();
      depth += depth_under(box, upright(rival.grown(kRoomForASeam * scene.card_side)));
    }
  }
  return depth;
}

// How deeply one of a photo's kept boxes is cut, in shares of its size.
HOST_DEVICE float depth_cut(const Scene& scene, const Plate* plates, int card, Nearby nearby, int k) {
  const Rect box = kept_box(scene.photos[card].kept, k);
  const Rect& crop = plates[card].crop;
  // Only the part on the card can be hidden. The rest lies under cards that this one does not even touch.
  const Rect on_card{greater(box.left, crop.left), greater(box.top, crop.top), lesser(box.right, crop.right),
                     lesser(box.bottom, crop.bottom)};
  const float share_on_card = lesser(on_card.width() / box.width(), on_card.height() / box.height());
  if (share_on_card < 1e-3f) return depth_outside(box, crop);
  const Tilted placed = on_canvas(plates[card], on_card);
  float hidden = depth_hidden(scene, plates, card, nearby, placed);
  if (scene.rules.blends) hidden += depth_contested(scene, plates, card, nearby, placed);
  return depth_outside(box, crop) + share_on_card * hidden;
}

HOST_DEVICE float weighted_cuts(const Scene& scene, const Plate* plates, int card, Nearby nearby) {
  const KeptBoxes& kept = scene.photos[card].kept;
  float cuts = 0;
  for (int k = 0; k < kMaxKeptBoxes && kept.weight[k] > 0; ++k)
    cuts += kept.weight[k] * visible_fault(depth_cut(scene, plates, card, nearby, k));

  if (scene.rules.caption_band > 0) {
    constexpr float kCaptionWidth = 0.85f;  // of the card's
    Tilted caption = plates[card].window;
    const Point centre = caption.to_canvas(0, caption.half_height + (scene.rules.caption_band + scene.rules.frame) / 2);
    caption.x = centre.x;
    caption.y = centre.y;
    caption.half_width *= kCaptionWidth;
    caption.half_height = scene.rules.caption_band / 2;
    cuts += visible_fault(depth_hidden(scene, plates, card, nearby, caption));
  }
  return cuts;
}

// A card that is less square than this tilts less, or its ends would swing far over its neighbours.
constexpr float kFullTiltFrom = 0.55f;

// The terms of one card.
HOST_DEVICE CardPrice price_card(const Scene& scene, const Plate* plates, int card, Nearby nearby) {
  const Terms& weights = scene.weights;
  const Target& photo = scene.photos[card];
  const Plate& plate = plates[card];
  const Tilted& window = plate.window;
  CardPrice price{};
  Terms& costs = price.costs;

  const OpenCells::Sums sums = open_cells(scene, plates, card, nearby, plate.crop).sums(scene.maps + card * kMapCells);
  costs.importance = weights.importance * sums.hidden_importance;
  costs.cut = weights.cut * weighted_cuts(scene, plates, card, nearby);

  const float card_area = 4 * window.half_width * window.half_height;
  const float uncovered = clamp(uncovered_share(scene, plates, card, nearby, sums), 1e-3f, 1.f);
  constexpr float kBuriedBelow = 0.68f;
  costs.buried = weights.buried * squared(positive(kBuriedBelow - uncovered));
  price.visible_area = card_area * uncovered;

  const float squareness =
      lesser(window.half_width, window.half_height) / greater(window.half_width, window.half_height);
  const float wanted_tilt = photo.tilt * lesser(squareness / kFullTiltFrom, 1.f);
  costs.tilt = weights.tilt * squared((fabsf(plate.angle) - wanted_tilt) / (scene.rules.tilt + 1e-6f));

  if (scene.mask)
    costs.outside = weights.outside * share_outside_mask(scene, plate.framed) * card_area / squared(scene.card_side);

  const Placing placing{quick_log(price.visible_area), quick_log(window.half_width / window.half_height), window.x,
                        window.y};
  price.total = costs.importance + costs.cut + costs.buried + costs.tilt + costs.outside +
                price_crop(weights, photo, plate.crop, shown_part(plate.crop, uncovered, sums.middle), costs) +
                price_placing(weights, scene.rules, photo.wish, placing, costs);
  return price;
}

HOST_DEVICE Neighbour as_neighbour(const Scene& scene, const Plate& plate, int card) {
  const Tilted& framed = plate.framed;
  const Rect box{framed.x - framed.half_width, framed.y - framed.half_height, framed.x + framed.half_width,
                 framed.y + framed.half_height};
  return {box.grown(scene.rules.gap / 2), plate.angle, plate.layer, scene.photos[card].colour};
}

// The terms between one card and each of its neighbours. Summed over all cards, every pair counts twice.
HOST_DEVICE float price_pairs(const Scene& scene, const Plate* plates, int card, Nearby nearby, Terms& costs) {
  const Neighbour own = as_neighbour(scene, plates[card], card);
  float total = 0;
  for (int other : nearby)
    if (other != card)
      total += price_pair(scene.weights, scene.rules, scene.card_side, own, as_neighbour(scene, plates[other], other),
                          costs);
  return total;
}

// Prices many arrangements of one scene at once: AutoCrop's views, or a search's finalists.
struct PriceJob {
  Scene scene;        // its maps are on the device that runs the job; all else is on the host
  const Pose* poses;  // [arrangements, count]
  int arrangements;
  CardPrice* prices;  // out: [arrangements, count]. The terms of the whole canvas are shared out evenly.
};

struct PriceOneCard {
  Scene scene;
  const Plate* plates;
  const int16_t* everyone;
  CardPrice* prices;
  Outline* outlines;

  HOST_DEVICE void operator()(size_t arrangement, size_t card) const {
    const size_t first = arrangement * scene.count;
    const Nearby nearby{everyone, scene.count};
    CardPrice price = price_card(scene, plates + first, int(card), nearby);
    Terms pairs{};
    price.total += price_pairs(scene, plates + first, int(card), nearby, pairs) / 2;
    price.costs.level_seam = pairs.level_seam / 2;
    price.costs.parallel = pairs.parallel / 2;
    price.costs.alike = pairs.alike / 2;
    price.costs.near_miss = pairs.near_miss / 2;
    prices[first + card] = price;
    outlines[first + card] = trace_outline(scene.rules, plates + first, int(card), nearby);
  }
};

inline void add_canvas_terms(const Scene& scene, const Plate* plates, const Outline* outlines, Nearby everyone,
                             CardPrice* prices) {
  Blank blank{};
  Imbalance imbalance{};
  blank.add(trace_outline(scene.rules, plates, kTheCanvas, everyone));
  for (int card : everyone) {
    blank.add(outlines[card]);
    imbalance.add(scene.rules, scene.colour_weights[card].channels, plates[card].window.x, plates[card].window.y);
  }
  Terms costs{};
  costs.balance = imbalance.cost(scene.weights, scene.count);
  const float total = costs.balance + blank.cost(scene.weights, scene.card_side, costs);
  for (int card : everyone) {
    prices[card].costs.balance = costs.balance / scene.count;
    prices[card].costs.blank = costs.blank / scene.count;
    prices[card].costs.blank_edge = costs.blank_edge / scene.count;
    prices[card].total += total / scene.count;
  }
}

template <class Executor>
void run(const PriceJob& job, Executor& executor) {
  const int count = job.scene.count;
  const size_t cards = size_t(job.arrangements) * count;
  std::vector<Plate> plates(cards);
  for (size_t k = 0; k < cards; ++k)
    plates[k] = make_plate(job.poses[k], job.scene.photos[k % count], job.scene.rules, int(k % count));
  std::vector<int16_t> everyone(count);
  std::iota(everyone.begin(), everyone.end(), int16_t(0));

  Scene scene = job.scene;
  scene.photos = executor.upload(scene.photos, count);
  if (scene.mask) scene.mask = executor.upload(scene.mask, kMaskSide * kMaskSide);
  const PriceOneCard body{scene, executor.upload(plates.data(), cards), executor.upload(everyone.data(), count),
                          executor.template allocate<CardPrice>(cards), executor.template allocate<Outline>(cards)};
  executor.for_each(job.arrangements, count, body);

  std::vector<Outline> outlines(cards);
  executor.download(job.prices, body.prices, cards);
  executor.download(outlines.data(), body.outlines, cards);
  for (size_t first = 0; first < cards; first += count)
    add_canvas_terms(job.scene, &plates[first], &outlines[first], {everyone.data(), count}, job.prices + first);
}

}  // namespace collage
