"""The real ucimlrepo and urllib code, against a server on the loopback interface."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from robustsvm.datasets import DataUnavailableError, load_table, sources
from robustsvm.datasets.catalogue import CHECKSUMS

HEADER, ROWS = "Recency,Frequency,Monetary,Time,Donated\n", ["9,1,250,9,0\n", "2,3,750,30,1\n"]
MONK = " 1 1 1 1 1 3 1 data_5\n 0 1 2 1 1 2 1 data_51\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests += 1
        kind = "api" if self.path.startswith("/api") else "file"
        body = server.body
        if kind == "api":
            names = HEADER.strip().split(",")
            roles = [{"name": n, "role": "Target" if n == "Donated" else "Feature"} for n in names]
            data = {"uci_id": 176, "name": "t", "data_url": f"{server.url}/data.csv"}
            data |= {"variables": roles, "additional_info": None, "intro_paper": None}
            body = json.dumps({"status": 200, "data": data})
        if server.fault == f"{kind} hangs":
            server.closing.wait(30)
        elif server.fault == f"{kind} outage":
            self.send_error(503)
        else:
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: -5 if server.fault == f"{kind} truncated" else None].encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def uci(monkeypatch, tmp_path):
    """Serve two-row stand-ins, and pin their checksums in place of the real tables'."""
    folder = tmp_path / "pin"
    folder.mkdir()
    (folder / "transfusion.csv").write_text(HEADER.replace("Donated", "label") + "".join(ROWS))
    (folder / "monk1.train.csv").write_text("a,b,c,d,e,f,label\n1,1,1,1,3,1,1\n1,2,1,1,2,1,0\n")
    monkeypatch.setenv("ROBUSTSVM_DATA", str(folder))
    for name in ("transfusion", "monk1"):
        monkeypatch.delitem(CHECKSUMS, name)
        monkeypatch.setitem(CHECKSUMS, name, load_table(name).checksum)
    monkeypatch.delenv("ROBUSTSVM_DATA")

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.body, server.fault, server.requests = HEADER + "".join(ROWS), None, 0
    server.closing, server.cache = threading.Event(), tmp_path / "cache" / "robustsvm"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("ucimlrepo.fetch.API_BASE_URL", f"{server.url}/api")
    monkeypatch.setattr(sources, "MONK_URL", server.url)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


def test_a_download_in_any_row_order_is_sorted_and_cached(uci):
    uci.body = HEADER + "".join(reversed(ROWS))
    for _ in range(2):
        table = load_table("transfusion")
        assert (table.X.tolist(), table.y.tolist()) == ([[2, 3, 750, 30], [9, 1, 250, 9]], [1, -1])
    assert uci.requests == 2
    assert [path.name for path in uci.cache.iterdir()] == ["transfusion.csv"]


def test_monk_comes_from_its_original_file(uci):
    uci.body = MONK
    table = load_table("monk1")
    assert (table.X[0].tolist(), table.y.tolist()) == ([1, 1, 1, 1, 3, 1], [1, -1])
    assert table.X_test.shape == (432, 6)
    assert (load_table("monk1").checksum, uci.requests) == (table.checksum, 1)


@pytest.mark.parametrize("fault", ["outage", "truncated", "hangs"])
@pytest.mark.parametrize(
    ("name", "stage"), [("transfusion", "api"), ("transfusion", "file"), ("monk1", "file")]
)
def test_a_failed_download_says_what_to_do_and_caches_nothing(uci, name, stage, fault):
    uci.fault, uci.body = f"{stage} {fault}", MONK if name == "monk1" else uci.body
    with pytest.raises(DataUnavailableError, match=r"Try again.*ROBUSTSVM_DATA"):
        load_table(name, timeout=0.3 if fault == "hangs" else 20)
    assert not list(uci.cache.glob("*"))
    uci.fault = None
    assert len(load_table(name).y) == 2


def test_changed_content_is_refused(uci):
    uci.body = uci.body.replace("750", "751")
    with pytest.raises(DataUnavailableError, match="checksum"):
        load_table("transfusion")
    assert not list(uci.cache.glob("*"))


def test_a_damaged_cache_is_replaced(uci):
    load_table("transfusion")
    (uci.cache / "transfusion.csv").write_bytes(b"\xff\x00")
    assert len(load_table("transfusion").y) == 2
    assert (uci.cache / "transfusion.csv").read_text().startswith("Recency")


def test_a_supplied_file_is_verified_and_never_replaced_by_a_download(uci, tmp_path, monkeypatch):
    monkeypatch.setenv("ROBUSTSVM_DATA", str(tmp_path))
    for text, cause in [("a;label\n1;0\n", "last column"), ("a, Label \n1, 0\n", "checksum")]:
        (tmp_path / "transfusion.csv").write_text(text)
        with pytest.raises(DataUnavailableError, match=cause):
            load_table("transfusion")
    monkeypatch.setenv("ROBUSTSVM_DATA", str(tmp_path / "typo"))
    with pytest.raises(DataUnavailableError, match="not a folder"):
        load_table("transfusion")
    assert uci.requests == 0
