"""Ten requests queue for one of asyncio's locks, so nine wait at any time, beside twenty idle servers."""

import asyncio


async def take_ledger(ledger):
    await ledger.acquire()


async def write_ledger():
    await asyncio.sleep(0.1)


async def serve(ledger):
    while True:
        await take_ledger(ledger)
        await write_ledger()
        ledger.release()


async def consume():
    await asyncio.Queue().get()


async def idle():
    await (await asyncio.start_server(print, "127.0.0.1", 0)).serve_forever()


async def main():
    ledger = asyncio.Lock()
    works = [*(serve(ledger) for _ in range(10)), *(idle() for _ in range(20)), consume()]
    tasks = [asyncio.create_task(work) for work in works]
    await asyncio.sleep(0.2)
    print(flush=True)
    await asyncio.wait(tasks)


asyncio.run(main())
