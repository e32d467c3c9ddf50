"""Takes the hold in a state folder with a real agent, and prints `held`, or why it could not.

It then reads from stdin how to leave: DONE, NEXT_JOB or REBOOT.
"""

import asyncio
import sys
from dataclasses import replace
from pathlib import Path

from tests.unit.channel.agents import RUN, agent

from runner.model.calls import Parting
from runner.model.errors import KplayError


async def hold(folder, run_id):
    try:
        async with agent(run=replace(RUN, id=run_id, hold_timeout=0), state_dir=Path(folder)) as connection:
            print("held", flush=True)
            leaving = await asyncio.to_thread(sys.stdin.read) or "DONE"
            await connection.close(Parting[leaving.replace("JOB", "LINK")])
    except KplayError as error:
        print(error.message)


if __name__ == "__main__":
    asyncio.run(hold(*sys.argv[1:]))
