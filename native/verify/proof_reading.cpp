#include "verify/proof_reading.h"

#include <algorithm>

#include "verify/scanner.h"

namespace mm {
namespace {

[[noreturn]] void refuse(const char* at, std::string cause) {
  throw Fault(Fault::invalid, std::move(cause), at);
}

Id cited(const Database& db, Id theorem, std::string_view label) {
  Id id = db.labels.find(label);
  if (id != NONE && db.can_cite(theorem, id)) return id;
  // A later label is told as one that does not exist, so that an answer learns nothing of it.
  refuse(label.data(),
         in_quotes(label) + (id == theorem  ? " is the theorem itself"
                             : id > theorem ? " is not the label of an earlier statement"
                                            : " is a hypothesis that is out of scope"));
}

std::vector<Id> read_labels(const Database& db, Id theorem, Scanner& scanner) {
  View<Id> mandatory = db.hypotheses(theorem);
  std::vector<Id> labels(mandatory.begin(), mandatory.end());
  for (std::string_view token; (token = scanner.next()) != ")";) {
    if (token.empty()) refuse(token.data(), "the list of labels has no `)`");
    labels.push_back(cited(db, theorem, token));
    if (std::binary_search(mandatory.begin(), mandatory.end(), labels.back()))
      refuse(token.data(),
             in_quotes(token) + " is a mandatory hypothesis, which the list leaves out");
  }
  return labels;
}

template <class Take>
void read_letters(const std::vector<Id>& labels, Scanner& scanner, Take take) {
  size_t number = 0, saved = 0;
  bool can_save = false;
  for (std::string_view token; !(token = scanner.next()).empty();)
    for (const char& letter : token) {
      if (letter >= 'A' && letter <= 'T') {
        number = 20 * number + (letter - 'A');
        if (number >= labels.size() + saved) refuse(&letter, "this number names no step");
        take(number < labels.size() ? labels[number] : RECALL + Step(number - labels.size()),
             &letter);
        number = 0;
        can_save = true;
      } else if (letter >= 'U' && letter <= 'Y') {
        number = 5 * number + (letter - 'U' + 1);
        if (number > NONE) refuse(&letter, "this number names no step");
      } else if (letter != 'Z' && letter != '?') {
        refuse(&letter, in_quotes({&letter, 1}) + " is no letter of a compressed proof");
      } else if (number) {
        refuse(&letter, "the number before this is unfinished");
      } else {
        if (letter == 'Z' && !can_save) refuse(&letter, "`Z` must follow a step");
        take(letter == 'Z' ? SAVE : UNKNOWN, &letter);
        saved += letter == 'Z';
        can_save = letter == '?';
      }
    }
  if (number) refuse(scanner.position(), "the letters end inside a number");
}

}  // namespace

void read_proof(const Database& db, Id theorem, std::string_view text, std::vector<Step>& steps,
                std::vector<const char*>* places) {
  steps.clear();
  auto take = [&](Step step, const char* at) {
    steps.push_back(step);
    if (places) places->push_back(at);
  };
  Scanner scanner(text);
  std::string_view token = scanner.next();
  if (token == "(") read_letters(read_labels(db, theorem, scanner), scanner, take);
  else
    for (; !token.empty(); token = scanner.next())
      take(token == "?" ? UNKNOWN : cited(db, theorem, token), token.data());
  if (steps.empty()) refuse(text.data(), "the proof has no step");
}

std::vector<Id> assertions_among(const Database& db, std::vector<Step> steps) {
  auto is_other = [&](Step step) { return step >= RECALL || db.statements[step].is_hypothesis(); };
  steps.erase(std::remove_if(steps.begin(), steps.end(), is_other), steps.end());
  std::sort(steps.begin(), steps.end());
  steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
  return steps;
}

}  // namespace mm
