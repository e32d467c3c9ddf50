"""`python -m bench.counted FILE ARGS...` is `kplay ARGS...`, and counts its API requests into FILE."""

import atexit
import json
import re
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import aiohttp

from runner.cli import main

RESOURCE = re.compile(r"/v1(?:/namespaces/[^/]+(?=/))?/(\w+)(?:/[^/]+(/\w+)?)?$")
requests = Counter()


async def count(_session, _context, request):
    found = RESOURCE.search(request.url.path)
    resource, subresource = found.groups("") if found else (request.url.path, "")
    requests[f"{'WATCH' if 'watch' in request.url.query else request.method} {resource}{subresource}"] += 1


if __name__ == "__main__":
    record = Path(sys.argv.pop(1))
    trace = aiohttp.TraceConfig()
    trace.on_request_start.append(count)
    aiohttp.ClientSession = partial(aiohttp.ClientSession, trace_configs=[trace])
    atexit.register(lambda: record.write_text(json.dumps(dict(requests.most_common()))))
    main()
