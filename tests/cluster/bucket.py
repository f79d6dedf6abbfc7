"""A Cloud Storage emulator on loopback, which TensorFlow's and Beam's own gs:// clients reach."""

import datetime
import re
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from select import select

import portpicker
import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from requests.adapters import HTTPAdapter, Retry

BUCKET = "reviews"
EMULATOR = "fake-gcs-server"
_HOST = "127.0.0.1"
_CHUNK = 1 << 16  # More than a TLS record holds, so that none stays half read.


@contextmanager
def running_bucket(folder):
    """Yields the environment variables for a process that is to use gs://BUCKET.

    TensorFlow has no setting for another endpoint, so its HTTPS proxy leads to the emulator. That
    proxy leads nowhere else, and neither client looks for credentials.
    """
    port, certificate = portpicker.pick_unused_port(), _write_certificate(folder / "bucket.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(OSError), socket.create_connection((_HOST, port)) as emulator:
                if client.recv(8, socket.MSG_PEEK) == b"CONNECT ":
                    client.recv(_CHUNK)
                    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                    client = tls.wrap_socket(client, server_side=True)
                with client:
                    _join(client, emulator)

    with (
        _emulator(port),
        socketserver.ThreadingTCPServer((_HOST, 0), Tunnel) as proxy,
    ):
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"{_HOST}:{proxy.server_address[1]}"
        try:
            yield {
                **dict.fromkeys(("http_proxy", "https_proxy"), f"http://{address}"),
                **dict.fromkeys(("GCE_METADATA_HOST", "GCE_METADATA_IP"), address),
                "no_proxy": f"{_HOST},localhost",
                "GCS_RETRY_CONFIG_MAX_RETRIES": "1",
                "NO_GCE_CHECK": "true",
                "GOOGLE_AUTH_TOKEN_FOR_TESTING": "none",
                "CURL_CA_BUNDLE": str(certificate),
                "STORAGE_EMULATOR_HOST": f"http://{address}",
            }
        finally:
            proxy.shutdown()


@contextmanager
def _emulator(port):
    address = f"{_HOST}:{port}"
    command = [
        *(EMULATOR, "-backend=memory", "-scheme=http", f"-host={_HOST}", f"-port={port}"),
        *(f"-external-url=http://{address}", f"-public-host={address}", "-log-level=error"),
    ]
    with subprocess.Popen(command) as process:
        try:
            with requests.Session() as session:
                session.mount("http://", HTTPAdapter(max_retries=Retry(8, backoff_factor=0.1)))
                made = session.post(f"http://{address}/storage/v1/b", json={"name": BUCKET})
            made.raise_for_status()
            yield
        finally:
            process.kill()


def _join(client, emulator):
    host = "Host: {}:{}".format(*emulator.getpeername()).encode()
    while True:
        for source in select([client, emulator], [], [])[0]:
            if not (data := source.recv(_CHUNK)):
                return
            if source is emulator:
                client.sendall(data)
                continue
            # The emulator is stricter about these headers than Cloud Storage is.
            data = data.replace(b"Transfer-Encoding: identity\r\n", b"")
            data = data.replace(b"MIME-Version: 1.0", b"Content-ID: <any>")
            emulator.sendall(re.sub(rb"Host: \w+\.googleapis\.com", host, data))


def _write_certificate(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=test bucket")
    day = datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("*.googleapis.com")]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    return path
