// The native search over free cards: the agent's baseline, and the short finish after it.
#include "arrange/board.h"
#include "arrange/random.h"

namespace collage {
namespace {

// The part of a card's cost that a better arrangement could remove.
float trouble(const Board& board, int card) {
  const Terms& costs = board.price(card).costs;
  return costs.importance + costs.cut + costs.extension + costs.area_bounds;
}

// Half of the moves go to cards in trouble, or to their neighbours, which may be its cause.
int choose_card(const Board& board, Random& random) {
  const int count = board.scene().count;
  int card = random.below(count);
  if (random.below(2)) return card;
  constexpr int kRivals = 3;
  for (int k = 0; k < kRivals; ++k) {
    const int rival = random.below(count);
    if (trouble(board, rival) > trouble(board, card)) card = rival;
  }
  const Nearby nearby = board.nearby(card);
  return nearby.count && random.below(3) == 0 ? nearby.first[random.below(nearby.count)] : card;
}

}  // namespace

void anneal(Board& board, const Move& sizes, const Schedule& schedule, uint64_t seed) {
  std::vector<int> kinds;
  for (int kind = 0; kind < Move::kKinds; ++kind)
    if (sizes[kind] != 0) kinds.push_back(kind);
  if (kinds.empty() || schedule.moves == 0) return;

  Random random{seed};
  const float cooling = powf(schedule.last_temperature / schedule.first_temperature, 1.f / schedule.moves);
  const float shrinking = powf(schedule.last_scale / schedule.first_scale, 1.f / schedule.moves);
  float temperature = schedule.first_temperature;
  float scale = schedule.first_scale;
  const int moves_between_repricings = 64 * board.scene().count;
  Board first = board;

  for (int done = 1; done <= schedule.moves; ++done) {
    // Two kinds at once can do what neither can alone, such as shifting a card while its far side stays.
    Move move{};
    for (int parts = 1 + (random.below(2)); parts > 0; --parts) {
      const int kind = kinds[random.below(int(kinds.size()))];
      // Mostly small, and at times large.
      move[kind] = sizes[kind] * scale * -quick_log(random.uniform()) * (random.below(2) ? 1 : -1);
    }
    board.attempt(choose_card(board, random), move, temperature * quick_log(random.uniform()));
    temperature *= cooling;
    scale *= shrinking;
    if (done % moves_between_repricings == 0) board.reprice();
  }
  first.count_moves(board.moves_priced() - first.moves_priced());
  if (first.cost() < board.cost()) board = first;
  board.reprice();
}

}  // namespace collage
