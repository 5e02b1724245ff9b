// A database as the specification describes it: labelled strings of symbols, with their frames.
//
// It keeps its files' text, and labels, proofs and comments are views of that. Proofs are not
// looked at here. Once read it never changes, so threads share it freely.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "verify/fault.h"
#include "verify/names.h"

namespace mm {

// Twice its place in `symbol_names`, plus one for a variable.
using Symbol = uint32_t;
// A labelled statement's place in the database.
using Id = uint32_t;

inline bool is_variable(Symbol symbol) { return symbol & 1; }

template <class T>
struct View {
  const T* first = nullptr;
  uint32_t size = 0;

  const T* begin() const { return first; }
  const T* end() const { return first + size; }
  const T& operator[](size_t place) const { return first[place]; }
};

// A part of `Database::numbers`.
struct Span {
  uint32_t start = 0, size = 0;
};

struct Statement {
  // One of f, e, a and p.
  char kind = 0;
  // Its typecode comes first.
  Span formula;
  // An assertion's mandatory hypotheses, in order.
  Span hypotheses;
  // Its mandatory `$d` statements: variables, with NONE after each statement.
  Span disjoint;
  // It can be cited by the statements before this one.
  Id scope_end = NONE;
  // The newest `$d` that is active here.
  uint32_t last_disjoint = NONE;
  // `proof` is all that stands between `$=` and `$.`.
  std::string_view label, proof, comment;

  bool is_hypothesis() const { return kind == 'f' || kind == 'e'; }
};

struct Disjoint {
  Span variables;
  // The newest one that was active when this was read.
  uint32_t previous;
};

// The end of a statement or block at the outermost level.
struct Boundary {
  // Its last character.
  const char* last;
  Id next;
  // What is active there.
  uint32_t last_disjoint;
  bool has_essentials;
};

struct File {
  std::string path;
  std::unique_ptr<char[]> bytes;
  std::string_view text;
  // Each `$[ … $]`, and the file that it brought in, or NONE.
  std::vector<std::pair<std::string_view, uint32_t>> includes;
  mutable std::once_flag has_lines;
  mutable std::vector<uint32_t> line_ends;
};

struct Database {
  Database() = default;
  Database(const Database&) = delete;

  View<uint32_t> view(Span span) const { return {numbers.data() + span.start, span.size}; }
  View<Symbol> formula(Id id) const { return view(statements[id].formula); }
  View<Id> hypotheses(Id id) const { return view(statements[id].hypotheses); }
  std::string_view name(Symbol symbol) const { return symbol_names[symbol >> 1]; }
  bool can_cite(Id citing, Id cited) const {
    return cited < citing && citing < statements[cited].scope_end;
  }

  std::vector<Id> essentials(Id assertion) const;
  // The `$f` of a variable that is active at a statement, or NONE.
  Id floating_of(Symbol variable, Id at) const;
  bool declares_disjoint(Id at, Symbol a, Symbol b) const;
  std::string text_of(View<Symbol> formula, size_t most = SIZE_MAX) const;
  uint32_t file_of(const char* at) const;
  uint32_t line_of(const char* at) const;
  void locate(Fault& fault) const;

  std::deque<File> files;
  std::vector<Statement> statements;
  std::vector<Disjoint> disjoints;
  std::vector<Boundary> boundaries;
  std::vector<uint32_t> numbers;
  std::vector<std::string_view> symbol_names;
  // For each symbol, all its `$f` statements.
  std::vector<std::vector<Id>> floatings;
  Names symbols, labels;
  std::vector<Fault> remarks;
};

// Throws the first `Fault`, located.
std::unique_ptr<Database> read_database(const std::string& path);

}  // namespace mm
