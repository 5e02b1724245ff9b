// Takes the given databases, and then mutants of them, through all of the native core.
//
// A file named `invalid-*` must be refused, and any other accepted. Those named `library-*` also go
// through the search, curation and learning unchanged. A proof that any of those makes must verify.
#include <fstream>
#include <iostream>
#include <map>
#include <random>
#include <sstream>

#include "curation/corpus.h"
#include "curation/digrams.h"
#include "curation/shortener.h"
#include "curation/statements.h"
#include "learning/forward_synthesis.h"
#include "learning/lessons.h"
#include "learning/network_policy.h"
#include "learning/proof_graphs.h"
#include "learning/sampling.h"
#include "search/lookahead.h"
#include "search/steps.h"
#include "terms/proof_trees.h"
#include "verify/verifier.h"

using namespace mm;

namespace {

constexpr size_t SAMPLE = 12;

std::mt19937 rng;

// How often each part ran to its end, since a `Fault` passes over the rest of a round.
std::map<std::string, size_t> reached = {{"read", 0},      {"searched", 0}, {"proved", 0},
                                         {"curated", 0},   {"learned", 0},  {"synthesised", 0},
                                         {"elaborated", 0}};

void require(bool holds, const std::string& what) {
  if (holds) return;
  std::cerr << "Failed: " << what << "\n";
  std::abort();
}

void require_proof(const Database& db, Id theorem, std::string_view proof, const std::string& by) {
  require(!check_answer(db, theorem, proof).fault,
          by + " must give a proof of " + std::string(db.statements[theorem].label));
}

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

// A valid proof's logical steps give a proof again. With some changed, they give one or a `Fault`.
void elaborate(const Library& library, Id theorem) {
  Terms terms(&library.terms);
  std::vector<WrittenStep> steps;
  for (const LogicalStep& step :
       logical_steps(library, theorem, library.db.statements[theorem].proof, terms))
    steps.push_back({"1", 1, step.label, {}, step.premises});
  require_proof(library.db, theorem, proof_of_steps(library, theorem, steps, true), "steps");
  ++reached["elaborated"];
  WrittenStep& step = steps[below(steps.size())];
  step.label = below(2) ? NONE : Id(below(library.rules.size()));
  step.premises.resize(below(step.premises.size() + 1));
  try {
    require_proof(library.db, theorem, proof_of_steps(library, theorem, steps, false),
                  "changed steps");
  } catch (Fault&) {
  }
}

void search(const Library& library, Id theorem, bool is_valid) {
  Environment environment(library, theorem);
  environment.generalisation();
  Lookahead lookahead(environment, 3000);
  Term goal = environment.root;
  for (const auto& [step, cost] : lookahead.moves(goal, 3)) {
    environment.apply(goal, mutant(step));
    if (auto left = environment.apply(goal, step); left && left->empty()) {
      std::string proof = environment.assemble({{step, {}}});
      if (is_valid) require_proof(library.db, theorem, proof, "the search");
      ++reached["proved"];
    }
  }
  for (std::vector<Id> labels; below(4) && !(labels = environment.fitting(goal, 0)).empty();) {
    auto left = environment.apply(goal, library.db.statements[labels[below(labels.size())]].label);
    if (left && !left->empty()) goal = left->back();
    environment.text_of(goal);
  }
  ++reached["searched"];
}

void curate(const Library& library, Id theorem) {
  Conventions conventions(library.db, {}, {}, {});
  Shortened shortened =
      Shortener(library, conventions).shorten(theorem, library.db.statements[theorem].proof);
  require_proof(library.db, theorem, shortened.proof, "the shortener");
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
  ++reached["curated"];
}

void learn(const Network& network, Id theorem) {
  const Library& library = network.stats.library;
  Environment environment(library, theorem);
  Lesson lesson{&network.stats, theorem, theorem, 0, NONE, 4, std::nullopt, {{{}, 1.0f}}};
  Gradient gradient(network);
  Measures measures;
  study_backward(network, lesson, rng(), gradient, measures);
  study_forward(network, lesson, rng(), gradient, measures);
  gradient.finish();
  NetworkPolicy policy(network, environment, 3000);
  for (const auto& [step, score] : policy.propose(environment.root, 8, below(2)).steps)
    if (auto left = environment.apply(environment.root, step); left && left->empty())
      require_proof(library.db, theorem, environment.assemble({{step, {}}}), "the network");
  Synthesizer synthesizer(network.stats, below(2) ? &network : nullptr, environment,
                          std::string(library.db.statements.size(), 0), rng());
  reached["synthesised"] += synthesizer.grow(2).size();
  if (auto unfolded = synthesizer.unfold())
    require_proof(library.db, theorem, unfolded->proof, "unfolding");
  ++reached["learned"];
}

// Up to `SAMPLE` theorems of a valid database, of which none may end in a `Fault`.
void exercise_sample(const Database& db) {
  Library library(db, {});
  UsageStats::Proofs proofs;
  for (Id id = 0; id < db.statements.size(); ++id)
    if (db.statements[id].kind == 'p' && library.rules[id].is_usable) {
      std::vector<Id> cited = check_answer(db, id, db.statements[id].proof).assertions;
      auto is_syntax = [&](Id label) { return !library.rules[label].is_usable; };
      cited.erase(std::remove_if(cited.begin(), cited.end(), is_syntax), cited.end());
      proofs.emplace_back(id, cited);
    }
  UsageStats stats(library, proofs);
  // Each weight is 0x3C3C3C3C, or about 0.01.
  Network network(stats, std::string(Network::WEIGHT_BYTES, 0x3C));
  shuffle(proofs, rng);
  proofs.resize(std::min(proofs.size(), SAMPLE));
  for (const auto& [theorem, cited] : proofs) {
    search(library, theorem, true);
    elaborate(library, theorem);
    curate(library, theorem);
    learn(network, theorem);
  }
}

bool verifies(const std::string& path) try {
  return verify_all(*read_database(path), 2).empty();
} catch (Fault&) {
  return false;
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
  search(library, theorem, is_valid);
  if (is_valid) curate(library, theorem);
  if (is_valid) elaborate(library, theorem);
  Terms terms;
  compressed_proof(db, db.hypotheses(theorem), terms, proof_tree(db, theorem, answer, terms));
}

}  // namespace

int main(int count, char** arguments) {
  std::vector<std::string> seeds;
  std::set<std::string> seen;
  for (int n = 2; n < count; ++n) {
    std::string name = arguments[n];
    seeds.push_back((std::ostringstream() << std::ifstream(name).rdbuf()).str());
    if (!seen.insert(name).second) continue;
    require(verifies(name) == (name.rfind("invalid-", 0) != 0), "the verdict on " + name);
    if (name.rfind("library-", 0) == 0) exercise_sample(*read_database(name));
  }
  size_t rounds = std::stoul(arguments[1]);
  for (size_t round = 0; round < rounds; ++round) try {
      std::ofstream("mutant.mm") << mutant(seeds[below(seeds.size())]);
      std::unique_ptr<Database> db = read_database("mutant.mm");
      ++reached["read"];
      exercise(*db);
    } catch (Fault&) {
    }
  std::cout << "No finding in " << seen.size() << " databases and " << rounds << " mutants.\n";
  for (const auto& [part, times] : reached) {
    std::cout << "  " << part << ": " << times << std::endl;
    require(times, "nothing was " + part);
  }
}
