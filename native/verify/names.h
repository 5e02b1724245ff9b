// A table from names to numbers, with open addressing. It does not own the names.
#pragma once

#include <random>
#include <string_view>
#include <vector>

#include "verify/fault.h"

namespace mm {

class Names {
 public:
  uint32_t find(std::string_view name) const { return slots_[place_of(name, hash_of(name))].value; }

  // The name must be new.
  void add(std::string_view name, uint32_t value) {
    if (2 * ++count_ > slots_.size()) {
      std::vector<Slot> old(4 * slots_.size());
      old.swap(slots_);
      for (const Slot& slot : old)
        if (slot.value != NONE) slots_[place_of(slot.name, slot.hash)] = slot;
    }
    uint32_t hash = hash_of(name);
    slots_[place_of(name, hash)] = {name, hash, value};
  }

 private:
  struct Slot {
    std::string_view name;
    uint32_t hash = 0, value = NONE;
  };

  uint32_t hash_of(std::string_view name) const {
    uint64_t hash = seed_;
    for (unsigned char c : name) hash = (hash ^ c) * 0x9E3779B97F4A7C15;
    return uint32_t(((hash ^ hash >> 29) * 0xBF58476D1CE4E5B9) >> 32);
  }

  size_t place_of(std::string_view name, uint32_t hash) const {
    size_t mask = slots_.size() - 1, place = hash & mask;
    while (slots_[place].value != NONE &&
           (slots_[place].hash != hash || slots_[place].name != name))
      place = (place + 1) & mask;
    return place;
  }

  std::vector<Slot> slots_{64};
  size_t count_ = 0;
  // So that no file can be made whose names all collide.
  uint64_t seed_ = std::random_device{}();
};

}  // namespace mm
