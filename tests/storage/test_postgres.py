import socket
from urllib.parse import urlsplit

import psycopg
import pytest

from enface import Gallery
from enface.errors import ConnectionLostError
from enface.gallery import postgres_store
from tests.support import KNOWN, enface, enface_process, rendered


def test_a_gallery_goes_there_and_back_without_showing_the_password(rendered_gallery, postgres_address, tmp_path):
    there, back = (
        enface("copy", rendered_gallery, postgres_address),
        enface("copy", postgres_address, tmp_path / "back.db"),
    )
    assert (there.status, back.status) == (0, 0)
    assert urlsplit(postgres_address).password not in there.out + there.err
    assert [line["name"] for line in enface("list", "-g", tmp_path / "back.db", "--json").lines] == KNOWN


def test_the_search_uses_the_hnsw_index(rendered_gallery, postgres_address):
    enface("copy", rendered_gallery, postgres_address)
    with Gallery(postgres_address) as gallery, gallery.store.reading() as query:
        [(model, template)] = gallery.store.templates_of("Head A").items()
        column, rows = postgres_store._indexed(model, 2, template.keys.shape[1])
        key = template.keys[0].tolist()
        query("SET LOCAL enable_seqscan = off")
        plan = query(f"EXPLAIN SELECT template FROM keys WHERE {rows} ORDER BY {column} <#> '{key}' LIMIT 5")
    assert "Order By" in str(plan)


def test_a_lost_connection_is_a_clear_error_and_the_next_call_connects_again(rendered_gallery, postgres_address):
    enface("copy", rendered_gallery, postgres_address)
    with Gallery(postgres_address) as gallery, psycopg.connect(postgres_address, autocommit=True) as admin:
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        with pytest.raises(ConnectionLostError):
            gallery.identify(rendered("Head A"))
        assert gallery.identify(rendered("Head A"))[0].name == "Head A"


def test_a_wrong_password_is_not_repeated(postgres_address):
    run = enface_process("list", "-g", postgres_address.replace(urlsplit(postgres_address).password, "hunter2"))
    assert (run.status, "authentication" in run.err, "hunter2" in run.err) == (2, True, False)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/db",
        "postgresql://127.0.0.1:{port}/db?password=hunter2",
        "postgresql://me:x@hunter2@127.0.0.1:{port}/db",
        "postgresql://me:hunter2/x@127.0.0.1:{port}/db",
        "postgresql://me:hunter2%zz@127.0.0.1:{port}/db",
        "postgresql+psycopg://me:hunter2@127.0.0.1:{port}/db",
        "host=127.0.0.1 port={port} password=hunter2",
    ],
)
def test_no_failure_shows_the_password(address):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run = enface("list", "-g", address.format(port=closed.getsockname()[1]))
    assert (run.status, run.err.count("\n"), "hunter2" in run.out + run.err) == (2, 1, False)
