// A proof's text, normal or compressed, as a list of steps.
#pragma once

#include "verify/database.h"

namespace mm {

// A step is the `Id` that it cites, or one of these.
using Step = uint32_t;
constexpr Step UNKNOWN = NONE, SAVE = NONE - 1;
// Added to the number of a saved step.
constexpr Step RECALL = 1u << 31;

// Every step that it gives is one that `theorem` may take, and recalls only what has been saved.
// `places` gets where each step stands. Throws a `Fault`.
void read_proof(const Database& db, Id theorem, std::string_view text, std::vector<Step>& steps,
                std::vector<const char*>* places = nullptr);

// Each once, in the database's order.
std::vector<Id> assertions_among(const Database& db, std::vector<Step> steps);

}  // namespace mm
