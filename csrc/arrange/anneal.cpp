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

// Two kinds at once can do what neither can alone, such as shifting a card while its far side stays.
Move draw_move(const Move& sizes, const std::vector<int>& kinds, float scale, Random& random) {
  Move move{};
  for (int part = 0; part < 2; ++part) {
    const int kind = kinds[random.below(int(kinds.size()))];
    const float length = -quick_log(random.uniform());  // mostly small, and at times large
    move[kind] = sizes[kind] * scale * length * (random.below(2) ? 1 : -1);
  }
  return move;
}

struct Proposal {
  int card;
  Move move;
  bool is_follow_up = false;
};

// A move tells which way the cost falls. Going on that way is worth about three moves that are drawn at random.
std::optional<Proposal> follow_up(Proposal last, float gain, bool was_made) {
  constexpr float kLeastRealGain = 0.01f;
  constexpr float kFurther = 1.5f;  // after a move that gained
  constexpr float kBack = -0.5f;    // after a fresh one that was refused
  const bool has_direction = last.move.mirror == 0 && last.move.layer == 0 && last.move.swap == 0;
  const bool goes_further = gain > kLeastRealGain;
  const bool goes_back = !was_made && !last.is_follow_up;
  if (!has_direction || !(goes_further || goes_back)) return std::nullopt;
  for (int kind = 0; kind < Move::kKinds; ++kind) last.move[kind] *= goes_further ? kFurther : kBack;
  last.is_follow_up = true;
  return last;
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

  std::optional<Proposal> next;
  for (int done = 1; done <= schedule.moves; ++done) {
    const Proposal proposal =
        next ? *next : Proposal{choose_card(board, random), draw_move(sizes, kinds, scale, random)};
    const float least_gain = temperature * quick_log(random.uniform());
    const float gain = board.attempt(proposal.card, proposal.move, least_gain);
    next = follow_up(proposal, gain, gain > least_gain);
    temperature *= cooling;
    scale *= shrinking;
    if (done % moves_between_repricings == 0) board.reprice();
  }
  first.count_moves(board.moves_priced() - first.moves_priced());
  if (first.cost() < board.cost()) board = first;
  board.reprice();
}

}  // namespace collage
