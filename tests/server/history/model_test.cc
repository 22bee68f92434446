// Queries into the past, against a model that keeps every frame whole.

#include <algorithm>
#include <array>

#include "gtest/gtest.h"
#include "rapidcheck.h"
#include "tests/server/history/remembering.h"
#include "tests/server/history/whole_frames.h"
#include "tests/server/world/scenes.h"
#include "tests/server/world/test_writer.h"

namespace nearfield::server {
namespace {

// Three writers change a world and the model alike, each at a frame of its own.
class Game {
 public:
  Game(Scene& scene, double history_seconds, uint32_t workers)
      : scene_(scene), settings_(scene.settings()), model_(settings_) {
    settings_.history_seconds = history_seconds;
    settings_.workers = workers;
    world_ = TestWorld(settings_);
    // Once a worker has come and gone, every batch makes a tick.
    if (workers > 0) TestWriter(world_, {.name = "a", .worker = true}).Close();
  }

  void Step() {
    world_.Wait(absl::Milliseconds(scene_.OneOf({0, 0, 125, 250, 1000})));
    uint64_t& own = frames_[scene_.Below(frames_.size())];
    own += scene_.OneOf({0, 1, 1, 2});
    std::optional<uint64_t> stamp;
    if (!settings_.stepped() && !scene_.OneIn(6)) stamp = own;
    const uint64_t frame = stamp.value_or(model_.newest() + (settings_.stepped() ? 1 : 0));
    BatchBuilder batch(settings_.is_volume());
    if (scene_.OneIn(5)) {
      const Names ids = scene_.SomeIds();
      world_.Apply(Stamped(batch.Remove(ids), stamp));
      model_.Remove(ids, frame);
    } else {
      const std::vector<Change> rows = scene_.OneIn(2) ? scene_.SomeChanges() : Nudges();
      const bool update_only = scene_.OneIn(5);
      const bool teleport = scene_.OneIn(5);
      world_.Apply(Stamped(batch.Put(rows, update_only), stamp, teleport));
      model_.Put(rows, frame, update_only, teleport);
    }
    model_.EndBatch(world_.now);
  }

  void Check(int queries) {
    const Moment moment = AnyMoment();
    const BruteForce then = model_.At(moment, world_.now);
    RC_ASSERT(AllAt(world_, moment) == then.All());
    for (int i = 0; i < queries; ++i) {
      Question query = scene_.AnyQuery();
      const AnswerForm form = scene_.AnyFormFor(query);
      std::optional<Entities> answer = AskAt(world_, moment, query, form);
      if (answer && form.order == Order::kNone) std::ranges::sort(*answer, {}, &Entity::id);
      const std::optional<Entities> expected = then.Ask(query, form);
      RC_ASSERT(answer.has_value() == expected.has_value());
      RC_ASSERT(answer.value_or(Entities()) == expected.value_or(Entities()));

      const Name& id = scene_.AnyId();
      EntityTable got;
      WorkBudget budget = WorkBudget::Slice();
      const Columns all = Columns::With(Column::kSent, settings_.all_fields());
      const bool found = PastOf(world_).Get(moment, id.id(), all, budget, got).value();
      RC_ASSERT(then.Find(id) == (found ? std::optional(RowsOf(got)[0]) : std::nullopt));
    }
    if (then.All().size() > 100) return;
    NeighborsRequest request = scene_.AnyNeighborsRequest();
    request.order = Order::kId;
    RC_ASSERT(NeighborsIn(FrozenAt(world_, moment), request) == then.Neighbors(request));
  }

 private:
  // Most or all of the points and balls go a small part of the way to another place.
  std::vector<Change> Nudges() {
    const bool all = scene_.OneIn(2);
    const Entities entities = model_.present().All();
    std::vector<Change> rows;
    for (const Entity& entity : entities) {
      if (!entity.position.IsPoint() || (!all && scene_.OneIn(3))) continue;
      const Point toward = entities[scene_.Below(entities.size())].position.min;
      const double part = scene_.OneIn(50) ? 0.5 : 0x1p-5;
      Point place = entity.position.min + (toward - entity.position.min) * part;
      // With few bits, brute force can wrap exactly.
      for (int axis = 0; settings_.has_seams() && axis < 3; ++axis) {
        const double step = settings_.bounds->Size().x * 0x1p-16;
        place[axis] = std::floor(place[axis] / step) * step;
      }
      rows.push_back({entity.id, Box::At(place)});
    }
    return rows;
  }

  Moment AnyMoment() {
    const HistorySpan span = PastOf(world_).span();
    RC_ASSERT(span.newest_frame == model_.newest());
    RC_ASSERT(span.seconds == settings_.history_seconds);
    if (scene_.OneIn(4))
      return Ago(std::min(static_cast<double>(scene_.Below(40)) / 16, span.seconds));
    const auto from = [&](uint64_t first) {
      return first + scene_.Below(span.newest_frame - first + 1);
    };
    const uint64_t frame = from(span.first_frame);
    if (scene_.OneIn(3)) return {frame};
    return {frame, scene_.OneIn(2) ? from(frame) : std::min(frame + 1, span.newest_frame),
            scene_.OneOf({0.0, 0.25, 0.5, 0.875, 1.0})};
  }

  Scene& scene_;
  WorldSettings settings_;
  TestWorld world_;
  WholeFrames model_;
  std::array<uint64_t, 3> frames_ = {};
};

TEST(ThePast, IsThatOfAModelWithEveryFrameWhole) {
  ForAllScenes([](Scene& scene) {
    Game game(scene, scene.OneOf({0.5, 2.0, 1000.0}), scene.OneIn(5) ? 1 : 0);
    for (int step = 0; step < 16; ++step) {
      game.Step();
      game.Check(/*queries=*/3);
    }
  });
}

TEST(ThePast, StaysSoOnceItsFramesAreIndexed) {
  ForAllScenes(
      [](Scene& small) {
        Scene scene(small.Below(1000), 2500);
        Game game(scene, 2, 0);
        for (int step = 0; step < 9; ++step) {
          game.Step();
          if (step % 3 == 2) game.Check(/*queries=*/30);
        }
      },
      /*count=*/8);
}

}  // namespace
}  // namespace nearfield::server
