"""Every column and setting reaches a world's next holder."""

from cluster_harness import ClusterTest
from every_column import WORLDS, EveryColumn
from harness import wait_until


class Failover(EveryColumn, ClusterTest):
    def test_every_column_and_setting_survives(self):
        self.stub = self.cluster.add().stub
        self.cluster.start()
        self.fill()
        self.change_one_column_at_a_time()
        # Only the node that is killed has a short lease, which it could also lose by accident.
        self.cluster.lease = 2
        victim = self.cluster.add()
        self.cluster.start()
        for world in WORLDS:
            self.cluster.move(world, victim)
        self.start_a_lifetime()
        victim.kill()
        wait_until(lambda: all(self.cluster.holder(world) is not victim for world in WORLDS),
                   "the worlds have moved")
        self.check_that_the_lifetime_ends()
        self.check()
