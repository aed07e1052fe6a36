"""Tries many cases, in forks that a runtime may kill, and shrinks one of each kind of disagreement."""

import collections
import gc
import multiprocessing
import os
import re
import resource
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from .choices import Choices, shrunk
from .judge import Case, Judge, Outcome

Draw = Callable[[Choices], Case]
Source = str | list[int]
SECONDS_FOR_A_CASE = 4
MOST_BYTES = 12 << 30
BATCH = 2500


@dataclass
class Trial:
    name: str
    ours: str
    theirs: str
    disagreement: str = ""
    text: str = ""
    choices: list[int] = field(default_factory=list)

    def kind(self) -> str:
        gist = self.disagreement.split(":")[0] if self.disagreement.startswith("value") else self.disagreement
        return f"{self.name}: {re.sub(r'[^a-zA-Z :]+', '', gist)[:60]}"


def forked(work: Callable[..., None], *arguments: object) -> tuple[Connection, BaseProcess]:
    """`work` gets the other end of the pipe first."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    fork = multiprocessing.get_context("fork").Process(target=work, args=(writer, *arguments))
    fork.start()
    writer.close()
    return reader, fork


class Hunt:
    def __init__(self, draw: Draw, program: str) -> None:
        self.draw = draw
        self.judge = Judge(program)

    def judged(self, source: Source, known: Outcome | None = None) -> Trial:
        choices = Choices(source)
        case = self.draw(choices)
        signal.alarm(0 if known else SECONDS_FOR_A_CASE)
        theirs = known or case.run()
        signal.alarm(0)
        ours, disagreement = case.compare(self.judge, theirs)
        details = (disagreement, str(case), choices.made) if disagreement else ()
        return Trial(case.name, ours, theirs.stance, *details)

    def report_to(self, pipe: Connection, sources: Sequence[Source]) -> None:
        resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # A runtime's last words would bury the report.
        sys.stderr = os.fdopen(os.dup(2), "w")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        for source in sources:
            pipe.send(self.judged(source))

    def trials(self, sources: Sequence[Source]) -> Iterator[Trial]:
        while sources:
            reader, fork = forked(self.report_to, sources)
            try:
                while sources:
                    trial = reader.recv()
                    sources = sources[1:]
                    yield trial
            except EOFError:
                fork.join()
                if (fork.exitcode or 0) >= 0:
                    raise RuntimeError(f"the case {sources[0]} cannot be tried") from None
                # The fork may have died between a question to the judge and its answer.
                self.judge.process.kill()
                self.judge.start()
                yield self.judged(sources[0], Outcome("fails", "the runtime dies or hangs"))
                sources = sources[1:]
            fork.join()
            if self.judge.process.poll() is not None:
                self.judge.start()

    def alone(self, choices: list[int]) -> Trial:
        (trial,) = self.trials([choices])
        return trial

    def smallest(self, trial: Trial) -> Trial:
        return self.alone(shrunk(trial.choices, lambda choices: self.alone(choices).kind() == trial.kind()))


@dataclass
class Findings:
    counts: collections.Counter[tuple[str, str]] = field(default_factory=collections.Counter)
    # Of each operator: how often both sides work, and agree.
    agreed: collections.Counter[str] = field(default_factory=collections.Counter)
    kinds: dict[str, list[Trial]] = field(default_factory=dict)

    def add(self, other: "Findings") -> None:
        self.counts += other.counts
        self.agreed += other.agreed
        for kind, trials in other.kinds.items():
            self.kinds.setdefault(kind, []).extend(trials)


def findings_of(own: Hunt, seeds: list[str]) -> Findings:
    found = Findings()
    for start in range(0, len(seeds), BATCH):
        for trial in list(own.trials(seeds[start : start + BATCH])):
            # An invalid node may have damaged the runtime's heap for those that followed it.
            if trial.disagreement and trial.kind() not in found.kinds:
                trial = own.alone(trial.choices)
            found.counts[trial.ours, trial.theirs] += 1
            found.agreed[trial.name] += trial.ours == trial.theirs == "works"
            if trial.disagreement:
                found.kinds.setdefault(trial.kind(), []).append(trial)
    return found


def hunt(draw: Draw, program: str, seeds: list[str], jobs: int, shrinks: bool) -> Findings:
    # A collection would make each fork copy all that the runtime has imported.
    gc.freeze()

    def work(pipe: Connection, job: int) -> None:
        pipe.send(findings_of(Hunt(draw, program), seeds[job::jobs]))

    found = Findings()
    for reader, _ in [forked(work, job) for job in range(jobs)]:
        found.add(reader.recv())
    own = Hunt(draw, program)
    for trials in found.kinds.values():
        trials.sort(key=lambda trial: len(trial.text))
        if shrinks and (small := own.smallest(trials[0])).disagreement:
            trials[0] = small
    return found
