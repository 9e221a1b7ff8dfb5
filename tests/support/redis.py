"""A throwaway Redis on loopback."""

import subprocess
import tempfile

import pytest
import redis

from tests.support.programs import free_port, require_program, wait_until


class Redis:
    """Use as a context manager. It saves nothing, so a restart loses everything."""

    def __init__(self):
        self.program = require_program("redis-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="forewarn-redis-")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.client.close()
        self._folder.cleanup()

    def start(self):
        command = [self.program, "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self._process = subprocess.Popen(command, cwd=self._folder.name, stdout=subprocess.DEVNULL)
        wait_until(self._answers, "Redis to start")

    def stop(self):
        self._process.kill()
        self._process.wait()

    def flush(self):
        self.client.flushall()

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


@pytest.fixture
def redis_server():
    with Redis() as server:
        yield server
