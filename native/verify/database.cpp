#include "verify/database.h"

#include <algorithm>
#include <cstring>
#include <functional>

namespace mm {

Id Database::floating_of(Symbol variable, Id at) const {
  const std::vector<Id>& all = floatings[variable >> 1];
  auto later = std::lower_bound(all.begin(), all.end(), at);
  return later != all.begin() && can_cite(at, later[-1]) ? later[-1] : NONE;
}

std::vector<Id> Database::essentials(Id assertion) const {
  std::vector<Id> found;
  for (Id id : hypotheses(assertion))
    if (statements[id].kind == 'e') found.push_back(id);
  return found;
}

bool Database::declares_disjoint(Id at, Symbol a, Symbol b) const {
  for (uint32_t one = statements[at].last_disjoint; one != NONE; one = disjoints[one].previous) {
    View<Symbol> group = view(disjoints[one].variables);
    if (std::count(group.begin(), group.end(), a) && std::count(group.begin(), group.end(), b))
      return true;
  }
  return false;
}

std::string Database::text_of(View<Symbol> formula, size_t most) const {
  std::string text;
  for (size_t place = 0; place < formula.size; ++place) {
    if (place) text += ' ';
    if (text.size() > most) return text + "...";
    text += name(formula[place]);
  }
  return text;
}

uint32_t Database::file_of(const char* at) const {
  std::less_equal<const char*> in_order;
  for (uint32_t number = 0; number < files.size(); ++number) {
    std::string_view text = files[number].text;
    if (in_order(text.data(), at) && in_order(at, text.data() + text.size())) return number;
  }
  return NONE;
}

uint32_t Database::line_of(const char* at) const {
  const File& file = files[file_of(at)];
  std::call_once(file.has_lines, [&] {
    // A file with no line feed ends its lines with carriage returns.
    char mark = file.text.find('\n') == file.text.npos ? '\r' : '\n';
    for (size_t end = 0; (end = file.text.find(mark, end)) != file.text.npos; ++end)
      file.line_ends.push_back(uint32_t(end));
  });
  auto& ends = file.line_ends;
  return uint32_t(std::lower_bound(ends.begin(), ends.end(), at - file.text.data()) -
                  ends.begin()) +
         1;
}

void Database::locate(Fault& fault) const {
  if (fault.at && file_of(fault.at) != NONE) {
    fault.file = files[file_of(fault.at)].path;
    fault.line = line_of(fault.at);
  }
  fault.at = nullptr;
}

}  // namespace mm
