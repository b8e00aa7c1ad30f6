// A slicing tree over a few photos, and the random moves that the annealer makes on it.
//
// Each photo names an aspect. Splits follow from those, and one common stretch fits the tree to its
// region. So almost every tree gives cells near the shapes that its photos want.
#pragma once

#include <utility>

#include "arrange/grid.h"
#include "common.h"

namespace collage {

// SplitMix64: unlike the standard distributions, the same on every platform.
struct Random {
  uint64_t state;
  uint32_t next() {
    uint64_t z = state += 0x9E3779B97F4A7C15ull;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
    return uint32_t((z ^ (z >> 31)) >> 32);
  }
  int below(int limit) { return int((uint64_t(next()) * limit) >> 32); }
  float uniform() { return float((next() >> 8) + 1) * (1.f / (1 << 24)); }
};

constexpr int kMaxLeaves = 16, kMaxNodes = 2 * kMaxLeaves - 1;

struct Tree {
  int leaves, root;  // nodes below `leaves` are photos
  int8_t parent[kMaxNodes], child[kMaxNodes][2];
  bool stacked[kMaxNodes];  // one child above the other
  float aspect[kMaxNodes];

  int nodes() const { return 2 * leaves - 1; }

  void randomize(int count, Random& random) {
    leaves = count, root = 0, parent[0] = -1;
    for (int leaf = 1; leaf < count; ++leaf) join(count + leaf - 1, leaf, random.below(leaf), random);
  }

  // Lists the splits, parents first, and gives every node its cell.
  void lay_out(const Cell& region, int8_t* splits, Cell* cells) {
    splits[0] = int8_t(root);
    for (int done = 0, found = 1; done < leaves - 1; ++done)
      for (int8_t node : child[splits[done]]) splits[found] = node, found += node >= leaves;
    float first_share[kMaxLeaves];
    for (int k = leaves - 2; k >= 0; --k) {
      const int node = splits[k];
      const float a = aspect[child[node][0]], b = aspect[child[node][1]], share = a / (a + b);
      const float shares[2] = {share, 1 - share}, joined[2] = {a + b, share * b};  // indexed, as a branch would miss
      first_share[k] = clamp(shares[stacked[node]], 0.02f, 0.98f), aspect[node] = joined[stacked[node]];
    }
    cells[root] = region;
    for (int k = 0; k < leaves - 1; ++k) {
      const int node = splits[k];
      const Cell cell = cells[node];
      const float x = cell.left + (cell.right - cell.left) * first_share[k];
      const float y = cell.top + (cell.bottom - cell.top) * first_share[k];
      const float rights[2] = {x, cell.right}, bottoms[2] = {cell.bottom, y}, lefts[2] = {x, cell.left},
                  tops[2] = {cell.top, y};
      const int way = stacked[node];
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
  }

  // Takes a subtree out and sets it beside another node.
  void regraft(Random& random) {
    const int node = random.below(nodes()), target = random.below(nodes()), split = parent[node];
    if (split < 0 || target == split || contains(node, target)) return;
    replace(split, child[split][child[split][0] == node]);
    join(split, node, target, random);
  }

 private:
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

  void join(int split, int node, int target, Random& random) {
    replace(target, split);
    const int side = random.below(2);
    child[split][side] = int8_t(node), child[split][1 - side] = int8_t(target);
    parent[node] = parent[target] = int8_t(split);
    stacked[split] = random.below(2);
  }
};

}  // namespace collage
