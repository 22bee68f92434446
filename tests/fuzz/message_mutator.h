// Changes a message so that it still parses. Changing its bytes seldom does, and next to never
// keeps its columns equally long.

#pragma once

#include <random>

#include "google/protobuf/message.h"

namespace nearfield::fuzz {

void MutateMessage(google::protobuf::Message& message, std::minstd_rand& random);

}  // namespace nearfield::fuzz
