"""A stand-in for Docker Hub, by the distribution specification: a token from one host, the manifest
from a second, and the blobs from a third. It serves what `podman push IMAGE dir:.` has written."""

import json
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CHALLENGE = 'Bearer realm="https://auth.docker.io/token",service="registry.docker.io"'


class Registry(BaseHTTPRequestHandler):
    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        host = self.headers["Host"]
        if host == "auth.docker.io":
            self.answer(200, b'{"token": "anonymous"}')
        elif host == "production.cloudflare.docker.com":
            self.answer(200, Path(self.path.split(":")[-1]).read_bytes())
        elif self.headers["Authorization"] != "Bearer anonymous":
            self.answer(401, headers={"WWW-Authenticate": CHALLENGE})
        elif self.path == "/v2/library/postgres/manifests/16":
            manifest = Path("manifest.json").read_bytes()
            self.answer(200, manifest, {"Content-Type": json.loads(manifest)["mediaType"]})
        elif self.path.startswith("/v2/library/postgres/blobs/"):
            location = f"https://production.cloudflare.docker.com{self.path}"
            self.answer(307, headers={"Location": location})
        else:
            self.answer(404)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate.pem", "key.pem")
    server = ThreadingHTTPServer(("", 5000), Registry)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    print("ready", flush=True)
    server.serve_forever()
