#include "proof_trees.h"

#include <unordered_map>
#include <unordered_set>

#include "proof_reading.h"

namespace mm {
namespace {

constexpr uint32_t MAX_NORMAL_STEPS = 10'000'000;

// Calls `leave` after the children of each tree for which `enter` holds.
template <class Enter, class Leave>
void walk(const Terms& terms, Term root, Enter enter, Leave leave) {
  std::vector<std::pair<Term, uint32_t>> path;
  if (enter(root)) path.emplace_back(root, 0);
  while (!path.empty()) {
    auto [term, done] = path.back();
    ++path.back().second;
    if (done == terms[term].arity) {
      leave(term);
      path.pop_back();
    } else if (Term child = terms[term].children[done]; enter(child)) {
      path.emplace_back(child, 0);
    }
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
  std::vector<Term> order;
  std::unordered_set<Term> seen;
  walk(
      terms, root, [&](Term term) { return seen.insert(term).second; },
      [&](Term term) { order.push_back(term); });
  return order;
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

std::string compressed_proof(const Database& db, View<Id> mandatory, const Terms& terms,
                             Term root) {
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
  // The labels that are written most get the shortest numbers.
  std::stable_sort(listed.begin(), listed.end(), [&](Id a, Id b) { return counts[a] > counts[b]; });
  std::string text = "( ";
  for (Id id : listed) {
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
