"""Calls one peer function in isolation, to measure its memory: peer.py MODULE FUNCTION JSON."""

import importlib
import json
import sys

if __name__ == "__main__":
    module, function, arguments = sys.argv[1:]
    result = getattr(importlib.import_module(module), function)(*json.loads(arguments))
    print("\n" + json.dumps(result, default=lambda array: array.tolist()))
