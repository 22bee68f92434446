// Answers the page's questions by asking a Nearfield server. It only ever reads.
//
//   absl::StatusOr<Reply> reply = api.Get("entity", {{"world", "arena"}, {"id", "ann"}});
//
// page/api.js has the types of the replies. They are private to the two, and may change.
//
// Thread-safe.

#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "nearfield/client.h"

namespace nearfield::map {

using Parameters = std::multimap<std::string, std::string>;

struct Reply {
  std::string content_type;
  std::string body;
};

class Api {
 public:
  // `tag_names` are what the page calls the tag bits, from the lowest up.
  Api(Client client, std::vector<std::string> tag_names)
      : client_(std::move(client)), tag_names_(std::move(tag_names)) {}

  absl::StatusOr<Reply> Get(std::string_view question, const Parameters& parameters) const;

 private:
  const Client client_;
  const std::vector<std::string> tag_names_;
};

}  // namespace nearfield::map
