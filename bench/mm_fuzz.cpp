// Reads mutants of the given databases, and takes what it can read through the rest of the core.
#include <fstream>
#include <iostream>
#include <random>
#include <sstream>

#include "curation/corpus.h"
#include "curation/digrams.h"
#include "curation/shortener.h"
#include "curation/statements.h"
#include "learning/proof_graphs.h"
#include "search/lookahead.h"
#include "terms/proof_trees.h"
#include "verify/verifier.h"

using namespace mm;

namespace {

std::mt19937 rng;

size_t below(size_t limit) { return limit ? rng() % limit : 0; }

std::string mutant(std::string text) {
  const char* words[] = {" ${ ", " $} ", " $. ", " $= ", " $( ", " $) ", " $[ mutant.mm $] ",
                         " ? ",  " $d ", " $e ", " $a ", " $f ", " ( ",  " ) ",
                         "Z",    "UUUU", "A",    "\n"};
  for (size_t changes = 1 + below(3); changes; --changes) {
    size_t at = below(text.size()), length = below(1 << below(8));
    if (below(2)) at = std::min(text.find(' ', at), text.size());
    switch (below(12)) {
      case 0: text.resize(at); break;
      case 1: text.insert(at, 1, char(rng())); break;
      case 2:
      case 3:
      case 4: text.insert(at, words[below(std::size(words))]); break;
      case 5:
      case 6:
      case 7: text.insert(at, text.substr(below(text.size()), length)); break;
      default: text.erase(at, length);
    }
  }
  return text;
}

void search(const Library& library, Id theorem) {
  Environment environment(library, theorem);
  environment.generalisation();
  Lookahead lookahead(environment, 3000);
  Term goal = environment.root;
  for (const auto& [step, cost] : lookahead.moves(goal, 3)) {
    environment.apply(goal, mutant(step));
    if (auto left = environment.apply(goal, step); left && left->empty())
      environment.assemble({{step, {}}});
  }
  for (std::vector<Id> labels; below(4) && !(labels = environment.fitting(goal, 0)).empty();) {
    auto left = environment.apply(goal, library.db.statements[labels[below(labels.size())]].label);
    if (left && !left->empty()) goal = left->back();
    environment.text_of(goal);
  }
}

void curate(const Library& library, Id theorem) {
  Conventions conventions(library.db, {}, {}, {});
  Shortened shortened =
      Shortener(library, conventions).shorten(theorem, library.db.statements[theorem].proof);
  if (check_answer(library.db, theorem, shortened.proof).fault) std::abort();
  Statements statements(library);
  statements.more_general(theorem);
  graph_of(library, theorem, NONE);
  ProofTerms terms(library);
  compress_terms(terms, {terms.expanded(terms.of_theorem(theorem), 10'000)}, {2, 8, NONE});
  std::vector<Id> theorems;
  for (Id id = 0; id <= theorem; ++id)
    if (library.db.statements[id].kind == 'p' && library.rules[id].is_usable)
      theorems.push_back(id);
  Corpus corpus(terms, theorems);
  for (const Production& made : compress_proofs(terms, theorems, {}, {2, 8, 16}).productions) {
    Term term = terms.tidied(made.term);
    corpus.uses_of(term, 0, NONE, std::nullopt, below(2) ? std::optional(0u) : std::nullopt);
    if (const Scheme& scheme = terms.scheme_of(term); scheme.conclusion != NONE) {
      twins_of(terms, scheme);
      statements.stated(terms, scheme, theorem);
    }
  }
  corpus.replacements();
}

void exercise(const Database& db) {
  bool is_valid = verify_all(db, 1).empty();
  Id theorem = Id(below(db.statements.size()));
  while (theorem < db.statements.size() && db.statements[theorem].kind != 'p') ++theorem;
  if (theorem >= db.statements.size()) return;
  std::string answer = mutant(std::string(db.statements[theorem].proof));
  check_answer(db, theorem, answer);
  Library library(db, {});
  if (is_valid) trace(library, theorem, db.statements[theorem].proof);
  search(library, theorem);
  if (is_valid) curate(library, theorem);
  Terms terms;
  compressed_proof(db, db.hypotheses(theorem), terms, proof_tree(db, theorem, answer, terms));
}

}  // namespace

int main(int count, char** arguments) {
  std::vector<std::string> seeds;
  for (int n = 2; n < count; ++n)
    seeds.push_back((std::ostringstream() << std::ifstream(arguments[n]).rdbuf()).str());
  size_t rounds = std::stoul(arguments[1]), read = 0;
  for (size_t round = 0; round < rounds; ++round) try {
      std::ofstream("mutant.mm") << mutant(seeds[below(seeds.size())]);
      std::unique_ptr<Database> db = read_database("mutant.mm");
      ++read;
      exercise(*db);
    } catch (Fault&) {
    }
  std::cout << rounds << " mutants, of which " << read << " could be read, and no finding\n";
}
