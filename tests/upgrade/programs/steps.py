"""Lets a check drive a program, which keeps its memory and its streams between steps."""

import asyncio
import inspect
import json
import sys
import traceback

_STEP_TIMEOUT_S = 100


async def take_steps(program):
    """Each line of input names a function of `program` and its arguments, and is answered."""
    while line := await asyncio.to_thread(sys.stdin.readline):
        name, *args = json.loads(line)
        try:
            async with asyncio.timeout(_STEP_TIMEOUT_S):
                result = getattr(program, name)(*args)
                answer = {"result": await result if inspect.isawaitable(result) else result}
        except Exception:
            answer = {"error": traceback.format_exc()}
        print(json.dumps(answer), flush=True)
