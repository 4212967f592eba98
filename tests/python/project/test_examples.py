"""The upload server and the fine-tuning in examples/ do what they say."""

import json
import re
import subprocess
import sys
from http.client import HTTPConnection

from support import ROOT

from pyflame_vision import models


def run_example(name, folder, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stderr
    return result


def test_the_upload_server_answers_each_file_by_itself(tmp_path):
    printed = run_example("upload_server.py", tmp_path).stdout
    photo, cut, notes = map(json.loads, re.findall(r"^{.*", printed, re.M))
    assert photo.keys() == {"file", "class"} and photo["file"] == "photo.jpg"
    assert "Premature end" in cut["error"]
    assert "image 2 of the batch" in notes["error"]


def test_the_upload_server_refuses_bad_requests_and_goes_on():
    def status(body, headers):
        client = HTTPConnection("127.0.0.1", port, timeout=60)
        client.request("POST", "/", body, headers)
        return client.getresponse().status

    command = [sys.executable, ROOT / "examples/upload_server.py", "--port", "0"]
    part = b'--cut\r\nContent-Disposition: form-data; name="a"; filename="a"\r\n\r\ntext\r\n'
    form = {"Content-Type": "multipart/form-data; boundary=cut"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stdout if "http://" in line)
            port = int(address.rpartition(":")[2])
            assert status(None, {"Content-Length": "-1"}) == 411
            assert status(None, {"Content-Length": str(1 << 30)}) == 413
            assert status(b"no form", {}) == 400
            assert status(part * 65 + b"--cut--", form) == 400
            assert status(part + b"--cut--", form) == 200
        finally:
            server.terminate()


def test_two_ranks_learn_past_a_damaged_file_and_validate_each_image_once(tmp_path):
    result = run_example("finetune_lightning.py", tmp_path, "--save", "tuned.pth")
    epochs = re.findall(r"(\d+) of (\d+) validation images right", result.stdout)
    assert [seen for _, seen in epochs] == ["33"] * 4
    assert int(epochs[-1][0]) >= 28
    assert "red/0.jpg" in result.stderr
    (saved,) = tmp_path.iterdir()
    assert models.resnet18(weights=saved, num_classes=3).fc.weight.shape == (3, 512)
