"""Runs scripts/fetch-model against a small hub of its own, which can break its downloads."""

import hashlib
import os
import subprocess
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "fetch-model"
FILES = {
    "config.json": b"{}",
    "tokenizer_config.json": b'{"do_lower_case": false}',
    "vocab.txt": b"[UNK]\n",
    "model.safetensors": bytes(range(256)) * 400,
}


class Hub(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.faults: dict[str, str] = {}
        self.requests = 0


class Handler(BaseHTTPRequestHandler):
    server: Hub

    def do_GET(self) -> None:
        self.server.requests += 1
        folder, name = self.path.rsplit("/", 1)
        fault = self.server.faults.get(name)
        if name not in FILES or folder not in ("/owner/model/resolve/main", "/store") or fault == "missing":
            self.send_error(404)
        elif fault == "forbidden":
            self.send_error(403)
        elif name == "model.safetensors" and folder != "/store":
            self.send_response(302)
            self.send_header("Location", f"/store/{name}")
            self.send_header("X-Linked-ETag", f'"{hashlib.sha256(FILES[name]).hexdigest()}"')
            self.end_headers()
        else:
            self.send_file(FILES[name], fault)

    def send_file(self, content: bytes, fault: str | None) -> None:
        self.send_response(200)
        if fault != "cut without a length":
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content if fault is None else content[::-1] if fault == "damaged" else content[:-1])

    def log_message(self, *_: object) -> None:
        pass


class FetchModel(unittest.TestCase):
    def setUp(self) -> None:
        self.hub = Hub()
        threading.Thread(target=self.hub.serve_forever, args=(0.01,)).start()
        self.addCleanup(self.hub.server_close)
        self.addCleanup(self.hub.shutdown)
        temporary = tempfile.TemporaryDirectory()
        self.addCleanup(temporary.cleanup)
        self.parent = Path(temporary.name)
        self.folder = self.parent / "my model"

    def fetch(self, name: str = "owner/model") -> subprocess.CompletedProcess[str]:
        environment = {
            **os.environ,
            "HF_ENDPOINT": f"http://127.0.0.1:{self.hub.server_port}/",
            "no_proxy": "*",
        }
        return subprocess.run(
            [SCRIPT, name, self.folder], env=environment, capture_output=True, text=True, check=False
        )

    def test_it_fetches_each_file_once(self) -> None:
        self.assertEqual(self.fetch().returncode, 0)
        self.assertEqual({path.name: path.read_bytes() for path in self.folder.glob("[!.]*")}, FILES)
        self.assertEqual(list(self.parent.iterdir()), [self.folder])
        requests = self.hub.requests
        self.assertEqual(self.fetch().returncode, 0)
        self.assertEqual(self.hub.requests, requests)

    def test_a_broken_download_leaves_nothing(self) -> None:
        weights = [
            ("model.safetensors", fault) for fault in ("cut", "cut without a length", "damaged", "missing")
        ]
        settings = [
            ("tokenizer_config.json", fault) for fault in ("cut", "cut without a length", "forbidden")
        ]
        for name, fault in weights + settings:
            with self.subTest(name=name, fault=fault):
                self.hub.faults = {name: fault}
                result = self.fetch()
                self.assertEqual(result.returncode, 1)
                self.assertIn(name, result.stderr.splitlines()[-1])
                self.assertEqual(list(self.parent.iterdir()), [])

    def test_a_wrong_name_is_refused(self) -> None:
        self.assertIn("there is no model owner/other", self.fetch("owner/other").stderr)
        self.assertEqual(self.fetch("../model").returncode, 2)

    def test_a_folder_that_differs_is_left_alone(self) -> None:
        self.fetch()
        (self.folder / "vocab.txt").write_text("mine")
        self.assertEqual(self.fetch().returncode, 1)
        self.assertEqual((self.folder / "vocab.txt").read_text(), "mine")


if __name__ == "__main__":
    unittest.main()
