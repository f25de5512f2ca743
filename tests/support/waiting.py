import asyncio
import inspect


async def until(condition, seconds=60, every=0.01):
    """The first true value of a plain or async function."""
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(every)
