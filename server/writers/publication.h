// Applies all the batches of a tick, so that the result does not depend on the order in which they
// came:
//   - Who may change an entity is settled by who owned it when the tick opened.
//   - A remove beats every other writer's put. Among removes, the lowest priority wins.
//   - Otherwise the greatest writer name wins, and each writer's own rows apply in order.
//   - Claims take effect after that, and handovers last.

#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "server/entities/population.h"
#include "server/entities/upkeep.h"
#include "server/writers/barrier.h"

namespace nearfield::server {

// As Roster::Recipient.
using RecipientOf = absl::FunctionRef<std::optional<Owner>(std::string_view)>;

// Returns what came of each of `contributions`, which are in name order. No other thread may be
// using the population.
std::vector<Edit> ApplyTick(std::span<const Contribution> contributions, RecipientOf recipient_of,
                            absl::Time now, Population& population, Upkeep& upkeep);

}  // namespace nearfield::server
