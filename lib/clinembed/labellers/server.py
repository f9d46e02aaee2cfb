"""Asking an OpenAI-compatible server. Each request is sent once, and its reply stored at once."""

import ipaddress
import json
import os
import sqlite3
import ssl
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock

from clinembed.errors import InputError, Unavailable
from clinembed.files import digest, make_private
from clinembed.jobs.progress import advance
from clinembed.params.models import Prompted

ADDRESS, KEY = "CLINEMBED_SERVER", "CLINEMBED_SERVER_KEY"
_RETRIES = 4
_ADVICE = {
    400: "It must accept a JSON schema in response_format.",
    401: f"Set {KEY} to its key.",
    403: f"Set {KEY} to a key that may use this model.",
    404: f"See that it has this model, and that {ADDRESS} is right.",
}

Request = dict[str, Any]
Reply = dict[str, Any]  # `content`, `finish`, `tokens`, `logprobs` and `seconds`, or `too_long`


class Server:
    """`cache` is the folder of the stored replies, which all studies of one store share."""

    def __init__(self, settings: Prompted, cache: Path, offline: bool) -> None:
        self.settings, self.offline, self._file = settings, offline, cache / "replies.sqlite"

    def stored(self, requests: Sequence[Request]) -> dict[str, Reply]:
        """Return the replies at hand, by the checksums of their requests."""
        if not self._file.exists():
            return {}
        with closing(self._open()) as database:
            query = "SELECT key, reply FROM replies WHERE key = ?"
            rows = (row for r in requests for row in database.execute(query, [digest(r)]))
            return {key: json.loads(reply) for key, reply in rows}

    def replies(self, requests: Sequence[Request]) -> list[Reply]:
        """Return a reply to each request, after sending those that have none yet."""
        make_private(self._file.parent)
        # Two folds share reports, so one asks while the other waits.
        with FileLock(self._file.with_suffix(".lock")):
            replies = self.stored(requests)
            if missing := {digest(r): r for r in requests if digest(r) not in replies}:
                replies |= self._send_all(missing)
        return [replies[digest(request)] for request in requests]

    def _open(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._file, timeout=60, isolation_level=None)
        database.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT)")
        return database

    def _send_all(self, requests: dict[str, Request]) -> dict[str, Reply]:
        replies, failure = {}, None
        with self._client() as client, closing(self._open()) as database:
            pool, last = ThreadPoolExecutor(self.settings.parallel), time.perf_counter()
            keys = {pool.submit(self._send, client, r): key for key, r in requests.items()}
            try:
                for future in (f for f in as_completed(keys) if not f.cancelled()):
                    if error := future.exception():  # what is under way is still stored
                        failure = failure or error
                        for waiting in keys:
                            waiting.cancel()
                        continue
                    # Requests overlap, so each is charged the time since the reply before it.
                    seconds, last = time.perf_counter() - last, time.perf_counter()
                    replies[keys[future]] = reply = future.result() | {"seconds": seconds}
                    row = keys[future], json.dumps(reply)
                    database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", row)
                    advance(len(replies) / len(requests))
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
        if failure:
            raise failure
        return replies

    def _client(self) -> Any:
        import openai

        address, name = self._address(), self.settings.prompted
        if not address:
            raise Unavailable(f"The model {name} needs its server's address in {ADDRESS}.")
        # Report text goes to that address alone: through no proxy, and after no redirect.
        direct = openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=False, verify=ssl.create_default_context()
        )
        return openai.OpenAI(
            base_url=address,
            api_key=os.environ.get(KEY, "").strip() or "none",
            timeout=self.settings.timeout,
            max_retries=_RETRIES,
            http_client=direct,
        )

    def _address(self) -> str:
        if not (given := os.environ.get(ADDRESS, "").strip().rstrip("/")):
            return ""
        try:
            parts = urlsplit(given if "://" in given else f"http://{given}")
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError
        except ValueError:  # it is not shown, since it may hold a password
            raise InputError(f"{ADDRESS} is no address like http://localhost:11434/v1") from None
        if self.offline and not _is_loopback(parts.hostname):
            raise Unavailable(f"The run is offline, and {ADDRESS} is not on this machine.")
        path = parts.path.removesuffix("/chat/completions") or "/v1"
        return parts._replace(path=path).geturl()

    def _send(self, client: Any, request: Request) -> Reply:
        """A server's own message is never passed on, since it may quote the report or the key."""
        import openai

        about = f"the server at {ADDRESS}, asked for {self.settings.prompted},"
        kept = "Its replies so far are kept; run again to go on."
        try:
            response = client.chat.completions.with_raw_response.create(**request)
        except openai.APIStatusError as error:
            status, message = error.status_code, error.response.text.lower()
            if status == 413 or (status == 400 and "context" in message):
                return {"too_long": True}
            if status == 400 and "logprob" in message and "logprobs" in request:
                return self._send(client, {k: v for k, v in request.items() if "logprobs" not in k})
            advice = "No redirect is followed." if status < 400 else _ADVICE.get(status, kept)
            raise InputError(f"{about} gave the status {status}. {advice}") from None
        except openai.APITimeoutError:
            raise InputError(f"{about} took too long. Raise the model's timeout. {kept}") from None
        except openai.APIConnectionError:
            raise InputError(f"{about} cannot be reached. {kept}") from None
        try:
            body = response.http_response.json()
            choice = body["choices"][0]
            return {
                "content": choice["message"]["content"],
                "finish": choice.get("finish_reason"),
                "tokens": (body.get("usage") or {}).get("prompt_tokens"),
                "logprobs": (choice.get("logprobs") or {}).get("content"),
            }
        except (ValueError, LookupError, TypeError, AttributeError):
            return {"content": None}


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
