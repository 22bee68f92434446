# One target per folder. Includes point one way: rpc -> host -> world -> index.
