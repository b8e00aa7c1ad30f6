// Free cards on a canvas, with their price kept up to date. A move prices only the cards that it touches.
#pragma once

#include <memory>
#include <optional>
#include <tuple>

#include "arrange/junctions.h"
#include "arrange/moves.h"
#include "arrange/problem.h"
#include "threads/crew.h"

namespace collage {

class Board {
 public:
  // Poses that break the rules are mended first: crops are brought onto their photos, and prints onto the canvas.
  // Given the cells of a grid, each card holds on to its cell's junctions. A move then takes the neighbours along, and
  // no hole can open. Without cells, the cards are loose.
  Board(std::shared_ptr<const Problem> problem, std::vector<Pose> poses, const std::vector<Rect>& cells = {});

  // Makes a move if it lowers the cost by more than `least_gain`. Either way, returns what it would gain.
  // So INFINITY only probes the move, and -INFINITY forces it.
  // If a loose card opens a hole but gains otherwise, the neighbours grow to fill in behind it, as part of the same
  // move.
  float attempt(int card, const Move& move, float least_gain);
  // The same for a pose that is given whole. A card that holds junctions must keep its window.
  float attempt(int card, const Pose& pose, float least_gain);
  // What a move would gain.
  float probe(int card, const Move& move) { return attempt(card, move, INFINITY); }

  // Prices everything afresh, which also drops cards that have drifted apart from each other's lists.
  void reprice();

  const Scene& scene() const { return problem_->scene; }
  const std::vector<Pose>& poses() const { return poses_; }
  const Plate* plates() const { return plates_.data(); }
  const CardPrice& price(int card) const { return prices_[card]; }
  const Outline& outline(int card) const { return outlines_[card]; }
  Nearby nearby(int card) const { return {nearby_[card].data(), int(nearby_[card].size())}; }
  double cost() const { return cost_; }  // of all the cards together
  long moves_priced() const { return moves_priced_; }
  void count_moves(long priced_on_a_copy) { moves_priced_ += priced_on_a_copy; }

 private:
  // What was there before the changes of one attempt, to put back if they are not kept.
  struct Journal {
    std::vector<std::tuple<int, Pose, Plate>> cards;
    std::vector<std::pair<int, CardPrice>> prices;
    std::vector<std::pair<int, Outline>> outlines;
    Outline canvas_outline;
    Blank blank;
    Imbalance imbalance;
    float canvas_cost;
  };

  // What `put` has left for `price_changes`.
  struct Changes {
    std::vector<int> to_reprice, to_retrace;
    bool touches_the_edge = false;
    float gain = 0;  // of the terms between neighbours
  };

  void begin_attempt();
  float end_attempt(float gain, float least_gain);
  // Each of these changes the board, and returns what that gained.
  float move_loose_card(int card, const Move& move);
  float move_held_card(int card, const Move& move);
  float swap_with_most_alike(int card);
  float fill_in_behind(int card, float distance, float loss);
  float place(int card, const Pose& pose);

  // A change of several cards: each is put down, and then all that they touched are priced once.
  void put(int card, const Pose& pose);
  float price_changes();

  Pose around_junctions(int card, const Pose& pose) const;
  float blank_cost() const;
  double layer_after(int card, float amount) const;
  void meet_neighbours(int card);
  float canvas_cost() const;
  Nearby everyone() const { return {everyone_.data(), int(everyone_.size())}; }

  std::shared_ptr<const Problem> problem_;
  std::vector<Pose> poses_;
  std::optional<Junctions> junctions_;
  std::vector<Plate> plates_;
  std::vector<CardPrice> prices_;
  std::vector<Outline> outlines_;
  std::vector<std::vector<int16_t>> nearby_;
  std::vector<int16_t> everyone_;
  Outline canvas_outline_{};
  Blank blank_;
  Imbalance imbalance_;
  float canvas_cost_;  // of those two, as last priced
  double cost_;
  long moves_priced_ = 0;
  Journal journal_;
  Changes changes_;
  std::vector<int> dragged_cards_;  // working memory
};

// Simulated annealing. `sizes` has the typical amount of each kind of move, and 0 for a kind that is not allowed.
struct Schedule {
  int moves;
  float first_temperature, last_temperature;
  float first_scale, last_scale;  // of the moves
};
void anneal(Board& board, const Move& sizes, const Schedule& schedule, uint64_t seed);

// The last repairs, which give the guarantees that a search cannot.
void close_holes(Board& board);
void uncover_kept_boxes(Board& board, int card);

// What the policy sees of one card.
struct CardFeatures {
  Move gain_forward, gain_backward;  // of each kind of move, either way
  float hidden_importance[kSides];   // in the third of the photo nearest to each side
  float covered[kSides];             // how deep the cards above reach in from each side
  float off_canvas[kSides];          // how far each side lies past the canvas's edge
  float blank[kSides];               // how much of each side borders on blank
  float spare_photo[kSides];         // how much more photo there is past each side
  float cut, extension, area_bounds, buried, tilt_cost, outside;
  float log_aspect, log_area_over_wish, angle, crop_size, height_in_pile;
};

// `covering` [count, count] gets the share of each card, by row, that each card above it overlaps.
void observe(Board& board, const Move& probes, CardFeatures* features, float* covering, Crew& crew);

}  // namespace collage
