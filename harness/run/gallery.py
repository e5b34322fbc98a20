"""Drawing the exhibits that the store lacks."""

import threading
from contextlib import suppress
from dataclasses import replace
from typing import Any

from harness.design import describe, identity
from harness.errors import StudyError, unknown
from harness.execution import pool
from harness.execution.process import Abandoned
from harness.execution.program import Block, Fault, Stage
from harness.exhibits import Exhibit
from harness.run.prepared import Prepared
from harness.run.progress import say
from harness.store.manifest import read_pictures, write_pictures
from harness.usercode.digest import digest


class Gallery:
    """Draws on this machine and in the background, while the cluster starts."""

    def __init__(self, prepared: Prepared) -> None:
        self._prepared, self._out = prepared, prepared.request.folder
        self.captions: list[tuple[str, dict[str, Any]]] = []
        self._wanted: dict[str, tuple[int, Block]] = {}
        for index, exhibit in enumerate(prepared.request.study.exhibits):
            self._list(index, exhibit)
        self._pictures = read_pictures(self._out) if self._wanted else {}
        self._missing = [key for key in self._wanted if key not in self._pictures]
        self._thread = threading.Thread(target=self._draw_missing, daemon=True)
        self._thread.start()

    def finish(self) -> None:
        self._thread.join()
        if self._missing:
            write_pictures(self._out, self._pictures)

    def _list(self, index: int, exhibit: Exhibit) -> None:
        prepared, (fitted, truth) = self._prepared, self._prepared.program.exhibits[index]
        methods = [m for m in prepared.design.methods if m in (exhibit.methods or [m])]
        where = {name: self._identities(name, levels) for name, levels in exhibit.where.items()}
        caption = {"exhibit": exhibit.title, "xlabel": exhibit.xlabel, "ylabel": exhibit.ylabel}
        replicates = range(exhibit.replicate, exhibit.replicate + 1)
        for block in prepared.blocks:
            if any(identity(block.levels[name]) not in keys for name, keys in where.items()):
                continue
            drawn: list[tuple[Stage, str | None]] = [(truth, None)] if truth else []
            drawn += [(fitted, method) for method in methods] if fitted else []
            for stage, method in drawn:
                named = {f: v for f, v in block.levels.items() if f in stage.call.names}
                rows = block.setup or ""
                if method:
                    rows = f"{prepared.series[block.cell, method].key} {exhibit.replicate}"
                key = digest(
                    prepared.mark(stage), describe(named), prepared.level_marks(named), rows
                )
                work = replace(block, methods=(method,) if method else (), replicates=replicates)
                self._wanted[key] = index, work
                replicate = exhibit.replicate if method else None
                place = {"cell": block.cell, "method": method, "replicate": replicate}
                self.captions.append((key, caption | place))

    def _identities(self, factor: str, levels: Any) -> set[str]:
        grid = self._prepared.request.grid
        if factor not in grid.factors:
            raise unknown("factor", factor, grid.factors)
        levels = [levels] if isinstance(levels, str | int | float) else levels
        return set(map(identity, grid.replace({factor: levels}).labels(factor)))

    def _draw_missing(self) -> None:
        failed = set()
        with suppress(Abandoned, StudyError):  # the run has ended, or is about to say why it must
            for key in self._missing:
                index, block = self._wanted[key]
                if (fault := self._draw(key, index, block)) and index not in failed:
                    failed.add(index)
                    title = self._prepared.request.study.exhibits[index].title
                    say(f"The exhibit {title!r} failed at {describe(block.levels)}:\n{fault}")

    def _draw(self, key: str, index: int, block: Block) -> Fault | None:
        with pool.borrow(self._prepared.job, self._prepared.packed) as sandbox:
            panels = sandbox.draw(index, block, self._prepared.setups)
        if isinstance(panels, Fault):
            return panels
        self._pictures[key] = [
            {"key": key, "panel": name, "x": p.x, "y": p.y, "z": None if p.z is None else [*p.z]}
            for name, p in panels.items()
        ]
        return None
