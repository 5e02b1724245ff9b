#include "learning/trainer.h"

#include <atomic>
#include <future>
#include <numeric>
#include <utility>

namespace mm {
namespace {

constexpr size_t LANES = 16, LAYER_WEIGHTS = sizeof(Layers) / sizeof(float);
constexpr size_t FIRST_MOMENTS = 1, SECOND_MOMENTS = FIRST_MOMENTS + LAYER_WEIGHTS;
constexpr size_t SQUARES = SECOND_MOMENTS + LAYER_WEIGHTS;
constexpr float FIRST_DECAY = 0.9f, SECOND_DECAY = 0.99f;
// For goals, rules and formulas: a row's rate beside that of the layers, and what damps its first
// small slopes.
constexpr float ROW_RATES[] = {40, 50, 35}, DAMPING[] = {1e-5f, 1e-3f, 1e-5f};
// A rule's features change with other rules too, so each is embedded anew this often at the least.
constexpr size_t REFRESH = 16;

template <class Job>
void run_all(size_t count, size_t threads, const Job& job) {
  std::atomic<size_t> next{0};
  auto work = [&] {
    for (size_t n; (n = next++) < count;) job(n);
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min(threads, count))
    others.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& other : others) other.get();
}

float* floats_of(Layers& layers) { return reinterpret_cast<float*>(&layers); }

// Adam moves all weights alike, so a unit with many inputs needs a lower rate than one with few.
const float* layer_rates() {
  static const std::unique_ptr<Layers> rates = [] {
    auto made = std::make_unique<Layers>();
    auto set = [](auto& part, float rate) {
      std::fill(reinterpret_cast<float*>(&part), reinterpret_cast<float*>(&part + 1), rate);
    };
    Layers& of = *made;
    float wide = 0.3f, marks = 1.5f, standings = 8;
    set(of, 1);
    set(of.from_bags, wide), set(of.from_codes, wide / 2);
    set(of.to_rules, wide), set(of.to_pieces, wide), set(of.to_marks, wide);
    set(of.hidden_to_payoff, wide / 2), set(of.total_to_payoff, wide);
    set(of.marks, marks), set(of.selection_marks, 2 * marks);
    set(of.standings, standings), set(of.selection_standings, standings);
    return made;
  }();
  return floats_of(*rates);
}

}  // namespace

Trainer::Trainer(Network& network, Course course, size_t threads)
    : network_(network), course_(course), threads_(threads), state_(SQUARES + 3 * FEATURES) {
  while (lanes_.size() < LANES) lanes_.emplace_back(network);
}

Measures Trainer::study(const std::vector<Lesson>& lessons, uint32_t seed) {
  // The longest first, so that no thread is left waiting.
  std::vector<uint32_t> order(lessons.size());
  std::iota(order.begin(), order.end(), 0);
  auto size_of = [&](uint32_t n) {
    return std::min(lessons[n].end - lessons[n].first, lessons[n].most) + lessons[n].targets.size();
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return size_of(a) > size_of(b); });
  std::vector<Measures> measured(LANES);
  run_all(LANES, threads_, [&](size_t lane) {
    for (size_t place = lane; place < order.size(); place += LANES) try {
        const Lesson& lesson = lessons[order[place]];
        uint32_t own = uint32_t(key(seed, order[place]));
        if (course_ == Course::GENERATOR)
          study_forward(network_, lesson, own, lanes_[lane], measured[lane]);
        else study_backward(network_, lesson, own, lanes_[lane], measured[lane]);
      } catch (Fault&) {
      }
    lanes_[lane].finish();
  });
  Measures all;
  for (const Measures& some : measured)
    for (size_t n = 0; n < MEASURES; ++n)
      all.sums[n] += some.sums[n], all.counts[n] += some.counts[n];
  return all;
}

Measures Trainer::measure(const std::vector<Lesson>& lessons) {
  Measures measures = study(lessons, 0);
  for (Gradient& lane : lanes_) {
    std::fill_n(floats_of(*lane.layers), LAYER_WEIGHTS, 0.0f);
    lane.goal_words.clear(), lane.rule_words.clear(), lane.rules.clear(),
        lane.formula_words.clear();
  }
  return measures;
}

