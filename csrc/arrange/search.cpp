// The starting layout: simulated annealing over slicing trees.
#include <algorithm>
#include <numeric>

#include "arrange/tree.h"
#include "parallel.h"

namespace collage {
namespace {

constexpr int kChains = 6, kMovesAPhoto = 200;
constexpr float kHot = 10.f, kCold = 0.3f;  // hot enough to pass through layouts that cut a subject

// Some photos and the part of the canvas that they share. Groups keep the time linear in the count.
struct Group {
  std::vector<int> photos;
  Sides sides;
  int first_seam;
};

struct Problem {
  const Wish* wishes[kMaxLeaves];
  int count;
  Cell region;
  Canvas canvas;
  // The wishes again, by column, so that a vector's worth of cells is priced at once.
  float log_aspects[kMaxLeaves], log_areas[kMaxLeaves], least_log_areas[kMaxLeaves], most_log_areas[kMaxLeaves];
  float centre_pulls[kMaxLeaves], aspects[kMaxLeaves], crop_costs[kMaxLeaves * kShapes];

  void add(const Wish& wish) {
    const int i = count++;
    wishes[i] = &wish, log_aspects[i] = wish.log_aspect, aspects[i] = expf(wish.log_aspect);
    log_areas[i] = wish.log_area, least_log_areas[i] = wish.least_log_area, most_log_areas[i] = wish.most_log_area;
    centre_pulls[i] = wish.centre_pull;
    std::copy_n(wish.crop_costs, kShapes, crop_costs + i * kShapes);
  }

