#include "terms/proof_trees.h"

#include <unordered_map>

#include "verify/proof_reading.h"

namespace mm {
namespace {

constexpr uint32_t MAX_NORMAL_STEPS = 10'000'000;
constexpr size_t MOST_PACKED = 5000;

// Labels of one length of code, in the order that fills lines best. Of several that do, it is the
// one that `metamath` chooses, so that saving the proof again there changes nothing.
void pack(const Database& db, std::vector<Id> labels, uint32_t room, size_t& column,
          std::vector<Id>& packed) {
  auto width_of = [&](Id label) { return db.statements[label].label.size() + 1; };
  for (;; column = 0) {
    size_t left = column > room ? 0 : room + 1 - column;
    // For the first so many labels, the most that they can fill of each width.
    std::vector<std::vector<size_t>> filled(1, std::vector<size_t>(left + 1));
    for (Id label : labels) {
      std::vector<size_t> next = filled.back();
      for (size_t width = width_of(label); width <= left; ++width)
        next[width] =
            std::max(next[width], filled.back()[width - width_of(label)] + width_of(label));
      filled.push_back(std::move(next));
    }
    std::ptrdiff_t line = std::ptrdiff_t(packed.size());
    // A label may be longer than any line.
    bool is_stuck = !column && !filled.back()[left];
    for (size_t n = labels.size(); n--;)
      if (is_stuck || filled[n + 1][left] != filled[n][left]) {
        left -= std::min(left, width_of(labels[n]));
        column += width_of(labels[n]);
        packed.insert(packed.begin() + line, labels[n]);
        labels.erase(labels.begin() + std::ptrdiff_t(n));
      }
    if (labels.empty()) return;
  }
}

void write_number(std::string& letters, size_t from_zero) {
  size_t start = letters.size();
  letters += char('A' + from_zero % 20);
  for (size_t rest = from_zero / 20; rest; rest = (rest - 1) / 5)
    letters += char('U' + (rest - 1) % 5);
  std::reverse(letters.begin() + std::ptrdiff_t(start), letters.end());
}

}  // namespace

Term proof_tree(const Database& db, Id theorem, std::string_view text, Terms& terms) {
  std::vector<Step> steps;
  read_proof(db, theorem, text, steps);
  std::vector<Term> stack, saved;
  for (Step step : steps) {
    if (step == UNKNOWN) throw Fault(Fault::incomplete, "the proof is incomplete: it has a `?`");
    if (step == SAVE) {
      saved.push_back(stack.back());
    } else if (step >= RECALL) {
      stack.push_back(saved[step - RECALL]);
    } else {
      uint32_t arity = db.hypotheses(step).size;
      if (arity > stack.size()) throw Fault(Fault::invalid, "a step lacks its hypotheses");
      Term made = terms.make_from(stack, step, arity);
      stack.push_back(made);
    }
  }
  if (stack.size() != 1) throw Fault(Fault::invalid, "the proof leaves more than one formula");
  return stack[0];
}

std::vector<Term> subtrees(const Terms& terms, Term root) {
  return subtrees_where(terms, root, [](Term) { return true; });
}

std::string normal_proof(const Database& db, const Terms& terms, Term root) {
  if (terms[root].size > MAX_NORMAL_STEPS)
    throw Fault(Fault::too_large, "as a normal proof it has over 10 million steps");
  std::string text;
  walk(
      terms, root, [](Term) { return true; },
      [&](Term term) { (text += db.statements[terms[term].head].label) += ' '; });
  text.pop_back();
  return text;
}

std::string compressed_proof(const Database& db, View<Id> mandatory, const Terms& terms, Term root,
                             uint32_t room) {
  std::vector<Term> order = subtrees(terms, root);
  std::unordered_map<Term, size_t> uses{{root, 1}}, saved;
  for (Term term : order)
    for (Term child : terms[term]) ++uses[child];

  std::unordered_map<Id, size_t> numbers, counts;
  for (Id hypothesis : mandatory) numbers.emplace(hypothesis, numbers.size());
  std::vector<Id> listed;
  for (Term term : order) {
    const Node& node = terms[term];
    if (!numbers.count(node.head) && !counts.count(node.head)) listed.push_back(node.head);
    counts[node.head] += node.arity ? 1 : uses[term];
  }
  std::stable_partition(listed.begin(), listed.end(),
                        [&](Id id) { return db.statements[id].is_hypothesis(); });
  // The labels that are written most get the shortest numbers.
  std::vector<Id> ranked = listed;
  std::stable_sort(ranked.begin(), ranked.end(), [&](Id a, Id b) { return counts[a] > counts[b]; });
  if (room && ranked.size() <= MOST_PACKED) {
    std::unordered_map<Id, uint32_t> lengths;
    for (size_t rank = 0; rank < ranked.size(); ++rank)
      lengths[ranked[rank]] = letters_of(numbers.size() + rank);
    ranked.clear();
    size_t column = 2;
    for (uint32_t length = 1; ranked.size() < listed.size(); ++length) {
      std::vector<Id> alike;
      std::copy_if(listed.begin(), listed.end(), std::back_inserter(alike),
                   [&](Id id) { return lengths[id] == length; });
      pack(db, std::move(alike), room, column, ranked);
    }
  }
  std::string text = "( ";
  for (Id id : ranked) {
    numbers.emplace(id, numbers.size());
    (text += db.statements[id].label) += ' ';
  }
  text += ") ";

  auto is_new = [&](Term term) {
    auto found = saved.find(term);
    if (found != saved.end()) write_number(text, numbers.size() + found->second);
    return found == saved.end();
  };
  walk(terms, root, is_new, [&](Term term) {
    write_number(text, numbers[terms[term].head]);
    if (terms[term].arity && uses[term] > 1) {
      saved.emplace(term, saved.size());
      text += 'Z';
    }
  });
  return text;
}

}  // namespace mm
