"""Serves /srv/files by HTTPS on port 10443, and a redirect to the same path on cdn.good.test."""

import functools
import ssl
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Host"] != "moved.good.test":
            return super().do_GET()
        self.send_response(302)
        self.send_header("Location", f"https://cdn.good.test{self.path}")
        self.end_headers()

    def log_message(self, *_):
        pass


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/srv/world/registry.pem", "/srv/world/key.pem")
server = ThreadingHTTPServer(("", 10443), functools.partial(Handler, directory="/srv/files"))
server.socket = context.wrap_socket(server.socket, server_side=True)
print("ready")
server.serve_forever()
