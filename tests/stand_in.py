"""A loopback stand-in for an OpenAI-compatible server. It says yes to "Acute embolus"."""

import json
import math
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def asked(request):
    return json.loads(request["messages"][-1]["content"])


def completion(content, finish="stop", tokens=50, logprobs=None):
    choice = {"message": {"content": content}, "finish_reason": finish}
    choice["logprobs"] = logprobs and {"content": logprobs}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": tokens}}


def by_reading(request, report=None, **more):
    found = "Acute embolus" in (asked(request)["report"] if report is None else report)
    answer = {"answer": "yes" if found else "no", "quote": "acute  embolus." * found}
    return completion(json.dumps(answer), **more)


def with_logprobs(answer, **chances):
    """The reply in tokens, of which the answer's shares its token with the opening quote."""
    rivals = [{"token": f' "{word}', "logprob": math.log(p)} for word, p in chances.items()]
    tokens = [{"token": t} for t in ('{"', "answer", '":', f' "{answer}', '", "quote": ""}')]
    tokens[3]["top_logprobs"] = rivals
    return completion("".join(token["token"] for token in tokens), logprobs=tokens)


@contextmanager
def serving(reply=by_reading):
    """Yield a server with its `address`, the `requests` and `headers` it got, and its `reply`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(request)
            server.headers.append((self.path, self.headers))
            status, body, *headers = server.reply(request)
            content = json.dumps(body).encode()
            self.send_response(status)
            usual = {"Content-Type": "application/json", "retry-after-ms": "1"}
            for name, value in (usual | dict(*headers)).items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *arguments: None  # a client that timed out has gone
    server.requests, server.headers, server.reply = [], [], reply
    server.address = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
