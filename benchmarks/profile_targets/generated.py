"""Makes a C program from a seed. Its work is in steps, each a function that computes or sleeps."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PARTS = Path(__file__).parent.absolute()
# Coz reads no newer debug information.
FLAGS = ["-x", "c", "-O2", "-gdwarf-4", "-pthread", f"-I{PARTS}"]
# What one item takes in the part that is meant to be slowest.
PERIOD_MICROSECONDS = 4000
ITEMS = 48


@dataclass(frozen=True)
class Role:
    body: str
    count: int = 1
    is_process: bool = False
    is_decoy: bool = False


class Design:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.random = random.Random(seed)
        self.family = list(FAMILIES)[seed % len(FAMILIES)]
        # Then the slowest part has several steps, none of which gains much.
        self.is_spread = self.random.random() < 0.5
        self.may_compute = self.random.random() < 0.7
        self.steps: dict[str, str] = {}
        self.declarations: list[str] = []
        self.set_up: list[str] = []
        self.roles: list[Role] = []
        self.cores = 2
        FAMILIES[self.family](self)

    @property
    def computes(self) -> bool:
        return any(step.startswith("COMPUTES") for step in self.steps.values())

    def step(self, periods: float, computes: bool | None = None) -> str:
        if computes is None:
            computes = self.may_compute and self.random.random() < 0.5
        name = f"step_{len(self.steps)}"
        kind = "COMPUTES" if computes else "SLEEPS"
        self.steps[name] = f"{kind}({name}, {periods * PERIOD_MICROSECONDS:.0f})"
        return f"{name}();"

    def slowest(self, periods: float = 1, computes: bool | None = None) -> str:
        if not self.is_spread:
            return self.step(periods, computes)
        first = self.random.uniform(0.42, 0.58)
        shares = [first, (1 - first) * 0.6, (1 - first) * 0.4]
        self.random.shuffle(shares)
        return " ".join(self.step(periods * share, computes) for share in shares)

    def lesser(self, periods: float = 1, computes: bool | None = None) -> str:
        return self.step(periods * self.random.uniform(0.3, 0.85), computes)

    def parts(self, count: int, computes: bool | None = None) -> list[str]:
        parts = [self.slowest(1, computes), *(self.lesser(1, computes) for _ in range(count - 1))]
        self.random.shuffle(parts)
        return parts

    def declare(self, kind: str, value: str = "{0}") -> str:
        name = f"shared_{len(self.declarations)}"
        self.declarations.append(f"static {kind} {name} = {value};")
        return name

    def queue(self) -> tuple[str, str]:
        """How to put an item in, and how to take one out."""
        name = self.declare("struct queue", f"{{{self.random.choice((1, 2, 4))}}}")
        return f"push(&{name});", f"pop(&{name});"

    def pipe(self) -> tuple[str, str]:
        name = self.declare("typeof(int[2])")
        self.set_up.append(f"if (pipe({name})) return 1;")
        return f"put({name}[1], sizeof block);", f"get({name}[0], sizeof block);"

    def ring(self) -> tuple[str, str]:
        name = self.declare("struct ring", f"{{{self.random.choice((1, 2, 4))}}}")
        return f"spin_push(&{name});", f"spin_pop(&{name});"

    def chain(self, parts: list[str], link: Callable[[], tuple[str, str]],
              counts: list[int] | None = None, is_process: bool = False) -> None:
        take = ""
        for index, (part, count) in enumerate(zip(parts, counts or [1] * len(parts))):
            give, next_take = link() if index + 1 < len(parts) else ("COZ_PROGRESS;", "")
            self.roles.append(Role(each_item(f"{take} {part} {give}", count), count, is_process))
            take = next_take

    def add_decoy(self) -> None:
        self.roles.append(Role(f"while (!is_done) {self.step(0.05, True)}", is_decoy=True))

    def source(self) -> str:
        """It prints its own time."""
        is_named = self.seed % 3 > 0
        functions, starts, joins = [], [], []
        last_joins: list[str] = []
        for index, role in enumerate(self.roles):
            naming = f'prctl(PR_SET_NAME, "role-{chr(ord("a") + index)}");' if is_named else ""
            functions.append(f"void* role_{index}(void* none) {{ {naming}\n  {role.body}\n"
                             "  return none;\n}")
            for copy in range(role.count):
                name = f"task_{index}_{copy}"
                if role.is_process:
                    starts.append(f"pid_t {name} = fork(); if (!{name}) role_{index}(0), _exit(0);")
                    joins.append(f"waitpid({name}, 0, 0);")
                    continue
                starts.append(f"pthread_t {name}; pthread_create(&{name}, 0, role_{index}, 0);")
                (last_joins if role.is_decoy else joins).append(f"pthread_join({name}, 0);")
        main = ["double start = begin(count, words);", f"use_cores({self.cores});",
                *self.set_up, *starts, *joins, "is_done = 1;", *last_joins,
                'printf("%f\\n", now() - start);']
        return "\n".join(['#include "parts.h"', *self.steps.values(), *self.declarations,
                          *functions, "int main(int count, char** words) {", *main, "}", ""])


def each_item(body: str, sharers: int = 1) -> str:
    return f"for (long item = 0; item < items / {sharers}; ++item) {{ {body} }}"


def queues(design: Design) -> None:
    design.chain(design.parts(design.random.randint(2, 4)), design.queue)


def lock(design: Design) -> None:
    name = design.declare("pthread_mutex_t")
    count = design.random.randint(2, 4)
    outside = design.lesser(count - 1, None if count == 2 else False)
    design.roles.append(Role(each_item(
        f"{outside} pthread_mutex_lock(&{name}); {design.slowest()} "
        f"pthread_mutex_unlock(&{name}); COZ_PROGRESS;", count), count))


def shared_lock(design: Design) -> None:
    """Two stages of a chain hold one lock for a part of their work."""
    name = design.declare("pthread_mutex_t")
    share = design.random.uniform(0.6, 0.8)
    design.chain([f"{design.step(0.1)} pthread_mutex_lock(&{name}); {held} "
                  f"pthread_mutex_unlock(&{name});"
                  for held in (design.slowest(share), design.step(1 - share))], design.queue)


def pool(design: Design) -> None:
    name = design.declare("sem_t")
    buffers = design.random.randint(1, 2)
    design.set_up.append(f"sem_init(&{name}, 0, {buffers});")
    shares = [0.45, 0.25, 0.15, 0.15] if design.is_spread else [0.72, 0.18, 0.1]
    design.random.shuffle(shares)
    parts = [design.step(buffers * share * design.random.uniform(0.85, 1.15)) for share in shares]
    parts[0] = f"sem_wait(&{name}); {parts[0]}"
    parts[-1] += f" sem_post(&{name});"
    design.chain(parts, design.queue)


def barrier(design: Design) -> None:
    name = design.declare("pthread_barrier_t")
    parts = design.parts(design.random.randint(2, 3))
    design.set_up.append(f"pthread_barrier_init(&{name}, 0, {len(parts)});")
    meet = f"pthread_barrier_wait(&{name});"
    serial = design.step(design.random.uniform(0.05, 0.3)) + " COZ_PROGRESS;"
    for index, part in enumerate(parts):
        design.roles.append(Role(each_item(f"{part} {meet} {'' if index else serial} {meet}")))


def thread_pool(design: Design) -> None:
    workers = design.random.randint(2, 4)
    slowest = design.random.randrange(3)
    counts = [1, workers, 1]
    design.chain([(design.slowest if index == slowest else design.lesser)(
        count, False if count > 1 else None) for index, count in enumerate(counts)],
        design.queue, counts)


def processes(design: Design) -> None:
    design.chain(design.parts(design.random.randint(2, 3)), design.pipe, is_process=True)


def fork_and_join(design: Design) -> None:
    """Rounds of child processes side by side, each after a serial stretch."""
    forks = " ".join(f"if (!fork()) {{ {each_item(part, 6)} _exit(0); }}"
                     for part in design.parts(design.random.randint(2, 3)))
    serial = each_item(design.step(design.random.uniform(0.05, 0.3)) + " COZ_PROGRESS;", 6)
    design.roles.append(Role(f"for (int round = 0; round < 6; ++round) {{ {serial} {forks} "
                             "while (wait(0) > 0) continue; }"))


def decoy(design: Design) -> None:
    design.may_compute = False
    design.chain([design.slowest(1, design.random.random() < 0.5), design.lesser()], design.queue)
    design.add_decoy()


def spin_waits(design: Design) -> None:
    design.may_compute = True
    design.chain([design.slowest(), design.lesser(1, True)][::design.random.choice((1, -1))],
                 design.ring)


def scarce_cores(design: Design) -> None:
    design.cores = design.random.randint(1, 2)
    shares = [0.45, 0.25, 0.17, 0.13] if design.is_spread else [0.74, 0.16, 0.1]
    counts = [2, *[1] * (len(shares) - 1)]
    stages = list(zip(shares, counts))
    design.random.shuffle(stages)
    design.chain([design.step(design.cores * share, True) for share, _ in stages], design.queue,
                 [count for _, count in stages])


def requests(design: Design) -> None:
    """A client and its server take turns, over TCP."""
    ends = design.declare("typeof(int[2])")
    design.set_up.append(f"connect_on_loopback({ends});")
    share = design.random.uniform(0.7, 0.9)
    parts = [design.slowest(share), design.step(1 - share)]
    client, server = parts[::design.random.choice((1, -1))]
    design.roles += [
        Role(each_item(f"{client} put({ends}[0], 64); get({ends}[0], 64); COZ_PROGRESS;")),
        Role(each_item(f"get({ends}[1], 64); {server} put({ends}[1], 64);"),
             is_process=design.random.random() < 0.5)]
    if not design.computes:
        design.add_decoy()


FAMILIES: dict[str, Callable[[Design], None]] = {
    "queues": queues, "a lock": lock, "a lock of two stages": shared_lock,
    "a pool of buffers": pool, "barriers": barrier, "a pool of threads": thread_pool,
    "processes and pipes": processes, "fork and join": fork_and_join, "a busy decoy": decoy,
    "spin-waits": spin_waits, "scarce cores": scarce_cores, "requests over TCP": requests,
}
