"""The rows of a SQL query. The database's address comes from the environment and is never shown."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from clinembed.errors import InputError
from clinembed.files import digest
from clinembed.readers.rows import Row, typed_row

if TYPE_CHECKING:
    from sqlalchemy import URL

_EXAMPLE = "postgresql+psycopg://USER:PASSWORD@HOST/DATABASE"
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_UNKNOWN_NAME = re.compile(
    r"(?i)no such (table|column)|^(relation|column) \S+ does not exist|syntax"
)
_CREDENTIAL = re.compile(r"(?i)pass|pwd|secret|token|credential|key$|^(uid|user[ _]?(id|name)?)$")
# In ODBC's `KEY=value;KEY={value}`, braces let a value hold semicolons, and "}}" is a brace.
_ODBC_PAIR = re.compile(r"([^=;]+)=\s*(?:\{((?:[^}]|\}\})*+)\}|([^;]*))")


def _address(variable: str) -> "URL":
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    if not os.environ.get(variable):
        raise InputError(
            f"the environment variable {variable} is not set. Set it to the database's address, "
            f"such as {_EXAMPLE}."
        )
    try:
        url = make_url(os.environ[variable])
    except (ArgumentError, ValueError):
        url = None
    if url is None or "@" in (url.host or ""):
        raise InputError(
            f"{variable} is no address of the form {_EXAMPLE}. In a password, write @ as %40."
        )
    return url


def _options(url: "URL") -> Iterator[tuple[str, str]]:
    """The keys and values of the address's query part, and those inside `odbc_connect`."""
    for key, values in url.normalized_query.items():
        for value in values:
            if key.lower() != "odbc_connect":
                yield key, value
                continue
            for name, braced, plain in _ODBC_PAIR.findall(value):
                yield name.strip().lower(), braced.replace("}}", "}") or plain.strip()


def database_identity(variable: str) -> str:
    """Tell one database from another, by a checksum of its address without the credentials."""
    url = _address(variable)
    options = sorted(pair for pair in _options(url) if not _CREDENTIAL.search(pair[0]))
    return digest([url.get_backend_name(), url.host, url.port, url.database, *options])[:12]


def rows_checksum(query: str, variable: str) -> str:
    """Return a checksum of all that a query gives, whatever the order of its rows."""
    total = 0
    for row in query_rows(query, variable):
        total += int.from_bytes(hashlib.blake2b(ascii(row.cells).encode(), digest_size=16).digest())
    return f"{total % 2**128:032x}"


def query_rows(query: str, variable: str) -> Iterator[Row]:
    """Yield the header, then the rows. Nothing is ever committed."""
    from sqlalchemy import NullPool, create_engine
    from sqlalchemy.exc import SQLAlchemyError

    url = _address(variable)
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        raise InputError(f"{variable} names a SQLite file that does not exist")
    # Errors are raised "from None", since a driver's own message can quote the credentials.
    try:
        engine = create_engine(url, poolclass=NullPool)
    except ImportError as error:
        raise InputError(
            f"{variable}: the database's driver, {error.name}, is not installed. Install it with "
            "pip, or name an installed one, as in postgresql+psycopg://"
        ) from None
    except (SQLAlchemyError, ValueError):
        raise InputError(f"{variable}: SQLAlchemy knows no such kind of database") from None
    try:
        connection = engine.connect()
    except Exception as error:  # drivers raise what they like
        raise InputError(f"cannot connect to the database in {variable}: {_why(error)}") from None
    try:
        with connection:
            if url.get_backend_name() == "sqlite":
                connection.exec_driver_sql("PRAGMA query_only = ON")
            options = {"stream_results": True, "no_parameters": True}
            result = connection.exec_driver_sql(
                query.strip().rstrip(";"), execution_options=options
            )
            yield Row(0, names := tuple(result.keys()))
            for number, row in enumerate(result.yield_per(1000), start=1):
                yield typed_row("the query", number, names, row)
    except SQLAlchemyError as error:
        cause = (str(getattr(error, "orig", None) or error).splitlines() or [""])[0]
        # Other messages can quote a patient's data.
        cause = cause if _UNKNOWN_NAME.search(cause) else _QUOTED.sub("…", cause)
        secrets = [value for key, value in _options(url) if _CREDENTIAL.search(key)]
        for secret in filter(None, (url.password, *secrets, url.username)):
            cause = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "…", cause)
        raise InputError(f"the query failed: {cause}. Correct corpus.sql.query.") from None


def _why(error: Exception) -> str:
    message = str(error).lower()
    for sign, cause in (
        ("password|authenticat|login|access denied|role .* does not", "it refused the credentials"),
        ("does not exist|unknown database", "the server has no such database"),
        ("refused|timed? ?out|resolve|translate|unreachable|no such file", "no server answers"),
    ):
        if re.search(sign, message):
            return f"{cause}. Check the address."
    return f"{type(error).__name__}. Check the address."
