"""A Redis that a test can restart or freeze, and a proxy that cuts connections to it."""

import contextlib
import os
import select
import socket
import subprocess
import threading
import time

import redis


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(holds, seconds=30):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def client(port):
    return redis.Redis("127.0.0.1", port, protocol=2)


class RedisServer:
    def __init__(self, folder, *options):
        self.port = free_port()
        self.url, self.client = f"redis://127.0.0.1:{self.port}", client(self.port)
        program = os.environ.get("REDIS_SERVER", "redis-server")
        self._command = [program, "--bind", "127.0.0.1", "--port", str(self.port), "--dir", folder, "--save", ""]
        self._command += options

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        eventually(self._is_up)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class CuttingProxy(contextlib.AbstractContextManager):
    """Passes bytes both ways, and once `budget` more have passed, cuts the connection that they were on."""

    def __init__(self, port):
        self._listener, self._port, self.budget = socket.create_server(("127.0.0.1", 0)), port, None
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._pass_on, args=[self._listener.accept()[0]], daemon=True).start()

    def _pass_on(self, near):
        with near, socket.create_connection(("127.0.0.1", self._port)) as far, contextlib.suppress(OSError):
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select([near, far], [], [])[0][0]).recv(65_536):
                allowed, is_cut = data[: self.budget], self.budget is not None and self.budget <= len(data)
                if self.budget is not None:
                    self.budget = None if is_cut else self.budget - len(data)
                (far if source is near else near).sendall(allowed)
                if is_cut:
                    return
