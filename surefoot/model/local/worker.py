"""The server process, run as a script.

It reads its settings as one JSON line on stdin, prints its address, and serves until stdin
closes, which happens however the parent ends.
"""

import json
import os
import sys

CONTEXT_TOKENS = 8192
PROMPT_CACHE_MIB = 2048
ERRORS_ONLY = 1


def serve() -> None:
    # By default OpenMP threads spin so long that one other busy process slows output fifteenfold.
    # The setting is read when the library loads.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    import xllamacpp  # type: ignore[import-untyped]

    settings = json.loads(sys.stdin.readline())
    params = xllamacpp.CommonParams()
    params.model.path = settings["model"]
    params.api_keys = [settings["key"]]
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.ui = False
    params.verbosity = ERRORS_ONLY
    params.n_ctx = CONTEXT_TOKENS
    # Calls queue for one slot, so samples of one prompt read it once. The prompt cache keeps
    # the prefixes that are not in the slot.
    params.n_parallel = 1
    params.cache_ram_mib = PROMPT_CACHE_MIB
    params.no_extra_bufts = True  # Repacked weights cannot use the tiled product, which is faster.
    params.enable_reasoning = 0  # The local caps leave a thinking model no room to think.
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    os._exit(0)  # An orderly shutdown would wait for the reply in progress.


if __name__ == "__main__":
    serve()
