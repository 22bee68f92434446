// Request handling: an input is a sequence of steps, as caller.h describes them, on one server.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "tests/fuzz/caller.h"
#include "tests/fuzz/message_mutator.h"
#include "tests/fuzz/target.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace nearfield::fuzz {
namespace {

void MutateBytes(std::string& step) {
  const size_t size = step.size();
  step.resize(size + 16);
  step.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(step.data()), size, step.size()));
}

void MutateRequest(std::string& step, std::minstd_rand& random) {
  if (step.size() < kStepHeaderBytes) return MutateBytes(step);
  const std::unique_ptr<server::Message> request(CallOf(step).request.New());
  if (!request->ParseFromString(step.substr(kStepHeaderBytes))) request->Clear();
  MutateMessage(*request, random);
  step.resize(kStepHeaderBytes);
  request->AppendToString(&step);
}

std::string Mutate(std::string_view input, std::minstd_rand& random) {
  static const std::vector<std::string> seed_steps = Split(Join(Seeds()));
  std::vector<std::string> steps = Split(input);
  const auto somewhere = [&] { return steps.begin() + random() % steps.size(); };
  switch (random() % 12) {
    case 0:
      steps.erase(somewhere());
      break;
    case 1:
      std::iter_swap(somewhere(), somewhere());
      break;
    case 2:
      steps.insert(somewhere(), std::string(*somewhere()));
      break;
    case 3:
      steps.insert(somewhere() + 1, seed_steps[random() % seed_steps.size()]);
      break;
    case 4:
    case 5:
      MutateBytes(*somewhere());
      break;
    default:
      MutateRequest(*somewhere(), random);
  }
  return Join(steps);
}

}  // namespace

void Run(std::string_view input) {
  // Never destroyed, since its threads would outlive other statics.
  static Caller* const caller = new Caller();
  for (const std::string& step : Split(input)) caller->Take(step);
  caller->EndAll();
}

}  // namespace nearfield::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  std::minstd_rand random(seed);
  char* const text = reinterpret_cast<char*>(data);
  return nearfield::fuzz::Mutate({text, size}, random).copy(text, max_size);
}
