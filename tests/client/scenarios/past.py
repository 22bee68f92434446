"""A world with history that keeps every frame whole, each as a Model.

    past = Past(Model())
    world.update(changes=[past.apply(put([1], x=5), frame=3)], frame=3)
    assert world.rows(at={"frame": 3}) == past.at(frame=3).rows()
"""

import collections
import copy

from model import ids_in


class Past:
    def __init__(self, first):
        """`first` is frame 0."""
        self._frames = [first]
        # For each id, the frames in which it got to its place by no straight way.
        self._jumps = collections.defaultdict(set)

    def apply(self, change, frame):
        """Returns the change. No entity in it may have had a higher stamp."""
        self.reach(frame)
        for id in ids_in(change):
            there = id in self._frames[frame].entities
            if there and (change["verb"] == "remove" or change.get("teleport")):
                self._jumps[id].add(frame)
        for model in self._frames[frame:]:
            model.apply(change)
        return change

    def reach(self, frame):
        while len(self._frames) <= frame:
            self._frames.append(copy.deepcopy(self._frames[-1]))

    def at(self, frame, to_frame=None, fraction=0):
        if fraction in (0, 1):
            return self._frames[to_frame if fraction else frame]
        model, later = copy.deepcopy(self._frames[frame]), self._frames[to_frame].entities
        for id, entity in model.entities.items():
            if not any(frame < jump <= to_frame for jump in self._jumps[id]):
                entity.box = model.space.between(entity.box, later[id].box, fraction)
        return model
