// Every diagnostic is this one type. Python renders it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>

namespace mm {

constexpr uint32_t NONE = UINT32_MAX;

struct Fault {
  enum Kind { invalid, incomplete, too_large, unreadable, remark };

  Fault(Kind kind, std::string cause, const char* at = nullptr)
      : kind(kind), cause(std::move(cause)), at(at) {}

  Kind kind;
  std::string cause;
  // Into the text that was being read. `Database::locate` makes `file` and `line` of it.
  const char* at;
  std::string file, label, expected, found;
  // Both count from 1, and are 0 where there is none.
  uint32_t line = 0, step = 0;
};

// Short and printable, whatever the input held.
inline std::string in_quotes(std::string_view word) {
  std::string shown = "`";
  for (char c : word.substr(0, 60)) shown += c >= ' ' && c <= '~' ? c : '?';
  return shown + (word.size() > 60 ? "...`" : "`");
}

}  // namespace mm
