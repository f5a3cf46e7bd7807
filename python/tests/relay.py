"""A TCP relay on loopback that can stop passing bytes on, as a link that goes dark does."""

import contextlib
import math
import socket
import threading


class Relay:
    def __init__(self, port, *, max_up=math.inf, max_down=math.inf):
        """It holds back what comes after so many bytes towards the port, or from it."""
        self.connections = 0
        self.sent_up = bytearray()
        self.is_holding = threading.Event()
        self.port = port
        self._allowed = {"up": max_up, "down": max_down}
        self._resumed = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def hold_replies(self):
        """Holds back whatever comes from the port from now on."""
        self._allowed["down"] = 0

    def resume(self):
        self._resumed.set()

    def cut(self):
        """Breaks the connections so far, and lets later ones work."""
        for end in list(self._sockets):
            _shut_down(end)
        self.resume()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _shut_down(self._listener)
        self.cut()
        for end in [self._listener, *self._sockets]:
            end.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                self._sockets.append(near)
                self.connections += 1
                try:
                    far = socket.create_connection(("127.0.0.1", self.port))
                except ConnectionRefusedError:
                    _shut_down(near)
                    continue
                self._sockets.append(far)
                for args in [(near, far, "up"), (far, near, "down")]:
                    threading.Thread(target=self._pass_on, args=args, daemon=True).start()

    def _pass_on(self, source, sink, direction):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self._allowed[direction] -= len(data)
                if self._allowed[direction] < 0:
                    self.is_holding.set()
                    self._resumed.wait()
                if direction == "up":
                    self.sent_up += data
                sink.sendall(data)
        _shut_down(sink)


def _shut_down(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
