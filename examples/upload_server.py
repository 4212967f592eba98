"""A server that names what is in uploaded images, with neither torch nor transformers.

Each upload is decoded, resized and normalised in one pass, straight into its place in the batch.
A bad one gets its own error, and the others are still answered.

    python examples/upload_server.py --model microsoft/resnet-50 --port 8000
    curl -F a=@cat.jpg -F b=@notes.txt http://127.0.0.1:8000

Without --port it answers one request of its own, and ends.
"""

import argparse
import contextlib
import email
import json
import threading
import time
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import numpy as np

from pyflame_vision import io, limits, models
from pyflame_vision.processors import ImageProcessor

FORMATS = ["JPEG", "PNG", "WEBP"]
MOST_BYTES = 32 << 20
MOST_IMAGES = 64
MOST_PIXELS = 50_000_000


class Classifier:
    """Threads may share one."""

    def __init__(self, name: str | None) -> None:
        if name is None:
            config = {"image_processor_type": "ViTImageProcessor"}
            self.processor = ImageProcessor(config, formats=FORMATS)
            self.model: Any = models.resnet18()
            self.classes = models.ResNet18_Weights.DEFAULT.meta["categories"]
        else:
            self.processor = ImageProcessor.from_pretrained(name, formats=FORMATS)
            self.model = models.get_model(name)
            self.classes = models.Weights.from_hub(name).meta["categories"]

    def __call__(self, uploads: list[bytes]) -> list[dict[str, str]]:
        batch = self.processor(uploads, return_tensors="np", on_error="skip")
        answers = {index: {"error": str(error)} for index, error in batch.errors.items()}
        if batch.kept:
            best = np.asarray(self.model(batch.pixel_values)).argmax(1)
            for index, label in zip(batch.kept, best, strict=True):
                answers[index] = {"class": self.classes[label]}
        return [answers[index] for index in range(len(uploads))]


def files_in_form(content_type: str, body: bytes) -> list[tuple[str, bytes]]:
    form = email.message_from_bytes(f"Content-Type: {content_type}\n\n".encode() + body)
    parts = ((part.get_filename(), part.get_payload(decode=True)) for part in form.walk())
    return [(name, content) for name, content in parts if name and isinstance(content, bytes)]


def make_server(classify: Classifier, port: int) -> ThreadingHTTPServer:
    class Endpoint(BaseHTTPRequestHandler):
        timeout = 30

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            if not length.isdecimal():
                return self.send_error(HTTPStatus.LENGTH_REQUIRED)
            if float(length) > MOST_BYTES:
                return self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            body = self.rfile.read(int(length))
            files = files_in_form(self.headers.get("Content-Type", ""), body)
            if not 0 < len(files) <= MOST_IMAGES:
                return self.send_error(HTTPStatus.BAD_REQUEST, f"Send 1 to {MOST_IMAGES} files")
            answers = classify([content for _, content in files])
            named = [{"file": name} | one for (name, _), one in zip(files, answers, strict=True)]
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(named).encode() + b"\n")

    return ThreadingHTTPServer(("127.0.0.1", port), Endpoint)


def sample_form() -> bytes:
    rows, columns = np.mgrid[:1500, :2000]
    pixels = np.stack([rows // 6, columns // 8, (rows + columns) // 14]).astype(np.uint8)
    photo = np.asarray(io.encode_jpeg(pixels)).tobytes()
    files = {"photo.jpg": photo, "cut.jpg": photo[: len(photo) // 2], "notes.txt": b"not an image"}
    part = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="%s"\r\n\r\n%s\r\n'
    return b"".join(part % (name.encode(), data) for name, data in files.items()) + b"--cut--"


def send_sample(server: ThreadingHTTPServer) -> None:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    form, client = sample_form(), HTTPConnection("127.0.0.1", server.server_port)
    start = time.perf_counter()
    client.request("POST", "/", form, {"Content-Type": "multipart/form-data; boundary=cut"})
    for answer in json.load(client.getresponse()):
        print(json.dumps(answer))
    print(f"Answered in {1000 * (time.perf_counter() - start):.0f} ms.")
    server.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", help="a classifier of transformers', by its name or folder")
    parser.add_argument("--port", type=int, help="serve on this port of 127.0.0.1 until Ctrl-C")
    options = parser.parse_args()

    limits.max_image_pixels = MOST_PIXELS  # Checked in each file's header, before memory is taken.
    if options.model is None:
        print("Without --model the weights are random, and so are the classes.")
    with make_server(Classifier(options.model), options.port or 0) as server:
        if options.port is None:
            return send_sample(server)
        print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    main()
