"""Runs etcd, PostgreSQL and Nearfield's nodes on loopback, for `./run cluster` and for tests.

    with Cluster("build/bin/nearfield-server") as cluster:
        cluster.nodes[0].kill()
        cluster.nodes[0].start()

Each keeps its port and its data when it is started again. All data is in temporary folders, and
all the processes end with the thread that started them.
"""

import argparse
import contextlib
import os
import pwd
import random
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

PATIENCE = 60  # Seconds.

Arguments = Sequence[str | Path]


class Tls(NamedTuple):
    """A server's files. It requires of its clients a certificate signed by `ca`."""
    ca: Path
    cert: Path
    key: Path


_port_claims: list[int] = []  # Descriptors, which stay open until this process ends.


def free_port() -> int:
    """It stays free while its server is down: it is below those that the system hands out, and no
    other call, in any process, gives it out while this process lives."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with (socket.socket(socket.AF_UNIX) as claim, socket.socket() as probe,
              contextlib.suppress(OSError)):
            claim.bind(f"\0nearfield-port-{port}")
            probe.bind(("127.0.0.1", port))
            _port_claims.append(claim.detach())
            return port


def plain_environment() -> dict[str, str]:
    """Without the settings that would point these programs elsewhere."""
    return {name: value for name, value in os.environ.items()
            if not name.startswith(("NEARFIELD_", "ETCD", "PG"))
            and not name.lower().endswith("_proxy")}


class Service(contextlib.ExitStack):
    """A server with a port and a folder. Closing it ends the server and removes the folder."""

    stop_signal = signal.SIGTERM
    kill_signal = signal.SIGKILL

    def __init__(self, port: int = 0) -> None:
        super().__init__()
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="nearfield-")))
        self.command: Arguments = []
        self.process: subprocess.Popen[bytes] | None = None
        self._as_user: Arguments = []
        self.callback(self.kill)

    def ready(self) -> bool:
        raise NotImplementedError

    def launch(self) -> None:
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                ["setpriv", *self._as_user, "--pdeathsig", self.kill_signal.name, *self.command],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.folder,
                env=plain_environment(), start_new_session=True)

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + PATIENCE
        while not self.ready():
            if not self.running() or time.monotonic() > deadline:
                raise RuntimeError(f"{self.command[0]} did not start:\n{self.log()}")
            time.sleep(0.05)

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def send(self, number: signal.Signals) -> None:
        if self.process is None:
            return
        self.process.send_signal(number)
        # Its other threads run on until one of them has taken the signal.
        if number == signal.SIGSTOP and self.running():
            os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        self.send(signal.SIGSTOP)
        try:
            yield
        finally:
            self.send(signal.SIGCONT)

    def wait(self) -> int | None:
        return None if self.process is None else self.process.wait(PATIENCE)

    def stop(self) -> int | None:
        self.send(self.stop_signal)
        return self.wait()

    def kill(self) -> None:
        self.send(self.kill_signal)
        self.wait()

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")


def run(command: Arguments, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, cwd="/",
                          env=plain_environment() | variables)


def output_of(finished: subprocess.CompletedProcess[str]) -> str:
    if finished.returncode != 0:
        raise RuntimeError(finished.stderr)
    return finished.stdout.strip()


class Etcd(Service):
    """A lone member, unless `peers` has the ports of several, of which it takes `peer`."""

    def __init__(self, tls: Tls | None = None, flags: Arguments = (), peer: int = 0,
                 peers: Sequence[int] = ()) -> None:
        super().__init__()
        url = f"{'https' if tls else 'http'}://{self.address}"
        peer = peer or free_port()
        self._membership: Arguments = [
            "--data-dir", self.folder / "data", "--name", str(peer),
            "--initial-advertise-peer-urls", f"http://127.0.0.1:{peer}", "--initial-cluster",
            ",".join(f"{port}=http://127.0.0.1:{port}" for port in peers or [peer])]
        self.command = [
            "etcd", *self._membership, "--listen-client-urls", url, "--advertise-client-urls", url,
            "--listen-peer-urls", f"http://127.0.0.1:{peer}", *flags]
        if not peers:  # A lone member only waits out its elections.
            self.command = [*self.command, "--heartbeat-interval=50", "--election-timeout=250"]
        self._control: Arguments = ["etcdctl", "--endpoints", url, "--dial-timeout=20s",
                                    "--command-timeout=20s"]
        if tls:
            self.command = [*self.command, "--cert-file", tls.cert, "--key-file", tls.key,
                            "--client-cert-auth", "--trusted-ca-file", tls.ca]
            self._control = [*self._control, "--cacert", tls.ca, "--cert", tls.cert,
                             "--key", tls.key]

    def ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def erase(self) -> None:
        shutil.rmtree(self.folder / "data")

    def restore(self, snapshot: Path) -> None:
        self.erase()
        output_of(run(["etcdctl", "snapshot", "restore", snapshot, *self._membership],
                      ETCDCTL_API="3"))

    def control(self, *arguments: str) -> str:
        return output_of(run([*self._control, *arguments], ETCDCTL_API="3"))


def postgres_program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    return str(versions[-1].with_name(name)) if versions else name


class Postgres(Service):
    # Its fast shutdown, and its immediate one, after which it recovers as from a crash.
    stop_signal = signal.SIGINT
    kill_signal = signal.SIGQUIT

    def __init__(self, tls: Tls | None = None) -> None:
        """With `tls` it takes no connection without TLS, and asks for the password as ever."""
        super().__init__()
        self.password = secrets.token_hex(12)
        data = self.folder / "data"
        (self.folder / "password").write_text(self.password)
        (self.folder / "access").write_text(
            f"{'hostssl' if tls else 'host'} all all 127.0.0.1/32 scram-sha-256\n")
        settings = {"listen_addresses": "127.0.0.1", "port": self.port,
                    "unix_socket_directories": "", "hba_file": self.folder / "access"}
        if tls:
            settings |= {"ssl": "on", "ssl_cert_file": shutil.copy(tls.cert, self.folder),
                         "ssl_key_file": shutil.copy(tls.key, self.folder)}
        if os.geteuid() == 0:  # It refuses to run as root.
            user = pwd.getpwnam("nobody")
            self._as_user = [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
            for path in [self.folder, *self.folder.iterdir()]:
                os.chown(path, user.pw_uid, user.pw_gid)
        output_of(run(["setpriv", *self._as_user, postgres_program("initdb"), "--pgdata", data,
                       "--username=nearfield", "--pwfile", self.folder / "password", "--no-sync",
                       "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale"]))
        self.command = [postgres_program("postgres"), "-D", data,
                        *(f"--{name}={value}" for name, value in settings.items())]

    def url(self, database: str = "postgres", address: str = "") -> str:
        return f"postgresql://nearfield:{self.password}@{address or self.address}/{database}"

    def ready(self) -> bool:
        return run([postgres_program("pg_isready"), "--dbname", self.url()]).returncode == 0

    def sql(self, statement: str, database: str = "postgres") -> str:
        return output_of(run([postgres_program("psql"), "--no-psqlrc", "--tuples-only",
                              "--no-align", "--command", statement, self.url(database)]))

    def copy_to(self, other: Self, database: str) -> None:
        dump = self.folder / "dump"
        output_of(run([postgres_program("pg_dump"), "--format=custom", "--file", dump,
                       self.url(database)]))
        output_of(run([postgres_program("pg_restore"), "--dbname", other.url(database), dump]))


class Node(Service):
    def __init__(self, program: str | Path, flags: Arguments, port: int = 0) -> None:
        super().__init__(port)
        self._joined = self.folder / "address"
        self.command = [Path(program).resolve(), "--listen", self.address,
                        "--address-file", self._joined, *flags]

    def launch(self) -> None:
        self._joined.unlink(missing_ok=True)
        super().launch()

    def ready(self) -> bool:
        return self._joined.exists()


def start_together(services: Sequence[Service]) -> None:
    for service in services:
        service.launch()
    for service in services:
        service.wait_until_ready()


class Cluster(contextlib.ExitStack):
    """One etcd, one PostgreSQL and a node on each of `ports`, where 0 means any."""

    def __init__(self, program: str | Path, flags: Arguments = (),
                 ports: Sequence[int] = (0, 0, 0)) -> None:
        super().__init__()
        self.etcd = self.enter_context(Etcd())
        self.postgres = self.enter_context(Postgres())
        flags = ["--etcd", self.etcd.address, "--postgres", self.postgres.url(), *flags]
        self.nodes = [self.enter_context(Node(program, flags, port)) for port in ports]
        self.addresses = ",".join(node.address for node in self.nodes)

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as unless_started:
            unless_started.push(self)
            start_together([self.etcd, self.postgres])
            start_together(self.nodes)
            unless_started.pop_all()
        return self


def serve(program: str, first_port: int, count: int, flags: Arguments) -> None:
    """Runs a cluster, and starts again any part of it that ends."""
    ports = [first_port and first_port + index for index in range(count)]
    with Cluster(program, flags, ports) as cluster:
        names: dict[Service, str] = {cluster.etcd: "etcd", cluster.postgres: "PostgreSQL"}
        names |= {node: "node" for node in cluster.nodes}

        def show(service: Service) -> None:
            print(f"{names[service]:10}  {service.address}  log {service.folder / 'log'}  "
                  f"process {service.process and service.process.pid}", flush=True)

        for service in names:
            show(service)
        print(f"\nexport NEARFIELD_SERVER={cluster.addresses}\n"
              f"export PGPASSWORD={cluster.postgres.password}\n"
              f"URL=postgresql://nearfield@{cluster.postgres.address}/postgres\n\n"
              "A process that you kill comes back within 10 seconds. "
              "Ctrl-C stops them all and deletes their data.", flush=True)
        while True:
            time.sleep(10)
            for service in names:
                if not service.running():
                    service.launch()
                    show(service)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./run cluster", allow_abbrev=False,
        description="Starts etcd, PostgreSQL and some nodes. Other flags go to every node.")
    parser.add_argument("--program", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--nodes", type=int, default=3, help="how many (default: 3)")
    parser.add_argument("--port", type=int, default=7420,
                        help="the first node's, or 0 for any (default: 7420)")
    options, flags = parser.parse_known_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        serve(options.program, options.port, options.nodes, flags)
    except KeyboardInterrupt:
        pass
    except RuntimeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
