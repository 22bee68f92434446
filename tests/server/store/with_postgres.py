"""Runs a program with a PostgreSQL of its own, whose URL it finds in TEST_POSTGRES."""

import subprocess
import sys

from local_cluster import Postgres, plain_environment

with Postgres() as postgres:
    postgres.start()
    variables = plain_environment() | {"TEST_POSTGRES": postgres.url()}
    sys.exit(subprocess.call(sys.argv[1:], env=variables))
