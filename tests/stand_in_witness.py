"""A strict witness, written from C2SP's specifications. It imports nothing of sette's."""

import base64
import hashlib
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

# As litewitness.
MAX_REQUEST_BYTES = 10 * 1024
EMPTY = (0, hashlib.sha256().digest())

_NUMBER, _HASH = "(?:0|[1-9][0-9]*)", "[A-Za-z0-9+/]{43}="
_REQUEST = re.compile(
    f"old (?P<old>{_NUMBER})\n(?P<proof>(?:{_HASH}\n){{0,63}})\n"
    f"(?P<text>(?P<origin>[!-~]+)\n(?P<size>{_NUMBER})\n(?P<root>{_HASH})\n)\n"
    "(?P<signatures>(?:\u2014 [^\\s+]+ [A-Za-z0-9+/]+={0,2}\n){1,16})"
)


def b64(raw):
    return base64.b64encode(raw).decode()


def extends(old, new, proof):
    """RFC 9162, section 2.1.4.2. Each tree is a size and a root."""
    if old[0] in (0, new[0]):
        return not proof and (old[0] < new[0] or old == new)
    path = [old[1], *proof] if old[0].bit_count() == 1 else list(proof)
    if not proof:
        return False
    first, second = old[0] - 1, new[0] - 1
    while first & 1:
        first, second = first >> 1, second >> 1
    old_root = new_root = path[0]
    for node in path[1:]:
        if second == 0:
            return False
        if first & 1 or first == second:
            old_root = hashlib.sha256(b"\1" + node + old_root).digest()
            new_root = hashlib.sha256(b"\1" + node + new_root).digest()
            while first and not first & 1:
                first, second = first >> 1, second >> 1
        else:
            new_root = hashlib.sha256(b"\1" + new_root + node).digest()
        first, second = first >> 1, second >> 1
    return (old_root, new_root, second) == (old[1], new[1], 0)


class Cosigner:
    def __init__(self, name, secret=None):
        self.name, self.key_name = name, f"witness.example/{name}"
        self._secret = Ed25519PrivateKey.from_private_bytes(
            secret or hashlib.sha256(name.encode()).digest()
        )
        typed = b"\4" + self._secret.public_key().public_bytes_raw()
        self._id = hashlib.sha256(f"{self.key_name}\n".encode() + typed).digest()[:4]
        self.key = f"{self.key_name}+{self._id.hex()}+{b64(typed)}"

    def cosign(self, text, time_s=None):
        time_s = time_s or int(time.time())
        signature = self._secret.sign(f"cosignature/v1\ntime {time_s}\n{text}".encode())
        return f"\u2014 {self.key_name} {b64(self._id + time_s.to_bytes(8) + signature)}\n"


class StandIn(Cosigner):
    """It serves one log on loopback, for as long as its `with` block lasts."""

    def __init__(self, name):
        super().__init__(name)
        self.tree = EMPTY
        self.origin = None
        # The old size, the size and the status of each request that was well formed.
        self.heard = []
        self.malformed = []
        # While this is clear, requests wait.
        self.awake = threading.Event()
        self.awake.set()
        # Given the status and the body of an answer, it gives those to send.
        self.distort = lambda status, body: (status, body)
        self._keys = {}
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.witness = self
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}/prefix"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()
        assert self.malformed == []

    def stop(self):
        self.awake.set()
        self._server.shutdown()
        self._server.server_close()

    def register(self, verifier_key):
        self.origin, key_id, typed = verifier_key.split("+", 2)
        typed = base64.b64decode(typed)
        digest = hashlib.sha256(f"{self.origin}\n".encode() + typed).digest()
        assert (typed[0], key_id) == (1, digest[:4].hex())
        self._keys[digest[:4]] = Ed25519PublicKey.from_public_bytes(typed[1:])

    def answer(self, path, body):
        request = _REQUEST.fullmatch(body.decode())
        if path != "/prefix/add-checkpoint" or len(body) > MAX_REQUEST_BYTES or not request:
            self.malformed.append((path, body))
            return 400, "malformed\n"
        self.awake.wait()
        with self._lock:
            status, said = self._judge(request)
            self.heard.append((int(request["old"]), int(request["size"]), status))
        return self.distort(status, said)

    def _judge(self, request):
        old, new = int(request["old"]), (int(request["size"]), base64.b64decode(request["root"]))
        if request["origin"] != self.origin:
            return 404, "unknown origin\n"
        if not self._is_signed(request):
            return 403, "unknown key\n"
        if old > new[0]:
            self.malformed.append(request[0])
            return 400, "the old size is too large\n"
        if old != self.tree[0] or (old == new[0] and new != self.tree):
            return 409, f"{self.tree[0]}\n"
        if not extends(self.tree, new, [*map(base64.b64decode, request["proof"].split())]):
            return 422, "the proof fails\n"
        self.tree = new
        return 200, self.cosign(request["text"])

    def _is_signed(self, request):
        verified = False
        for line in request["signatures"].splitlines():
            _, name, encoded = line.split(" ")
            signed = base64.b64decode(encoded)
            if name == self.origin and (key := self._keys.get(signed[:4])):
                try:
                    key.verify(signed[4:], request["text"].encode())
                except InvalidSignature:
                    return False
                verified = True
        return verified


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        status, said = self.server.witness.answer(self.path, request)
        body = said if isinstance(said, bytes) else said.encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/x.tlog.size" if status == 409 else "text/plain")
        self.send_header("Content-Length", str(len(body)))
        if status // 100 == 3:
            self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def policy_text(*witnesses, needed="all"):
    lines = [f"witness {w.name} {w.key} {getattr(w, 'url', '')}\n" for w in witnesses]
    members = " ".join(witness.name for witness in witnesses)
    return "".join(lines) + f"group enough {needed} {members}\nquorum enough\n"
