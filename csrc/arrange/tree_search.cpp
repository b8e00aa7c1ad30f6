// The search for a grid: every slicing tree of a few photos, and simulated annealing over the trees of more.
#include <algorithm>

#include "arrange/grid.h"
#include "arrange/tree.h"

namespace collage {
namespace {

static_assert(kMostWholePhotos < kMaxLeaves);

constexpr int kMostToEnumerate = 4;
constexpr int kMovesAPhoto = 100;
constexpr int kCompanyMovesAPhoto = 25;
// The first temperature is high enough to pass through layouts that cut a subject.
constexpr float kFirstTemperature = 45.f, kLastTemperature = 2.f;
constexpr float kLeastReach = 0.1f, kReachWhenHot = 0.35f;

// A part of the annealing, in shares of all its moves.
struct Round {
  float from, until;
};
// A chain that is behind early seldom catches up, so only the better half goes on after each heat.
constexpr Round kHeats[] = {{0, 0.2f}, {0.2f, 0.45f}};
constexpr Round kFinal{0.45f, 1};

// Some photos, and the part of the canvas that they share. Groups keep the time linear in the count.
struct Group {
  std::vector<int> photos;
  Sides sides;
  int first_seam;
};

struct Candidate {
  Tree tree;
  float cost;
  bool operator<(const Candidate& other) const { return cost < other.cost; }
};

// The largest box of an aspect, in the middle of a region.
Rect fitted_in(const Rect& region, float aspect) {
  const float half_width = lesser(region.width(), region.height() * aspect) / 2;
  const float half_height = half_width / aspect;
  return {region.centre_x() - half_width, region.centre_y() - half_height, region.centre_x() + half_width,
          region.centre_y() + half_height};
}

// Prices the trees of one group. Its wishes are stored by column, so that a vector's worth of cells is priced at once.
class TreePricer {
 public:
  TreePricer(const GridSearch& search, const std::vector<int>& photos, const Rect& region)
      : count(int(photos.size())),
        search_(search),
        rules_(search.scene().rules),
        weights_(search.scene().weights),
        region_(region) {
    for (int leaf = 0; leaf < count; ++leaf) {
      const Wish& wish = search.scene().photos[photos[leaf]].wish;
      photos_[leaf] = photos[leaf];
      log_aspects_[leaf] = wish.log_aspect;
      log_areas_[leaf] = wish.log_area;
      least_log_areas_[leaf] = wish.least_log_area;
      most_log_areas_[leaf] = wish.most_log_area;
      firmnesses_[leaf] = wish.firmness;
      centre_pulls_[leaf] = wish.centre_pull;
      const Rect& edges = search.edge_costs(photos[leaf]);
      left_costs_[leaf] = edges.left;
      top_costs_[leaf] = edges.top;
      right_costs_[leaf] = edges.right;
      bottom_costs_[leaf] = edges.bottom;
      own_sizes_[false][leaf] = expf(wish.log_aspect);
      own_sizes_[true][leaf] = expf(wish.log_area);
      std::copy_n(search.table(photos[leaf]), kShapes, table_ + leaf * kShapes);
    }
  }

  const int count;

  bool may_crop() const { return rules_.may_crop; }
  float own_size(const Tree& tree, int leaf) const { return own_sizes_[tree.sizes_are_areas][leaf]; }

  Tree empty_tree(bool sizes_are_areas) const {
    Tree tree{};
    tree.sizes_are_areas = sizes_are_areas;
    tree.begin(count);
    std::copy_n(own_sizes_[sizes_are_areas], count, tree.size);
    return tree;
  }

  // Whole photos are not stretched to fill the region, and leave some of it blank.
  Rect region_for(const Tree& tree) const { return may_crop() ? region_ : fitted_in(region_, tree.size[tree.root]); }

  float cost(Tree& tree, bool with_company) const {
    constexpr int kLanes = 8;
    Rect cells[kMaxNodes];
    std::fill_n(cells, count < kLanes ? kLanes : 0, region_);  // spare lanes are priced too, and dropped
    tree.measure();
    const Rect region = region_for(tree);
    tree.lay_out(region, cells);

    float cost = 0;
    Rules rules = rules_;
    if (!may_crop()) {
      const float filled = region.width() * region.height() / (region_.width() * region_.height());
      rules.log_area_scale += quick_log(filled);
      cost = weights_.blank * count * (1 - filled);
    }
    float each[kMaxLeaves];
    for (int first = 0; first < count; first += kLanes) {
#pragma omp simd simdlen(kLanes)
      for (int k = first; k < first + kLanes; ++k) each[k] = price_leaf(rules, k, cells[k]);
    }
    for (int k = 0; k < count; ++k) cost += each[k];
    return with_company ? cost + search_.price_company(photos_, cells, count) : cost;
  }

