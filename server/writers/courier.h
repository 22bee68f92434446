// Takes messages to the writers who own their entities.
//
//   Courier courier(population);
//   courier.Add(sending, rows, "sender", outcome.undelivered);
//   courier.Deliver(roster);
//
// Hold the ownership mutex throughout, so that no entity changes hands on the way. It borrows what
// it is given. Not thread-safe.

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "server/entities/batch.h"
#include "server/entities/population.h"
#include "server/writers/roster.h"

namespace nearfield::server {

class Courier {
 public:
  explicit Courier(const Population& population) : population_(population) {}

  // These look up the owners, and so must not have the roster's mutex.
  void Add(const Sending& sending, RowRange rows, std::string_view sender, IdList& undelivered);
  // Those that a lapsed writer never heard. If they now reach nobody, their senders are told.
  void Add(const Lapse& lapse);

  // Into an order that does not depend on who sent what when.
  void Sort();

  // Needs the roster's mutex.
  void Deliver(Roster& roster);

 private:
  struct Item {
    Id id;
    uint64_t priority;
    std::string_view data;
    std::string_view sender;
    IdList* undelivered;
    Owner owner = kNobody;
  };

  void LookUpOwners(size_t first);

  const Population& population_;
  std::vector<Item> items_;
};

}  // namespace nearfield::server
