"""The SQL source, on SQLite and on a PostgreSQL server that the tests start."""

import os
import shutil
import socket
import subprocess
import tempfile
import traceback
from pathlib import Path
from urllib.parse import quote_plus

import pytest
from sqlalchemy import create_engine

from clinembed import InputError, read_reports
from clinembed.corpus.build import read_documents
from clinembed.readers.sql import database_identity
from clinembed.study.manifest import manifest

PASSWORD = "pw-for-this-test"
QUERY = "SELECT * FROM note WHERE note_title LIKE 'CT%' AND note_text <> ':x' ORDER BY note_id;"


@pytest.fixture(scope="module")
def postgres():
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if not found[0]:
        if os.environ.get("CLINEMBED_CI"):
            pytest.fail("PostgreSQL is not installed")
        pytest.skip("needs PostgreSQL's initdb")
    programs, root = Path(found[0]).parent, os.geteuid() == 0
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if root:  # the server refuses to run as root
            shutil.chown(folder, "nobody")

        def call(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            user = "nobody" if root else None
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        call(
            "initdb", "-U", "reader", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N"
        )
        call("pg_ctl", "start", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k {folder}")
        yield f"postgresql+psycopg://reader:{PASSWORD}@127.0.0.1:{port}/postgres"
        call("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path, monkeypatch):
    local = f"sqlite:///{tmp_path}/notes.db"
    url = request.getfixturevalue("postgres") if request.param == "postgres" else local
    engine = create_engine(url)
    with engine.begin() as connection:
        for statement in (
            "DROP TABLE IF EXISTS note",
            "CREATE TABLE note (note_id bigint, person_id numeric, note_date date, "
            "note_title text, note_text text)",
            "INSERT INTO note VALUES (1, 7, '2020-01-02', 'CT chest', 'Dr. Oyelaran saw 5×3 mm.'), "
            "(2, 8, NULL, 'CT head', 'None'), (3, 8, '2020-01-03', 'XR', 'Clear.')",
        ):
            connection.exec_driver_sql(statement)
    engine.dispose()
    monkeypatch.setenv("CLINEMBED_DATABASE", url)
    return url


def test_a_query_gives_strings(database):
    assert read_reports(query=QUERY).values.tolist() == [
        ["1", "Dr. Oyelaran saw 5×3 mm.", "7", "2020-01-02", "CT chest"],
        ["2", "None", "8", "", "CT head"],
    ]


def test_a_study_reads_once_for_each_snapshot_and_keeps_no_credentials(database, own_study):
    study = own_study(corpus={"sql": {"query": QUERY}, "filters": {"first_date": "2020-01-01"}})
    stored = study.jobs.result(study.corpus.plan.reports)
    assert read_documents(stored.folder)["text"].tolist() == ["Dr. PERSON saw 5x3 mm."]
    written = b"".join(p.read_bytes() for p in study.jobs.store.root.rglob("*") if p.is_file())
    written += str(manifest(study, [])).encode()
    assert [word for word in (PASSWORD, "reader", "SELECT") if word.encode() in written] == []
    keys = {
        own_study(corpus={"sql": {"query": QUERY, "snapshot": s}}).corpus.plan.reports.key
        for s in "aab"
    }
    assert len(keys) == 2


def test_a_bad_query_is_named_and_none_changes_the_database(database):
    with pytest.raises(InputError, match=r"the query failed: .*absent"):
        read_reports(query="SELECT * FROM absent")
    with pytest.raises(InputError):
        read_reports(query="DELETE FROM note RETURNING note_text")
    assert len(read_reports(query="SELECT * FROM note")) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ((PASSWORD, PASSWORD + "x"), "refused the credentials"),
        (("/postgres", "/absent"), "no such database"),
        ((PASSWORD, f"a@{PASSWORD}"), "write @ as %40"),
        (("://", " "), "no address"),
        (("+psycopg", "+pg8000"), "pg8000, is not installed"),
    ],
)
def test_a_failure_to_connect_never_shows_the_password(postgres, monkeypatch, change, message):
    monkeypatch.setenv("CLINEMBED_DATABASE", postgres.replace(*change))
    with pytest.raises(InputError, match=message) as caught:
        read_reports(query=QUERY)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))


def test_an_address_belongs_in_the_environment(own_study, monkeypatch):
    monkeypatch.delenv("CLINEMBED_DATABASE", raising=False)
    with pytest.raises(InputError, match="CLINEMBED_DATABASE is not set"):
        read_reports(query=QUERY)
    with pytest.raises(InputError, match="never the address") as caught:
        own_study(corpus={"sql": {"query": QUERY, "url_variable": f"x://a:{PASSWORD}@b"}})
    assert PASSWORD not in str(caught.value)


def odbc(settings):
    return f"mssql+pyodbc:///?odbc_connect={quote_plus(settings)}"


def test_the_query_part_tells_databases_apart_and_its_credentials_do_not(monkeypatch):
    databases = [
        ["oracle://a:b@h/?service_name=east", "oracle://c:d@h/?service_name=east"],
        ["oracle://a:b@h/?service_name=west"],
        ["postgresql:///?host=h&dbname=x", "postgresql:///?dbname=x&password=p&user=u&host=h"],
        ["postgresql:///?host=h&dbname=y"],
        [odbc("PWD={a;Database=}}b};Database=x"), odbc("Uid=u; DATABASE={x}; Pwd=c")],
        [odbc("PWD={a;Database=}}b};Database=y")],
    ]
    identities = []
    for addresses in databases:
        found = set()
        for address in addresses:
            monkeypatch.setenv("DATABASE", address)
            found.add(database_identity("DATABASE"))
        identities += found
    assert len(identities) == len(set(identities)) == len(databases)


def test_a_password_in_the_query_part_is_never_shown(postgres, monkeypatch):
    address = postgres.replace(f":{PASSWORD}", "") + f"?password={PASSWORD}"
    monkeypatch.setenv("CLINEMBED_DATABASE", address)
    with pytest.raises(InputError, match="does not exist") as caught:
        read_reports(query=f'SELECT * FROM "{PASSWORD}"')
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
