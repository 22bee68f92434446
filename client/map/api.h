// Answers the page's questions by asking a Nearfield server. It only ever reads.
//
//   absl::StatusOr<Reply> reply = api.Get("entity", {{"world", "arena"}, {"id", "ann"}});
//
// page/data/api.js has the types of the replies. They are private to the two, and may change.
//
// Thread-safe.

#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/map/parameters.h"
#include "client/map/stills.h"
#include "nearfield/client.h"

namespace nearfield::map {

struct Reply {
  std::string content_type;
  std::string body;
};

struct Setup {
  // The world that a page opens unless its address names one.
  std::string world;
  // What the page calls the tag bits, from the lowest up.
  std::vector<std::string> tag_names;
  // The words with which a command reaches the same server, but for a token.
  std::vector<std::string> server_flags;
  bool has_token = false;
  // Reads a range as `nearfield query` does, so that a card and its command cannot differ.
  std::function<absl::StatusOr<Range>(const std::vector<std::string>& flags, const World& world)>
      read_range;
};

class Api {
 public:
  Api(Client client, Setup setup) : client_(std::move(client)), setup_(std::move(setup)) {}

  // A question about a still that is forgotten fails with ABORTED.
  absl::StatusOr<Reply> Get(std::string_view question, const Parameters& parameters);

 private:
  absl::StatusOr<Reply> Pause(const World& world, const Parameters& parameters);

  const Client client_;
  const Setup setup_;
  Stills stills_;
};

}  // namespace nearfield::map
