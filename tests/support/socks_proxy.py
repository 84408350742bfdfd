"""A SOCKS5 proxy on loopback. Whatever host it is asked for, it connects to one loopback port."""

import select
import socket
import socketserver
import threading


class _Tunnel(socketserver.StreamRequestHandler):
    rbufsize = 0

    def take(self, size):
        return self.connection.recv(size, socket.MSG_WAITALL)

    def handle(self):
        self.take(self.take(2)[1])  # the ways to log in
        self.wfile.write(b"\x05\x00")
        name_length = self.take(5)[4]
        self.server.hosts.append(self.take(name_length + 2)[:-2].decode())
        with socket.create_connection(("127.0.0.1", self.server.target)) as target:
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
            other_end = {self.connection: target, target: self.connection}
            while True:
                ready = select.select(list(other_end), [], [])[0][0]
                data = ready.recv(1 << 16)
                if not data:
                    return
                other_end[ready].sendall(data)


class SocksProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.target = target
        self.port = self.server_address[1]
        #: The names that it was asked for.
        self.hosts = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