  float cost(int i, const Cell& cell) const {
    const Place wish{log_aspects[i], log_areas[i], least_log_areas[i], most_log_areas[i], centre_pulls[i]};
    return cell_cost(wish, crop_costs, i * kShapes, cell, canvas);
  }
};

struct Solution {
  Tree tree;
  float cost;
};

float tree_cost(const Problem& problem, Tree& tree, bool with_company) {
  constexpr int kLanes = 8;
  int8_t splits[kMaxLeaves + 1];
  Cell cells[kMaxNodes];
  std::fill_n(cells, problem.count < kLanes ? kLanes : 0, problem.region);  // spare lanes are priced too, and dropped
  tree.lay_out(problem.region, splits, cells);
  float cost = 0, each[kMaxLeaves];
  for (int first = 0; first < problem.count; first += kLanes) {
#pragma omp simd simdlen(kLanes)
    for (int i = first; i < first + kLanes; ++i) each[i] = problem.cost(i, cells[i]);
  }
  for (int i = 0; i < problem.count; ++i) cost += each[i];
  return with_company ? cost + add_company_costs(problem.wishes, cells, problem.count, each) : cost;
}

void mutate(const Problem& problem, Tree& tree, Random& random, float reach) {
  const int kind = random.below(16), leaf = random.below(tree.leaves);
  if (kind < 6) {
    const float own = problem.aspects[leaf], change = 1 + reach * random.uniform();
    tree.aspect[leaf] = clamp(kind % 2 ? tree.aspect[leaf] * change : tree.aspect[leaf] / change, own / 8, own * 8);
  } else if (kind < 9) {
    const int other = random.below(tree.leaves);
    tree.exchange(leaf, other);
    if (kind > 6) std::swap(tree.aspect[leaf], tree.aspect[other]);  // the cells stay as they are
  } else if (kind < 11) {
    const int node = random.below(tree.nodes());
    tree.exchange(node, random.below(tree.nodes()));
  } else if (kind < 14) {
    tree.regraft(random);
  } else if (kind < 15) {
    tree.turn(random);
  } else {
    tree.mirror(random);
  }
}

VECTORISED Solution anneal(const Problem& problem, Random random) {
  Tree tree{};
  tree.randomize(problem.count, random);
  std::copy_n(problem.aspects, problem.count, tree.aspect);
  Solution now{tree, tree_cost(problem, tree, false)};
  if (problem.count == 1) return now;

  Solution best = now;
  const int moves = kMovesAPhoto * problem.count;
  const float cooling = powf(kCold / kHot, 1.f / moves);
  float temperature = kHot;
  for (int move = 0; move < moves; ++move, temperature *= cooling) {
    Solution next = now;
    mutate(problem, next.tree, random, 0.1f + 0.06f * temperature);
    next.cost = tree_cost(problem, next.tree, false);
    if (next.cost < now.cost - temperature * quick_log(random.uniform())) now = next;
    if (now.cost < best.cost) best = now;
  }

  // Who sits beside whom is dear to compute and hardly changes the shapes, so it is settled last.
  best.cost = tree_cost(problem, best.tree, true);
  for (int move = 0; move < 25 * problem.count; ++move) {
    Solution next = best;
    move % 2 ? next.tree.mirror(random) : mutate(problem, next.tree, random, 0.1f);
    next.cost = tree_cost(problem, next.tree, true);
    if (next.cost < best.cost) best = next;
  }
  return best;
}

std::pair<Sides, Sides> split_sides(Sides sides, bool stacked, int seam) {
  Sides first = sides, second = sides;
  (stacked ? first.bottom : first.right) = (stacked ? second.top : second.left) = seam;
  return {first, second};
}

Cell cell_of(Sides sides, const float* seams) {
  return {seams[sides.left], seams[sides.top], seams[sides.right], seams[sides.bottom]};
}

void divide(Group group, const Wish* wishes, Random& random, float* seams, std::vector<Group>& groups) {
  std::vector<int>& photos = group.photos;
  const int count = int(photos.size());
  if (count < kMaxLeaves) return groups.push_back(std::move(group));
  const Cell cell = cell_of(group.sides, seams);
  const bool stacked = cell.bottom - cell.top > cell.right - cell.left;
  const float low = stacked ? cell.top : cell.left, high = stacked ? cell.bottom : cell.right;
  const int first_count = int(count * (0.38f + 0.24f * random.uniform()));
  // The photo that most wants the centre goes to the half that is nearer to it.
  const bool first_is_central = low + (high - low) * first_count / count > seams[stacked ? 3 : 2] / 2;
  const auto by_pull = [&](int a, int b) { return wishes[a].centre_pull < wishes[b].centre_pull; };
  std::iter_swap(std::max_element(photos.begin(), photos.end(), by_pull),
                 first_is_central ? photos.begin() : photos.end() - 1);

  const auto middle = photos.begin() + first_count;
  const auto add_area = [&](float sum, int photo) { return sum + expf(wishes[photo].log_area); };
  const float share = std::accumulate(photos.begin(), middle, 0.f, add_area) /
                      std::accumulate(photos.begin(), photos.end(), 0.f, add_area);
  const int seam = group.first_seam;
  seams[seam] = low + (high - low) * clamp(share, 0.02f, 0.98f);
  const auto [first, second] = split_sides(group.sides, stacked, seam);
  divide({{photos.begin(), middle}, first, seam + 1}, wishes, random, seams, groups);
  divide({{middle, photos.end()}, second, seam + first_count}, wishes, random, seams, groups);
}

void write_group(const Group& group, Tree tree, Sides* sides, float* seams) {
  int8_t splits[kMaxLeaves + 1];
  Cell cells[kMaxNodes];
  Sides node_sides[kMaxNodes];
  tree.lay_out(cell_of(group.sides, seams), splits, cells);
  node_sides[tree.root] = group.sides;
  for (int k = 0; k < tree.leaves - 1; ++k) {
    const int node = splits[k], first = tree.child[node][0], second = tree.child[node][1], seam = group.first_seam + k;
    seams[seam] = tree.stacked[node] ? cells[first].bottom : cells[first].right;
    std::tie(node_sides[first], node_sides[second]) = split_sides(node_sides[node], tree.stacked[node], seam);
  }
  for (int leaf = 0; leaf < tree.leaves; ++leaf) sides[group.photos[leaf]] = node_sides[leaf];
}

}  // namespace

void search_grid(const Wish* wishes, int count, Canvas canvas, uint64_t seed, int threads, Sides* sides, float* seams) {
  Random random{seed};
  seams[0] = seams[1] = 0, seams[2] = canvas.width, seams[3] = canvas.height;
  std::vector<int> photos(count);
  std::iota(photos.begin(), photos.end(), 0);
  for (int i = count - 1; i > 0; --i) std::swap(photos[i], photos[random.below(i + 1)]);
  std::vector<Group> groups;
  divide({photos, {0, 1, 2, 3}, 4}, wishes, random, seams, groups);

  // The chains are fixed in number and seeded apart, so the result does not depend on the threads.
  std::vector<Solution> solutions(groups.size() * kChains);
  parallel_for(solutions.size(), threads, [&](size_t k) {
    const Group& group = groups[k / kChains];
    Problem problem{};
    problem.region = cell_of(group.sides, seams), problem.canvas = canvas;
    for (int photo : group.photos) problem.add(wishes[photo]);
    solutions[k] = anneal(problem, {Random{random.state + k}.next()});
  });
  const auto by_cost = [](const Solution& a, const Solution& b) { return a.cost < b.cost; };
  for (size_t k = 0; k < groups.size(); ++k) {
    const auto chains = solutions.begin() + k * kChains;
    write_group(groups[k], std::min_element(chains, chains + kChains, by_cost)->tree, sides, seams);
  }
}

}  // namespace collage