 private:
  float price_leaf(const Rules& rules, int k, const Rect& cell) const {
    const Wish wish{log_aspects_[k],    log_areas_[k],  least_log_areas_[k],
                    most_log_areas_[k], firmnesses_[k], centre_pulls_[k]};
    const Rect edge_costs{left_costs_[k], top_costs_[k], right_costs_[k], bottom_costs_[k]};
    return price_cell(weights_, rules, wish, table_, k * kShapes, cell) + price_edges(rules, edge_costs, cell);
  }

  const GridSearch& search_;
  Rules rules_;
  Terms weights_;
  Rect region_;
  int photos_[kMaxLeaves] = {};
  float log_aspects_[kMaxLeaves] = {}, log_areas_[kMaxLeaves] = {};
  float least_log_areas_[kMaxLeaves] = {}, most_log_areas_[kMaxLeaves] = {};
  float firmnesses_[kMaxLeaves] = {}, centre_pulls_[kMaxLeaves] = {};
  float left_costs_[kMaxLeaves] = {}, top_costs_[kMaxLeaves] = {};
  float right_costs_[kMaxLeaves] = {}, bottom_costs_[kMaxLeaves] = {};
  float own_sizes_[2][kMaxLeaves] = {};
  float table_[kMaxLeaves * kShapes] = {};
};

// `reach` is the most by which a leaf's size may change.
void mutate(const TreePricer& pricer, Tree& tree, Random& random, float reach) {
  // Where each kind of change ends, among 16 equally likely draws.
  enum {
    kResize = 6,
    kExchangePhotos = 7,
    kExchangeCells = 9,
    kExchangeNodes = 11,
    kRegraft = 14,
    kTurn = 15,
    kDraws = 16
  };
  const int first_draw = pricer.may_crop() ? 0 : kResize;
  const int draw = first_draw + random.below(kDraws - first_draw);
  const int leaf = random.below(tree.leaves);
  if (draw < kResize) {
    constexpr float kMostChange = 8;
    const float own = pricer.own_size(tree, leaf);
    const float change = 1 + reach * random.uniform();
    tree.size[leaf] =
        clamp(draw % 2 ? tree.size[leaf] * change : tree.size[leaf] / change, own / kMostChange, own * kMostChange);
  } else if (draw < kExchangeCells) {
    const int other = random.below(tree.leaves);
    tree.exchange(leaf, other);
    const bool cells_stay = draw >= kExchangePhotos && pricer.may_crop();
    if (cells_stay) std::swap(tree.size[leaf], tree.size[other]);
  } else if (draw < kExchangeNodes) {
    const int node = random.below(tree.nodes());
    tree.exchange(node, random.below(tree.nodes()));
  } else if (draw < kRegraft) {
    tree.regraft(random);
  } else if (draw < kTurn) {
    tree.turn(random);
  } else {
    tree.mirror(random);
  }
}

// One run of annealing, which can be paused.
struct Chain {
  const TreePricer* pricer;
  Random random;
  Candidate now, best;
};

Chain begin_chain(const TreePricer& pricer, bool sizes_are_areas, Random random) {
  Tree tree = pricer.empty_tree(sizes_are_areas);
  for (int leaf = 1; leaf < pricer.count; ++leaf) tree.add_leaf(leaf, random.below(Tree::places_for(leaf)));
  const float cost = pricer.cost(tree, false);
  return {&pricer, random, {tree, cost}, {tree, cost}};
}

VECTORISED void anneal_chain(Chain& paused, Round round) {
  Chain chain = paused;  // a copy, or two threads would write to neighbouring memory at every move
  const TreePricer& pricer = *chain.pricer;
  const int moves = kMovesAPhoto * pricer.count;
  const float cooling = powf(kLastTemperature / kFirstTemperature, 1.f / moves);
  float temperature = kFirstTemperature * powf(kLastTemperature / kFirstTemperature, round.from);
  for (int move = int(round.from * moves); move < int(round.until * moves); ++move, temperature *= cooling) {
    Candidate next = chain.now;
    mutate(pricer, next.tree, chain.random, kLeastReach + kReachWhenHot * temperature / kFirstTemperature);
    next.cost = pricer.cost(next.tree, false);
    if (!(next.cost < chain.now.cost - temperature * quick_log(chain.random.uniform()))) continue;
    chain.now = next;
    if (next < chain.best) chain.best = next;
  }
  paused = chain;
}

// Who sits beside whom is slow to price and hardly changes the shapes, so it is settled last.
VECTORISED Candidate settle_company(Chain chain) {
  const TreePricer& pricer = *chain.pricer;
  Candidate best = chain.best;
  best.cost = pricer.cost(best.tree, true);
  for (int move = 0; move < kCompanyMovesAPhoto * pricer.count; ++move) {
    Candidate next = best;
    move % 2 ? next.tree.mirror(chain.random) : mutate(pricer, next.tree, chain.random, kLeastReach);
    next.cost = pricer.cost(next.tree, true);
    if (next < best) best = next;
  }
  return best;
}

// For each group, the trees of the chains that last through all the rounds.
// The chains are fixed in number and seeded apart, so the result does not depend on the threads.
std::vector<std::vector<Candidate>> race_chains(const Scene& scene, const std::vector<TreePricer>& pricers,
                                                uint64_t seed, size_t running, Crew& crew) {
  const auto is_firm = [](const Target& photo) { return photo.wish.firmness > 1; };
  const bool sizes_matter = std::any_of(scene.photos, scene.photos + scene.count, is_firm);
  std::vector<std::vector<Chain>> chains(pricers.size());
  for (size_t group = 0; group < pricers.size(); ++group)
    for (size_t k = 0; k < running; ++k) {
      // Trees of areas suit photos of unequal wishes, and trees of aspects find the better crops.
      const bool sizes_are_areas = scene.rules.may_crop && (sizes_matter ? k % 3 != 0 : k == 0);
      chains[group].push_back(begin_chain(pricers[group], sizes_are_areas, {Random{seed++}.next()}));
    }

  const auto is_ahead = [](const Chain& a, const Chain& b) { return a.best < b.best; };
  for (const Round round : kHeats) {
    crew.for_each(chains.size() * running, [&](size_t k) { anneal_chain(chains[k / running][k % running], round); });
    for (auto& of_group : chains) std::stable_sort(of_group.begin(), of_group.begin() + running, is_ahead);
    running = (running + 1) / 2;
  }

  std::vector<std::vector<Candidate>> trees(chains.size(), std::vector<Candidate>(running));
  crew.for_each(chains.size() * running, [&](size_t k) {
    Chain& chain = chains[k / running][k % running];
    anneal_chain(chain, kFinal);
    trees[k / running][k % running] = settle_company(chain);
  });
  return trees;
}

void add_every_tree(const TreePricer& pricer, Tree tree, int leaf, std::vector<Candidate>& all) {
  if (leaf == pricer.count) {
    const float cost = pricer.cost(tree, true);
    all.push_back({tree, cost});
    return;
  }
  for (int place = 0; place < Tree::places_for(leaf); ++place) {
    Tree grown = tree;
    grown.add_leaf(leaf, place);
    add_every_tree(pricer, grown, leaf + 1, all);
  }
}

std::pair<Sides, Sides> split_sides(Sides sides, bool stacked, int seam) {
  Sides first = sides, second = sides;
  (stacked ? first.bottom : first.right) = seam;
  (stacked ? second.top : second.left) = seam;
  return {first, second};
}

// Halves a group, and its part of the canvas, until each fits in a tree.
void divide(Group group, const Scene& scene, Random& random, Grid& grid, std::vector<Group>& groups) {
  std::vector<int>& photos = group.photos;
  const int count = int(photos.size());
  if (count < kMaxLeaves) return groups.push_back(std::move(group));
  const Rect cell = grid.cell(group.sides);
  const bool stacked = cell.height() > cell.width();
  const float low = stacked ? cell.top : cell.left;
  const float length = stacked ? cell.height() : cell.width();
  const int first_count = int(count * (0.38f + 0.24f * random.uniform()));

  // The photo that most wants the centre goes to the half that is nearer to it.
  const float centre = (stacked ? scene.rules.height : scene.rules.width) / 2;
  const bool first_is_central = low + length * first_count / count > centre;
  const auto by_pull = [&](int a, int b) {
    return scene.photos[a].wish.centre_pull < scene.photos[b].wish.centre_pull;
  };
  std::iter_swap(std::max_element(photos.begin(), photos.end(), by_pull),
                 first_is_central ? photos.begin() : photos.end() - 1);

  const auto middle = photos.begin() + first_count;
  const auto add_area = [&](float sum, int photo) { return sum + expf(scene.photos[photo].wish.log_area); };
  const float first_area = std::accumulate(photos.begin(), middle, 0.f, add_area);
  const float second_area = std::accumulate(middle, photos.end(), 0.f, add_area);
  const int seam = group.first_seam;
  grid.seams[seam] = low + length * first_area / (first_area + second_area);
  const auto [first, second] = split_sides(group.sides, stacked, seam);
  divide({{photos.begin(), middle}, first, seam + 1}, scene, random, grid, groups);
  divide({{middle, photos.end()}, second, seam + first_count}, scene, random, grid, groups);
}

void write_tree(const Group& group, const Tree& tree, Grid& grid) {
  Rect cells[kMaxNodes];
  Sides sides[kMaxNodes];
  tree.lay_out(grid.cell(group.sides), cells);
  sides[tree.root] = group.sides;
  for (int k = 0; k < tree.leaves - 1; ++k) {
    const int node = tree.splits[k];
    const int first = tree.child[node][0];
    const int second = tree.child[node][1];
    const int seam = group.first_seam + k;
    grid.seams[seam] = tree.stacked[node] ? cells[first].bottom : cells[first].right;
    std::tie(sides[first], sides[second]) = split_sides(sides[node], tree.stacked[node], seam);
  }
  for (int leaf = 0; leaf < tree.leaves; ++leaf) grid.sides[group.photos[leaf]] = sides[leaf];
}

// The cells in which whole photos lie with even gaps. A cell is its photo plus a gap, so its aspect depends on its
// size, and a few rounds settle both.
std::vector<Rect> cells_of_whole_photos(const GridSearch& search, const Group& group, Tree tree) {
  constexpr int kRounds = 12;
  const float gap = search.scene().rules.gap;
  Rect cells[kMaxNodes];
  for (int round = 0; round < kRounds; ++round) {
    tree.measure();
    tree.lay_out(fitted_in(search.region(), tree.size[tree.root]), cells);
    for (int leaf = 0; leaf < tree.leaves; ++leaf) {
      const float aspect = float(search.scene().photos[group.photos[leaf]].aspect);
      const float height = greater(cells[leaf].width() + cells[leaf].height() - 2 * gap, 1e-6f) / (1 + aspect);
      tree.size[leaf] = (height * aspect + gap) / (height + gap);
    }
  }
  std::vector<Rect> by_photo(tree.leaves);
  for (int leaf = 0; leaf < tree.leaves; ++leaf) by_photo[group.photos[leaf]] = cells[leaf];
  return by_photo;
}

// For each group, its best trees in order.
std::vector<std::vector<Candidate>> find_trees(const GridSearch& search, const Grid& grid,
                                               const std::vector<Group>& groups, uint64_t seed, int chains,
                                               Crew& crew) {
  const Scene& scene = search.scene();
  std::vector<TreePricer> pricers;
  for (const Group& group : groups) pricers.emplace_back(search, group.photos, grid.cell(group.sides));
  std::vector<std::vector<Candidate>> trees(groups.size());

  if (scene.count <= kMostToEnumerate) {
    add_every_tree(pricers[0], pricers[0].empty_tree(false), 1, trees[0]);
    if (scene.rules.may_crop) add_every_tree(pricers[0], pricers[0].empty_tree(true), 1, trees[0]);
  } else {
    trees = race_chains(scene, pricers, seed, chains, crew);
  }
  for (auto& of_group : trees) std::stable_sort(of_group.begin(), of_group.end());
  return trees;
}

}  // namespace

std::vector<Rect> GridSearch::search(uint64_t seed, int chains, Crew& crew) const {
  const int count = scene().count;
  Random random{seed};
  const Rect outer = region();
  Grid grid{std::vector<Sides>(count), {outer.left, outer.top, outer.right, outer.bottom}};
  grid.seams.resize(count + 3);

  std::vector<int> photos(count);
  std::iota(photos.begin(), photos.end(), 0);
  for (int i = count - 1; i > 0; --i) std::swap(photos[i], photos[random.below(i + 1)]);
  std::vector<Group> groups;
  divide({photos, {0, 1, 2, 3}, 4}, scene(), random, grid, groups);
  const auto trees = find_trees(*this, grid, groups, random.state, chains, crew);
  if (!scene().rules.may_crop) return cells_of_whole_photos(*this, groups[0], trees[0][0].tree);

  // Sliding the seams can change which tree is best, so the objective chooses among several after that.
  constexpr size_t kFinalistsOfAll = 96, kFinalistsOfChains = 3;
  const size_t wanted = count <= kMostToEnumerate ? kFinalistsOfAll : groups.size() == 1 ? kFinalistsOfChains : 1;
  std::vector<Rect> best;
  float least = INFINITY;
  for (size_t rank = 0; rank < lesser(wanted, trees[0].size()); ++rank) {
    for (size_t k = 0; k < groups.size(); ++k) write_tree(groups[k], trees[k][rank].tree, grid);
    fit_seams(grid);
    const float cost = price(grid.cells());
    if (!best.empty() && !(cost < least)) continue;
    least = cost;
    best = grid.cells();
  }
  return best;
}

}  // namespace collage
