"""Reads the metrics of a server that was started with FLAGS.

    scrape.value(server, "nearfield_calls_total", call="Query", code="OK")
"""

import http.client
import re

from harness import PATIENCE

FLAGS = ("--metrics", "127.0.0.1:0")


def text(server):
    port = int(re.search(r"metrics are on port (\d+)", server.log())[1])
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()
    finally:
        connection.close()


def samples(server):
    """By name with labels."""
    lines = [line.rsplit(" ", 1) for line in text(server).splitlines() if line.startswith("near")]
    return {series: float(number) for series, number in lines}


def value(server, name, **labels):
    pairs = ",".join(f'{label}="{labels[label]}"' for label in sorted(labels))
    return samples(server)[f"{name}{{{pairs}}}" if pairs else name]
