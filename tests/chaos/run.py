"""A chaos run: play under faults, wind down, and check.

The seed fixes the faults, their order in each lane and the bots' temper. Cards and timing are real,
so two runs with one seed differ.
"""

import asyncio
import collections
import contextlib
import json
import time
import traceback
from random import Random

from sette_book import names
from sette_client import SetteError
from tests.chaos import checker, plan, platforms
from tests.chaos.crowd import Crowd
from tests.chaos.diary import CURRENCY
from tests.chaos.retirement import count_retired

# Between the starts of two faults, so that play keeps coming back to full flow.
_COMMANDS_BETWEEN = 100
_TIMEOUT_S = 180
_PROBLEMS_SHOWN = 20
_ALARMS = ("book stopped", "the archive is older", "verification failed")


async def run(site, faults, *, seed, tables, patience_s=60, tell=lambda _: None):
    """The counts, with what is wrong under `problems`."""
    addresses = [f"127.0.0.1:{proxy.port}" for proxy in site.worker_proxies]
    crowd = Crowd(site.stack, addresses, site.platform.brands.values(), tables, seed, tell)
    async with contextlib.aclosing(crowd):
        diary, began_s = crowd.diary, time.monotonic()
        await asyncio.wait_for(crowd.open(), _TIMEOUT_S)
        done, failed = await _inflict(site, crowd, faults, Random(seed), tell)
        problems = {"faults": failed, "stuck": await crowd.stuck_tables(patience_s)}
        played_s = time.monotonic() - began_s
        problems["pending"] = await platforms.still_pending(site, crowd, 1.5 * patience_s)
        tell(f"Checking {len(diary.told)} commands.")
        found, checked = await _audit(site, crowd)
    for worker in site.stack.workers:
        site.note_if_dead(worker)
    problems |= found | {"errors": diary.unexplained, "workers": [*site.crashes, *_logged(site)]}
    proxies = [*site.worker_proxies, *(proxy for own in site.redis_proxies for proxy in own)]
    rates = sorted(diary.per_second.values(), reverse=True)
    return {
        "seed": seed,
        "seconds": round(time.monotonic() - began_s),
        "seconds_of_play": round(played_s),
        "commands_per_s": round(len(diary.told) / played_s),
        # Many faults stop play, so the mean says little of how full the pipelines get.
        "commands_per_s_in_busiest_tenth": rates[min(int(played_s) // 10, len(rates) - 1)],
        "faults": dict(sorted(done.items())),
        "replies_lost": sum(proxy.lost for proxy in proxies),
        "books_rebuilt": crowd.counts["books_rebuilt"],
        "asked_twice_at_once": crowd.counts["asked_twice_at_once"],
        "commands": dict(collections.Counter(told.outcome for told in diary.told)),
        "errors": dict(diary.errors),
        **checked,
        "problems": {name: _first(wrong) for name, wrong in problems.items() if wrong},
    }


async def _inflict(site, crowd, faults, rng, tell):
    """How many of each kind were done, and what failed. A failure ends the faults."""
    waiting, running, told = list(faults), [], crowd.diary.told
    done, failed = collections.Counter(), []

    async def one(fault, rng):
        began_s = time.monotonic()
        try:
            with contextlib.ExitStack() as excuses:
                if plan.casts_doubt(fault):
                    excuses.enter_context(platforms.doubting(crowd))
                await asyncio.wait_for(fault(site, crowd, rng), _TIMEOUT_S)
        except Exception:
            failed.append(f"{fault.__name__}: {traceback.format_exc()}")
        else:
            done[fault.__name__] += 1
            took = f"{time.monotonic() - began_s:.1f} s"
            tell(f"{done.total()}/{len(faults)} {fault.__name__}, {took}, {len(told)} commands")
        running.remove(fault)

    async with asyncio.TaskGroup() as group:
        while waiting and not failed:
            goal = len(told) + _COMMANDS_BETWEEN
            try:
                await asyncio.wait_for(crowd.until(lambda n=goal: len(told) >= n), _TIMEOUT_S)
            except TimeoutError:
                failed.append("play has stopped")
            await crowd.until(lambda: failed or plan.next_of(waiting, running))
            if not failed:
                waiting.remove(fault := plan.next_of(waiting, running))
                running.append(fault)
                group.create_task(one(fault, Random(rng.random())))
    return done, failed


async def _audit(site, crowd):
    path, operator = site.stack.folder / "chaos.sette", crowd.operator
    gains = {customer.owner_id: customer.gain for customer in crowd.customers.values()}
    try:
        async with asyncio.timeout(_TIMEOUT_S + len(crowd.diary.told) / 1000):
            await crowd.catch_up()
            retired = await count_retired(site, crowd)
            balances = {
                owner: (await operator.wallet(currency=CURRENCY, owner_id=owner)).balance
                for owner in (*crowd.owners.values(), names.OPERATOR, names.HOUSE)
                if owner not in gains
            }
            with path.open("wb") as file:
                async for chunk in operator.export():
                    file.write(chunk)
    except (SetteError, TimeoutError) as error:
        return {"trail": [f"it cannot be exported: {error!r}"]}, {}
    found, checked = await asyncio.to_thread(checker.check, crowd, balances | gains, path, site)
    return found, checked | {"retired": retired}


def _logged(site):
    """An exception that a worker did not foresee, or a book that it stopped for no damage."""
    for worker in site.stack.workers:
        with worker.log.open() as lines:
            for line in lines:
                # The right answer to being started while Redis is down. It is started again.
                if line.startswith("sette: cannot use Redis: "):
                    continue
                said = json.loads(line) if line.startswith("{") else {"fault": line}
                if "fault" in said or said["event"].startswith(_ALARMS):
                    yield line.strip()


def _first(wrong):
    more = len(wrong) - _PROBLEMS_SHOWN
    return wrong[:_PROBLEMS_SHOWN] + ([f"and {more} more"] if more > 0 else [])
