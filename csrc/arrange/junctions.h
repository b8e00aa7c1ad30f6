// Where the cells of a grid meet. Cards that hold on to these points can move freely and never open a hole.
//
// Each card is the smallest rectangle, at its own angle, around the junctions of its cell. So it covers the polygon
// that they span, and the polygons cover the canvas wherever the junctions go.
#pragma once

#include <memory>
#include <vector>

#include "arrange/moves.h"
#include "arrange/outline.h"

namespace collage {

class Junctions {
 public:
  // The cells must tile the canvas, and neighbours must agree exactly on the seam between them.
  Junctions(const Rules& rules, const std::vector<Rect>& cells);

  // Carries out the part of a move that concerns a card's place. `window` is the card before it.
  void drag(int card, const Tilted& window, const Move& move, float turn);
  void exchange_cells(int card, int other);
  // The cards that hold a junction which has moved since the last commit. Some may be listed twice.
  template <class Visit>
  void for_each_dragged_card(const Visit& visit) const {
    for (const auto& [junction, before] : dragged_)
      for (int cell : mesh_->cells_at[junction]) visit(card_in_[cell]);
  }

  void commit();
  void roll_back();

  // The card's window at that angle.
  Tilted window(int card, float angle) const;

 private:
  // One junction on the border of a cell.
  struct Hold {
    int junction;
    bool is_on[kSides];
  };
  // What never changes, and is shared between copies.
  struct Mesh {
    std::vector<std::vector<Hold>> holds;    // for each cell
    std::vector<std::vector<int>> cells_at;  // for each junction
    std::vector<Rect> ranges;                // where each junction may go: one at the canvas's edge slides along it
    float reach;                             // of a window past its junctions
  };

  void swap_cells(int card, int other);

  std::shared_ptr<const Mesh> mesh_;
  std::vector<Point> points_;
  std::vector<int> cell_of_, card_in_;
  std::vector<std::pair<int, Point>> dragged_;
  std::vector<std::pair<int, int>> exchanged_;
};

}  // namespace collage
