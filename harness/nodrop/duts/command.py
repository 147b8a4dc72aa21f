"""Any program as the DUT, described in a YAML file."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    ValidationError,
)

from nodrop.config.model import Model, OneOrMore, first_error
from nodrop.config.units import MemoryMb, Seconds
from nodrop.config.yamlfile import load_yaml
from nodrop.duts.counters import DutCounters
from nodrop.duts.driver import RESTART
from nodrop.duts.images import ImageOptions
from nodrop.duts.kernel import KernelPorts
from nodrop.duts.modes import ModePlan, RouteCount, choose_mode
from nodrop.duts.plan import DutPlan, Job
from nodrop.duts.programs import READY_TIMEOUT_S, ProcessDriver
from nodrop.duts.routes import inside_tunnels, ip_protocol
from nodrop.duts.template import Filler, VariableOptions, check, read_template
from nodrop.errors import CannotRun, DutCrashed, InputError, LabFault
from nodrop.hosts.base import last_lines, poll
from nodrop.hosts.leash import Leashed
from nodrop_results.run import Program

_DPDK = re.compile(r"\{\{\s*eal\b|\.device\b|--vdev")
_SILENT_WAIT_S = 10


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise InputError(f"not a regular expression: {error}") from error
    return pattern


Script = Annotated[str, AfterValidator(check)]
Paths = Annotated[list[Path], OneOrMore]


class Ready(Model):
    log: Annotated[str, AfterValidator(_check_pattern)] | None = None
    command: Script | None = None
    timeout_s: Seconds = Field(READY_TIMEOUT_S, alias="timeout")


class Description(Model):
    name: str
    description: str = ""
    router: bool = False
    kernel: bool | None = None
    """Whether the kernel forwards. By default it does on veth, unless DPDK gets `eal`."""
    variables: dict[str, str] = {}
    files: Paths = []
    templates: Paths = []
    memory_mb: MemoryMb | None = Field(None, alias="memory")
    main_lcore: bool = True
    start: Script
    ready: Ready = Ready()
    version: Script | None = None
    counters: Script | None = None
    stop: Script | None = None
    reset: Script | None = None
    reconfigure: Script | None = None


class PrintedCounters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    received: NonNegativeInt = 0
    sent: NonNegativeInt = 0
    refused: NonNegativeInt = 0
    dropped: dict[str, NonNegativeInt] = {}
    by_worker: tuple[NonNegativeInt, ...] = ()


@dataclass(frozen=True)
class Described:
    given: Description
    files: list[Path]
    templates: dict[str, str]

    @property
    def texts(self) -> list[str]:
        """All that can have placeholders."""
        given = self.given
        scripts = (given.start, given.ready.command, given.version, given.counters, given.stop)
        return [*filter(None, (*scripts, given.reset, given.reconfigure)), *self.templates.values()]


class CommandOptions(VariableOptions, ImageOptions):
    file: Path
    routes: RouteCount | None = None

    def read_files(self) -> Described:
        path = self.file.expanduser()
        given = load_yaml(path, Description)
        names = Counter(file.name for file in given.files + given.templates)
        if twice := [name for name, count in names.items() if count > 1]:
            raise InputError(f"{path}: two files would be uploaded as {twice[0]}")
        templates = {t.name: read_template(path.parent / t.expanduser()) for t in given.templates}
        files = [path.parent / file.expanduser() for file in given.files]
        for file in files:
            if not file.is_file() or not os.access(file, os.R_OK):
                raise InputError(f"{path}: files: cannot read the file {file}")
        described = Described(given, files, templates)
        self.check_variables(described.texts, given.variables)
        return described


class Command(ProcessDriver[CommandOptions]):
    options_model = CommandOptions
    summary = "any program, described in a YAML file"
    plan: ModePlan

    @classmethod
    def make_plan(cls, job: Job[CommandOptions]) -> DutPlan:
        given: Description = job.files.given
        workload = inside_tunnels(job.workload)
        layer = ip_protocol(workload) if given.router else "l2"
        mode = choose_mode("command", workload, layer, job.options.routes, layer)
        suts = job.topology.path()[1:] if job.topology else []
        usable = [port.interface or port.virtual == "veth" for sut in suts for port in sut.configs]
        if given.kernel and not (usable and all(usable)):
            raise CannotRun(
                f"--dut command: {given.name} forwards in the kernel, which needs interface or "
                "veth ports. Try --topology local-veth"
            )
        name = re.sub(r"\W+", "-", given.name.lower())
        return ModePlan(
            job,
            f"{name}-{mode.function}" if given.router else name,
            routes=given.router,
            reset="its reset command" if given.reset else RESTART,
            reconfiguration="its reconfigure command" if given.reconfigure else None,
            mode=mode,
        )

    def _shell(self, script: str) -> list[str]:
        filled = self._filler.fill(script, shell=True)
        return ["env", "--chdir", self.placement.scratch, "sh", "-c", filled]

    def bring_up(self) -> None:
        described: Described = self.plan.job.files
        on_veth = all(port.config.virtual == "veth" for port in self.placement.ports)
        uses_dpdk = any(_DPDK.search(text) for text in described.texts)
        given = described.given.kernel
        # Unlike `cleanup`, this outlasts a restart of the program.
        self._ports_cleanup = ExitStack()
        self._kernel = None
        if given or (given is None and on_veth and not uses_dpdk):
            added_bytes = self.plan.added_bytes
            self._kernel = KernelPorts(
                self.placement, added_bytes, self._ports_cleanup, self.warnings
            )
            self.placement = self._kernel.placement
        super().bring_up()

    def launch(self) -> Program:
        described: Described = self.plan.job.files
        given = self._given = described.given
        placement = self.placement
        variables = given.variables | (self.options.variables or {})
        self._filler = Filler(
            placement,
            self.next_hop_macs,
            self.plan.mode.routes,
            variables,
            given.memory_mb,
            given.main_lcore,
        )
        digests = self._upload(described)
        # A program that does not pin itself must still keep to the cores that the result names.
        confine = ["taskset", "-c", ",".join(map(str, placement.cpus))]
        process = self.spawn(given.name, confine + self._shell(given.start))
        if given.stop:
            self.run_at_the_end("the stop command", self._shell(given.stop))
        self._wait_until_ready(process)
        dpdk = self.watch_telemetry(forwards_all=False)
        version = self.run(self._shell(given.version)).strip() if given.version else dpdk
        config = given.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        config |= {"variables": variables} if variables else {}
        config |= self._kernel.steer() if self._kernel else {}
        return Program(name=given.name, version=version or "", config=config | {"sha256": digests})

    def _wait_until_ready(self, process: Leashed) -> None:
        ready = self._given.ready
        if ready.log:
            pattern = re.compile(ready.log, re.MULTILINE)
            awaited = f"its output to match `{ready.log}` (ready.log)"
            self._wait_for(awaited, lambda: pattern.search(process.log), process)
        if ready.command:
            awaited = f"`{ready.command.strip()}` to succeed (ready.command)"
            self._wait_for(awaited, partial(self.succeeds, self._shell(ready.command)), process)
        if not (ready.log or ready.command):
            for path in self.placement.own_sockets:
                awaited = f"it to make the socket {path}"
                self._wait_for(awaited, partial(self.succeeds, ["test", "-S", path]), process)

    def _wait_for(self, awaited: str, is_ready: Callable[[], object], process: Leashed) -> None:
        """The user wrote the condition and may have it wrong, so a long wait names it."""
        timeout_s = self._given.ready.timeout_s
        if poll(is_ready, min(timeout_s, _SILENT_WAIT_S), self.check_alive):
            return
        if timeout_s > _SILENT_WAIT_S:
            note = f"{process.name}: waiting up to {timeout_s:g} s for {awaited}"
            self.placement.machine.progress.note(note)
            if poll(is_ready, timeout_s - _SILENT_WAIT_S, self.check_alive):
                return
        raise LabFault(
            f"{process.name} was not ready in {timeout_s:g} s: nodrop waited for {awaited}. "
            f"Check `ready` in {self.options.file}, or raise ready.timeout{last_lines(process.log)}"
        )

    def _upload(self, described: Described) -> dict[str, str]:
        contents = {file.name: file.read_bytes() for file in described.files}
        for file in described.files:
            path = self.put(file.name, contents[file.name])
            if os.access(file, os.X_OK):
                self.placement.machine.host.run(["chmod", "+x", path])
        for name, text in described.templates.items():
            self.put(name, self._filler.fill(text))
            contents[name] = text.encode()
        return {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}

    def counters(self) -> DutCounters | None:
        kernels = self._kernel and self._kernel.with_unforwarded(self._kernel.counters())
        if not self._given.counters:
            return kernels or super().counters()
        text = self.run(self._shell(self._given.counters))
        try:
            printed = PrintedCounters.model_validate_json(text)
        except ValidationError as error:
            cause = first_error(error)
            why = ": ".join([*map(str, cause.place), str(cause)])
            raise LabFault(
                f"{self._given.name}'s counters must be JSON such as "
                f'{{"refused": 0, "dropped": {{"cause": 0}}}}: {why}{last_lines(text)}'
            ) from error
        counters = DutCounters(
            **printed.model_dump(exclude={"dropped"}), dropped=Counter(printed.dropped)
        )
        if not kernels or "refused" in printed.model_fields_set:
            return counters
        # The steering queue is nodrop's doing, so the user's command may not know of it.
        return counters + DutCounters(kernels.refused, kernels.tester_ring_full)

    def check_alive(self) -> None:
        try:
            super().check_alive()
        except DutCrashed as crash:
            # A shell ends with this status when it cannot find a program.
            if "ended with status 127" not in str(crash):
                raise
            raise DutCrashed(
                f"{crash}\nThe start command runs in a scratch folder on "
                f"{self.placement.installed_on.host.name}. Give a full path that exists there, or "
                f"send the program with `files` in {self.options.file} and start it as ./NAME"
            ) from crash

    def reset(self) -> None:
        if self._given.reset:
            self.run(self._shell(self._given.reset))
            self.watch_telemetry(forwards_all=False)  # its counters may have started again
        elif self._kernel:
            super().stop()
            self.enter_container()
            self.launch()
        else:
            super().reset()

    def stop(self) -> None:
        with self._ports_cleanup:
            super().stop()

    def reconfigure(self) -> None:
        assert self._given.reconfigure
        self.run(self._shell(self._given.reconfigure))
