// Puts three entities in a world, and prints those within 10 of the origin.
//
//   nearfield-first-program [HOST:PORT]

#include <iostream>

#include "nearfield/client.h"

// For brevity, value() throws when a call fails. A real program checks ok() first.
int main(int argc, char** argv) {
  nearfield::Client client(argc > 1 ? argv[1] : nearfield::kDefaultAddress);
  nearfield::World world = client.CreateWorld("first").value();

  nearfield::Batch batch;
  batch.Put(1, {3, 4}).Put(2, {-6, 8}).Put(3, {50, 50});
  world.Update(batch).value();

  nearfield::Circle earshot{{0, 0}, 10};
  nearfield::Answer near = world.Query(earshot, {.order = nearfield::Order::kId}).value();
  for (nearfield::Row row : near) std::cout << row.id() << '\n';
}