Measures Trainer::update(const std::vector<Lesson>& lessons, float rate, uint32_t seed) {
  Measures measures = study(lessons, seed);
  ++state_[0];
  Gradient& sum = lanes_[0];
  Tables& tables = *network_.tables;
  run_all(4, threads_, [&](size_t part) {
    if (part == 0) {
      update_rules(rate);
    } else if (part == 1) {
      for (size_t n = 1; n < LANES; ++n) sum.goal_words.take_from(lanes_[n].goal_words);
      update_table(sum.goal_words, tables.goal_words, 0, rate);
    } else if (part == 2) {
      for (size_t n = 1; n < LANES; ++n) sum.formula_words.take_from(lanes_[n].formula_words);
      update_table(sum.formula_words, tables.formula_words, 2, rate);
    } else {
      update_layers(rate);
    }
  });
  return measures;
}

template <size_t WIDTH>
void Trainer::update_table(SparseRows<WIDTH>& slopes, Table<WIDTH>& table, size_t number,
                           float rate) {
  float* squares = &state_[SQUARES + number * FEATURES];
  for (size_t n = 0; n < slopes.keys.size(); ++n) {
    const Vector<WIDTH>& slope = slopes.rows[n];
    float sum = squares[slopes.keys[n]] += dot(slope, slope) / WIDTH;
    add_scaled(table[slopes.keys[n]], -rate * ROW_RATES[number] / std::sqrt(sum + DAMPING[number]),
               slope);
  }
  slopes.clear();
}

void Trainer::update_rules(float rate) {
  Gradient& sum = lanes_[0];
  for (size_t n = 1; n < LANES; ++n) {
    sum.rules.take_from(lanes_[n].rules);
    sum.rule_words.take_from(lanes_[n].rule_words);
  }
  for (size_t n = 0; n < sum.rules.keys.size(); ++n)
    sum.rule_words.add(network_.rule_features[sum.rules.keys[n]], sum.rules.rows[n]);
  update_table(sum.rule_words, network_.tables->rule_words, 1, rate);
  for (Id rule : sum.rules.keys) network_.embed_rule(rule);
  sum.rules.clear();
  for (size_t rule = size_t(state_[0]) % REFRESH; rule < network_.rules.size(); rule += REFRESH)
    network_.embed_rule(Id(rule));
}

void Trainer::update_layers(float rate) {
  float *weights = floats_of(*network_.layers), *sums = floats_of(*lanes_[0].layers);
  for (size_t lane = 1; lane < LANES; ++lane) {
    float* slopes = floats_of(*lanes_[lane].layers);
    for (size_t n = 0; n < LAYER_WEIGHTS; ++n) sums[n] += slopes[n], slopes[n] = 0;
  }
  const float* rates = layer_rates();
  rate *= std::sqrt(1 - std::pow(SECOND_DECAY, state_[0])) / (1 - std::pow(FIRST_DECAY, state_[0]));
  for (size_t n = 0; n < LAYER_WEIGHTS; ++n) {
    float slope = std::exchange(sums[n], 0.0f);
    // A moment that only decays would become a denormal number, which is slow.
    float &first = state_[FIRST_MOMENTS + n], &second = state_[SECOND_MOMENTS + n];
    first = std::abs(first) < 1e-20f ? (1 - FIRST_DECAY) * slope
                                     : first + (1 - FIRST_DECAY) * (slope - first);
    second += (1 - SECOND_DECAY) * (slope * slope + 1e-8f - second);
    weights[n] -= rate * rates[n] * first / std::sqrt(second);
  }
}

std::string Trainer::state() const {
  std::string bytes(reinterpret_cast<const char*>(state_.data()), state_.size() * sizeof(float));
  return bytes.append(reinterpret_cast<const char*>(network_.rules.data()),
                      network_.rules.size() * sizeof(network_.rules[0]));
}

void Trainer::restore(std::string_view state) {
  size_t own = state_.size() * sizeof(float),
         rules = network_.rules.size() * sizeof(network_.rules[0]);
  if (state.size() != own + rules)
    throw std::invalid_argument("the optimiser's state has another size");
  std::memcpy(state_.data(), state.data(), own);
  std::memcpy(network_.rules.data(), state.data() + own, rules);
}

}  // namespace mm
