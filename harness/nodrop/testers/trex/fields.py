"""Programs for TRex's field engine, which makes a stream's frames differ.

The engine has counters, which step once for each frame, and writes each into the frame after
adding a constant. What it cannot compute so, it gets as a list of values.
"""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count as count_from

from nodrop.errors import CannotRun
from nodrop.hosts.leash import Message
from nodrop.traffic.binding import StreamFrames
from nodrop.traffic.fields import Checksum, Field
from nodrop_results.collect import gather

_MAX_LISTED = 2**16 - 1
_LONG_LIST = 4096
_WORD = 2**32
_ONES_COMPLEMENT = 2**16 - 1
_MAX_VARIABLES = 16
_MAX_OFFSET = 512


@dataclass(frozen=True)
class _Variable:
    """It takes `count` values from `lowest` on, which are `step` apart, or those listed."""

    name: str
    count: int
    step: int = 1
    lowest: int = 0
    random: bool = False
    listed: tuple[int, ...] = ()

    def is_divided(self, places: int) -> bool:
        """Each place gets only a part of a long random list, or it would take long to load."""
        return self.random and len(self.listed) > max(_LONG_LIST, places)

    def describe(self, position: int, place: int, places: int) -> Message:
        """Describes it for one place in a mix, so that it begins at this position of its stream."""
        head = {"type": "flow_var", "name": self.name, "size": 4}
        index, step = position % self.count, abs(self.step)
        if self.listed:
            values = [*self.listed[index:], *self.listed[:index]]
            if self.is_divided(places):
                start, end = (self.count * each // places for each in (place, place + 1))
                values = list(self.listed[start:end])
            return head | {"op": "inc", "step": 1, "value_list": values}
        highest = self.lowest + self.count * step - 1
        return head | {
            "op": "random" if self.random else "inc" if self.step > 0 else "dec",
            "init_value": self.lowest + index * step if self.step > 0 else highest - index * step,
            "min_value": self.lowest,
            "max_value": highest,
            "step": step,
        }


def _write(variable: _Variable, field: Field, added: int = 0, low_bits: int = 0) -> Message:
    """Puts the variable, without its `low_bits`, plus `added` into the field."""
    signed = ((added << low_bits) + _WORD // 2) % _WORD - _WORD // 2
    write = {"name": variable.name, "pkt_offset": field.offset}
    write |= {"add_value": signed, "is_big_endian": True}
    if field.bits == 32:
        return {"type": "write_flow_var", **write}
    narrow = {"pkt_cast_size": field.width, "mask": field.mask, "shift": field.shift - low_bits}
    return {"type": "write_mask_flow_var", **write, **narrow}


def _at_once(field: Field) -> Field:
    """Two fields that step together still meet in every pair if their counts are coprime."""
    return replace(field, stride=1) if math.gcd(field.count, field.stride) == 1 else field


def _is_counted(field: Field) -> bool:
    """Whether a counter can give its values. A slow field is the upper bits of one."""
    if field.listed or field.count * abs(field.step) > _WORD:
        return False
    if field.stride > 1:
        is_power = field.stride.bit_count() == 1 and field.stride << field.bits <= _WORD
        return is_power and field.step == 1 and not field.random
    return field.step == 1 or not field.random


def _primes_from(least: int) -> Iterator[int]:
    return (n for n in count_from(least) if all(n % d for d in range(2, math.isqrt(n) + 1)))


class FieldProgram:
    """Raises CannotRun for a stream whose fields TRex cannot vary.

    TRex has no software for the checksums of TCP, UDP and ICMP. So for each set of fields that
    move together, a word of the payload falls by as much as they rise, and the sum stays the same.
    Without `keep_sums`, those checksums are left wrong. With `any_order`, it is enough that each
    combination of values comes once in a round.
    """

    def __init__(
        self, frames: StreamFrames, seed: int, *, any_order: bool, keep_sums: bool = True
    ) -> None:
        self._frames, self._seed = frames, seed
        self._variables: dict[str, _Variable] = {}
        self._writes: list[Message] = []
        self._balances: list[tuple[_Variable, Field]] = []
        self._flows = max((field.count * field.stride for field in frames.fields), default=0)
        sums = [c for c in frames.checksums if c.covers_tag and keep_sums]
        self._summed = {name for checksum in sums for name in checksum.fields}

        varying = [_at_once(field) if any_order else field for field in frames.fields]
        together = gather(varying, lambda f: (f.count, f.stride, f.random, f.draw)).values()
        self._orders: dict[Field, Sequence[int]] = {}
        for fields in together:
            if self._needs_lists(fields):
                self._orders |= dict.fromkeys(fields, self._order(fields[0]))
        for field in varying:
            self._add_field(field)
        for checksum in frames.checksums:
            if checksum.fields and checksum.kind == "ip4":
                self._writes.append({"type": "fix_checksum_ipv4", "pkt_offset": checksum.ip_offset})
            elif checksum in sums:
                for fields in together:
                    self._add_balance(checksum, [f for f in fields if f.name in checksum.fields])
        if len(self._variables) + len(self._balances) > _MAX_VARIABLES:
            raise self._refusal(f"vary so many fields: it has {_MAX_VARIABLES} variables")
        changed = (*frames.fields, *(word for _, word in self._balances))
        if any(field.offset + field.width > _MAX_OFFSET for field in changed):
            raise self._refusal(f"change a frame after its first {_MAX_OFFSET} bytes")

    def listed_values(self, places: int) -> int:
        """Counts the listed values that the server is sent for a mix of so many places."""
        variables = [*self._variables.values(), *(variable for variable, _ in self._balances)]
        return sum(len(v.listed) * (1 if v.is_divided(places) else places) for v in variables)

    def instructions(self, frame: bytes, place: int, places: int) -> list[Message]:
        """Each of the `places` in a mix starts with its own share of the flows."""
        variables, writes = list(self._variables.values()), list(self._writes)
        for variable, word in self._balances:
            # The word falls from its value in the frame. For 0 it starts at all ones, which is
            # the same to a one's complement sum.
            top = int.from_bytes(frame[word.offset : word.offset + word.width]) or _WORD - 1
            variables.append(replace(variable, lowest=top + 1 + variable.count * variable.step))
            writes.append(_write(variable, word, top - _ONES_COMPLEMENT if variable.listed else 0))
        share, rest = divmod(self._flows, places)
        position = place * share + min(place, rest)
        return [*(variable.describe(position, place, places) for variable in variables), *writes]

    def _refusal(self, what: str) -> CannotRun:
        return CannotRun(f"stream {self._frames.name!r}: TRex cannot {what}")

    def _needs_lists(self, fields: list[Field]) -> bool:
        """A counter's negative, which a checksum needs, is at hand only if it steps evenly."""
        summed = [field for field in fields if field.name in self._summed]
        is_even = not fields[0].random and fields[0].stride == 1
        fits = _rise(summed, 1) * fields[0].count < _WORD // 2
        return not all(map(_is_counted, fields)) or bool(summed and not (is_even and fits))

    def _order(self, field: Field) -> Sequence[int]:
        """The number of the field's value in each frame of one round."""
        stride = field.stride
        if stride > 1 and field.count * stride > _MAX_LISTED:
            raise self._refusal(
                f"pair {field.count} values of {field.name} with {stride} of another field: "
                "choose a power of two, or smaller counts"
            )
        if field.count > (_MAX_LISTED + 1 if field.random else _MAX_LISTED):
            how = "at random" if field.random else "in these steps"
            why = " and keep its checksum right" if field.name in self._summed else ""
            raise self._refusal(f"vary {field.name} {how} over so many values{why}")
        if not field.random:
            return [position // stride for position in range(field.count * stride)]
        # Lists whose lengths are different primes meet in every pair, as independent draws do.
        taken = {len(order) // other.stride for other, order in self._orders.items()}
        least = min(16 * field.count, max(field.count, _LONG_LIST))
        length = next(prime for prime in _primes_from(least) if prime not in taken)
        order = [draw % field.count for draw in range(min(length, _MAX_LISTED // stride))]
        random.Random(f"{self._seed} {field.name}").shuffle(order)
        return [index for index in order for _ in range(stride)]

    def _add_field(self, field: Field) -> None:
        added = low_bits = 0
        if order := self._orders.get(field):
            values = tuple(field.values()[index] for index in order)
            name = f"list at {field.offset}.{field.shift}"
            variable = _Variable(name, len(order), random=field.random, listed=values)
        else:
            low_bits = field.stride.bit_length() - 1
            count = field.count << low_bits
            if field.random and count % 2**16 == 0:
                # Bit 15 of TRex's random numbers is always 0, so half of them would never come up.
                count -= 1
            name = f"{field.count} by {field.stride} step {field.step}"
            name += f" draw {field.draw}" if field.random else ""
            variable = _Variable(name, count, field.step, random=field.random)
            # A counter that falls begins at the top of its range.
            added = field.first if field.step > 0 else field.first + count * field.step + 1
        self._variables[variable.name] = variable
        self._writes.append(_write(variable, field, added, low_bits))

    def _add_balance(self, checksum: Checksum, fields: list[Field]) -> None:
        if not fields:
            return
        template, stream = self._frames.templates[0], self._frames.stream
        offset = stream.offsets[-1] + len(stream.payload) + 4 * len(self._balances)
        offset += (offset - checksum.start) % 2
        if offset + 4 > len(template):
            raise self._refusal(
                f"keep the {checksum.kind} checksum right in frames of {min(stream.sizes)} B: it "
                "needs 4 bytes of payload for each field that varies on its own"
            )
        name, first = f"balance {len(self._balances)}", fields[0]
        word = replace(first, offset=offset, width=4, bits=32, shift=0)
        if order := self._orders.get(first):
            values = tuple(_ONES_COMPLEMENT - _rise(fields, index) for index in order)
            variable = _Variable(name, len(order), random=first.random, listed=values)
            self._balances.append((variable, word))
        elif step := _rise(fields, 1):
            self._balances.append((_Variable(name, first.count, -step), word))


def round_frames(instructions: list[Message]) -> int | None:
    """After how many frames these instructions make the same ones again. None if they never do."""
    counts = []
    for variable in (each for each in instructions if each["type"] == "flow_var"):
        if variable["op"] == "random":
            return None
        if listed := variable.get("value_list"):
            counts.append(len(listed))
        else:
            counts.append((variable["max_value"] - variable["min_value"] + 1) // variable["step"])
    return math.lcm(*counts)


def _rise(fields: list[Field], index: int) -> int:
    """What these fields add to a checksum when they go from their first values to another."""
    return sum((f.values()[index] - f.first) << f.shift for f in fields) % _ONES_COMPLEMENT
