// A slicing tree over a few photos, and the changes that a search makes to it.
//
// Each leaf has a size, and the splits follow from those. Where the sizes are aspects, one common stretch fits the tree
// to its region, so almost every tree gives cells near the shapes that its photos want. Where they are areas, every
// tree gives the photos those areas.
#pragma once

#include <utility>

#include "arrange/random.h"
#include "arrange/records.h"

namespace collage {

constexpr int kMaxLeaves = 16;
constexpr int kMaxNodes = 2 * kMaxLeaves - 1;

struct Tree {
  int leaves;  // the nodes below this number are photos, and the others are splits
  int root;
  bool sizes_are_areas;
  int8_t parent[kMaxNodes];
  int8_t child[kMaxNodes][2];
  bool stacked[kMaxNodes];  // whether one child lies above the other
  float size[kMaxNodes];

  int8_t splits[kMaxLeaves + 1];  // parents first; set by measure()
  bool has_splits_in_order;       // most changes keep that order
  float first_share[kMaxLeaves];  // of each of those splits

  int nodes() const { return 2 * leaves - 1; }

  // A tree that holds only its first leaf so far.
  void begin(int count) {
    leaves = count;
    root = 0;
    parent[0] = -1;
  }

  // Adds the next leaf beside a node that is already in the tree. `place` is below places_for(leaf).
  void add_leaf(int leaf, int place) {
    const int beside = place / 4;
    join(leaves + leaf - 1, leaf, beside < leaf ? beside : leaves + beside - leaf, place % 4);
  }
  static int places_for(int leaf) { return 4 * (2 * leaf - 1); }

  // Works out the size of every split, and how it is shared between its children.
  void measure() {
    if (!has_splits_in_order) order_splits();
    for (int k = leaves - 2; k >= 0; --k) {
      const int node = splits[k];
      const float first = size[child[node][0]];
      const float second = size[child[node][1]];
      const float share = first / (first + second);
      // Side by side, aspects add. Stacked, their inverses do. The choice is indexed, since a branch would often miss.
      const bool inverses_add = stacked[node] & !sizes_are_areas;
      const float shares[2] = {share, 1 - share};
      const float joined[2] = {first + second, share * second};
      first_share[k] = shares[inverses_add];
      size[node] = joined[inverses_add];
    }
  }

  // Gives every node its cell.
  void lay_out(const Rect& region, Rect* cells) const {
    cells[root] = region;
    for (int k = 0; k < leaves - 1; ++k) {
      const int node = splits[k];
      const Rect cell = cells[node];
      const float x = cell.left + cell.width() * first_share[k];
      const float y = cell.top + cell.height() * first_share[k];
      const int way = stacked[node];
      const float rights[2] = {x, cell.right}, bottoms[2] = {cell.bottom, y};
      const float lefts[2] = {x, cell.left}, tops[2] = {cell.top, y};
      cells[child[node][0]] = {cell.left, cell.top, rights[way], bottoms[way]};
      cells[child[node][1]] = {lefts[way], tops[way], cell.right, cell.bottom};
    }
  }

  void mirror(Random& random) {
    int8_t* children = child[leaves + random.below(leaves - 1)];
    std::swap(children[0], children[1]);
  }

  void turn(Random& random) { stacked[leaves + random.below(leaves - 1)] ^= true; }

  void exchange(int a, int b) {
    if (contains(a, b) || contains(b, a)) return;
    std::swap(slot(a), slot(b));
    std::swap(parent[a], parent[b]);
    has_splits_in_order &= a < leaves && b < leaves;
  }

  // Takes a subtree out and sets it beside another node.
  void regraft(Random& random) {
    const int node = random.below(nodes());
    const int target = random.below(nodes());
    const int split = parent[node];
    if (split < 0 || target == split || contains(node, target)) return;
    replace(split, child[split][child[split][0] == node]);
    join(split, node, target, random.below(4));
  }

 private:
  void order_splits() {
    splits[0] = int8_t(root);
    for (int done = 0, found = 1; done < leaves - 1; ++done)
      for (int8_t node : child[splits[done]]) {
        splits[found] = node;
        found += node >= leaves;
      }
    has_splits_in_order = true;
  }

  bool contains(int ancestor, int node) const {
    while (node >= 0 && node != ancestor) node = parent[node];
    return node >= 0;
  }

  int8_t& slot(int node) { return child[parent[node]][child[parent[node]][1] == node]; }

  void replace(int node, int with) {
    if (parent[node] < 0) {
      root = with;
    } else {
      slot(node) = int8_t(with);
    }
    parent[with] = parent[node];
  }

  // `direction` is one of the four sides of `target` at which `node` may go.
  void join(int split, int node, int target, int direction) {
    replace(target, split);
    const int side = direction % 2;
    child[split][side] = int8_t(node);
    child[split][1 - side] = int8_t(target);
    parent[node] = parent[target] = int8_t(split);
    stacked[split] = direction / 2;
    has_splits_in_order = false;
  }
};

}  // namespace collage
