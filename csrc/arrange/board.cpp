#include "arrange/board.h"

#include <algorithm>

namespace collage {
namespace {

bool same_place(const Pose& a, const Pose& b) {
  return a.x == b.x && a.y == b.y && a.width == b.width && a.height == b.height && a.angle == b.angle;
}

bool same_crop(const Pose& a, const Pose& b) {
  constexpr double kRounding = 1e-9;
  return std::abs(a.photo_width - b.photo_width) + std::abs(a.crop_x - b.crop_x) + std::abs(a.crop_y - b.crop_y) <
         kRounding;
}

}  // namespace

Board::Board(std::shared_ptr<const Problem> problem, std::vector<Pose> poses)
    : problem_(std::move(problem)), poses_(std::move(poses)) {
  const size_t count = poses_.size();
  plates_.resize(count);
  prices_.resize(count);
  outlines_.resize(count);
  nearby_.resize(count);
  everyone_.resize(count);
  std::iota(everyone_.begin(), everyone_.end(), int16_t(0));
  for (int card : everyone_) poses_[card] = moved(poses_[card], scene().photos[card], scene().rules, Move{});
  reprice();
}

VECTORISED static CardPrice price_one_card(const Scene& scene, const Plate* plates, int card, Nearby nearby) {
  return price_card(scene, plates, card, nearby);
}

VECTORISED static Outline trace_one_outline(const Rules& rules, const Plate* plates, int card, Nearby nearby) {
  return trace_outline(rules, plates, card, nearby);
}

void Board::reprice() {
  for (int card : everyone_) {
    plates_[card] = make_plate(poses_[card], scene().photos[card], scene().rules, card);
    nearby_[card].clear();
  }
  for (int card : everyone_) meet_neighbours(card);

  canvas_outline_ = trace_one_outline(scene().rules, plates(), kTheCanvas, everyone());
  blank_ = {};
  blank_.add(canvas_outline_);
  imbalance_ = {};
  cost_ = 0;
  for (int card : everyone_) {
    prices_[card] = price_one_card(scene(), plates(), card, nearby(card));
    outlines_[card] = trace_one_outline(scene().rules, plates(), card, nearby(card));
    blank_.add(outlines_[card]);
    imbalance_.add(scene().rules, scene().colour_weights[card].channels, float(poses_[card].x), float(poses_[card].y));
    Terms pairs{};
    cost_ += prices_[card].total + price_pairs(scene(), plates(), card, nearby(card), pairs) / 2;
  }
  cost_ += canvas_cost();
}

void Board::meet_neighbours(int card) {
  const Rect reach = plates_[card].bounds.grown(scene().rules.gap + 2 * kSameSeam);
  std::vector<int16_t>& known = nearby_[card];
  for (int16_t other : everyone_) {
    if (!boxes_overlap(reach, plates_[other].bounds, 0) || other == card) continue;
    if (std::find(known.begin(), known.end(), other) != known.end()) continue;
    known.push_back(other);
    nearby_[other].push_back(int16_t(card));
  }
}

void Board::set_strictness(float strictness) {
  cost_ -= canvas_cost();
  strictness_ = strictness;
  cost_ += canvas_cost();
}

float Board::canvas_cost() const {
  Terms costs;
  return strictness_ * blank_.cost(scene().weights, scene().card_side, costs) +
         imbalance_.cost(scene().weights, scene().count);
}

float Board::attempt(int card, const Move& move, float least_gain) {
  if (move.swap > 0) return attempt_swap(card, least_gain);
  Pose pose = moved(poses_[card], scene().photos[card], scene().rules, move);
  if (move.layer != 0) pose.layer = layer_after(card, move.layer);
  return attempt(card, pose, least_gain);
}

float Board::attempt(int card, const Pose& pose, float least_gain) {
  const Pose& now = poses_[card];
  if (same_place(pose, now) && same_crop(pose, now) && pose.layer == now.layer) return 0;
  ++moves_priced_;
  return reprice_around(card, pose, least_gain);
}

float Board::reprice_around(int card, const Pose& pose, float least_gain) {
  const Scene& scene = this->scene();
  const bool changes_place = !same_place(pose, poses_[card]);
  const bool changes_layer = pose.layer != poses_[card].layer;
  const Plate old_plate = plates_[card];
  const Outline old_canvas_outline = canvas_outline_;
  const Blank old_blank = blank_;
  const Imbalance old_imbalance = imbalance_;
  saved_prices_.clear();
  saved_outlines_.clear();

  Terms unused{};
  float gain = changes_place ? canvas_cost() + price_pairs(scene, plates(), card, nearby(card), unused) : 0;
  const auto reprice_card = [&](int k) {
    saved_prices_.push_back({k, prices_[k]});
    prices_[k] = price_one_card(scene, plates(), k, nearby(k));
    gain += saved_prices_.back().price.total - prices_[k].total;
  };
  const auto retrace = [&](int k, Outline& outline, Nearby others) {
    blank_.add(outline, -1);
    outline = trace_one_outline(scene.rules, plates(), k, others);
    blank_.add(outline);
  };
  const auto retrace_card = [&](int k) {
    saved_outlines_.push_back({k, outlines_[k]});
    retrace(k, outlines_[k], nearby(k));
  };

  plates_[card] = make_plate(pose, scene.photos[card], scene.rules, card);
  const Plate& plate = plates_[card];
  if (changes_place) meet_neighbours(card);
  reprice_card(card);

  for (int other : nearby_[card]) {
    const Plate& neighbour = plates_[other];
    if (!boxes_overlap(neighbour.bounds, old_plate.bounds) && !boxes_overlap(neighbour.bounds, plate.bounds)) continue;
    const bool was_below = neighbour.layer <= old_plate.layer;
    const bool is_below = neighbour.layer <= plate.layer;
    if ((changes_place || changes_layer) && (was_below || is_below)) reprice_card(other);
    if (changes_place) retrace_card(other);
  }

  if (changes_place) {
    retrace_card(card);
    const Rect to_fill = area_to_fill(scene.rules);
    if (!lies_inside(old_plate.bounds, to_fill) || !lies_inside(plate.bounds, to_fill))
      retrace(kTheCanvas, canvas_outline_, everyone());
    imbalance_.add(scene.rules, scene.colour_weights[card].channels, plate.window.x - old_plate.window.x,
                   plate.window.y - old_plate.window.y);
    gain -= canvas_cost() + price_pairs(scene, plates(), card, nearby(card), unused);
  }

  if (gain > least_gain) {
    poses_[card] = pose;
    cost_ -= gain;
    return gain;
  }
  plates_[card] = old_plate;
  canvas_outline_ = old_canvas_outline;
  blank_ = old_blank;
  imbalance_ = old_imbalance;
  for (const SavedPrice& saved : saved_prices_) prices_[saved.card] = saved.price;
  for (const SavedOutline& saved : saved_outlines_) outlines_[saved.card] = saved.outline;
  return gain;
}

double Board::layer_after(int card, float amount) const {
  constexpr float kAllTheWay = 0.5f;
  constexpr double kJustPast = 0.25;
  const double direction = amount > 0 ? 1 : -1;
  double nearest = INFINITY, furthest = -1;
  for (int other : nearby_[card]) {
    const double distance = direction * (poses_[other].layer - poses_[card].layer);
    if (distance < 0 || !boxes_overlap(plates_[other].bounds, plates_[card].bounds)) continue;
    nearest = lesser(nearest, distance);
    furthest = greater(furthest, distance);
  }
  if (furthest < 0) return poses_[card].layer;
  return poses_[card].layer + direction * (kJustPast + (fabsf(amount) < kAllTheWay ? nearest : furthest));
}

float Board::attempt_swap(int card, float least_gain) {
  const Pose own = poses_[card];
  int partner = card;
  double least_difference = INFINITY;
  for (int other : everyone_) {
    const double difference = std::abs(poses_[other].width - own.width) + std::abs(poses_[other].height - own.height);
    if (other == card || difference >= least_difference) continue;
    least_difference = difference;
    partner = other;
  }
  if (partner == card) return 0;

  const Pose theirs = poses_[partner];
  const float first_gain = attempt(card, in_place_of(own, scene().photos[card], theirs), -INFINITY);
  const float second_gain =
      attempt(partner, in_place_of(theirs, scene().photos[partner], own), least_gain - first_gain);
  if (!(second_gain > least_gain - first_gain)) reprice_around(card, own, -INFINITY);
  return first_gain + second_gain;
}

}  // namespace collage
