"""Every kind of test, by the name that `nodrop measure` takes."""

from collections.abc import Iterable, Mapping

from pydantic.fields import FieldInfo

from nodrop.config.plugins import PluginTable
from nodrop.errors import InputError, known_name
from nodrop.procedures.hoststack.goodput import Goodput
from nodrop.procedures.hoststack.http import Http
from nodrop.procedures.hoststack.request_response import RequestResponse
from nodrop.procedures.interruption import Reconf
from nodrop.procedures.latency import LatencyTest
from nodrop.procedures.ndrpdr import NdrPdr
from nodrop.procedures.procedure import Procedure
from nodrop.procedures.rates import MrrTest, OneTrial
from nodrop.procedures.rfc2544 import Rfc2544Test
from nodrop.procedures.rfc2889 import Rfc2889Test
from nodrop.procedures.soak import SoakTest
from nodrop.procedures.wakeup import Wakeup
from nodrop.procedures.y1564 import Y1564Test

BUNDLED: dict[str, type[Procedure]] = {
    "ndrpdr": NdrPdr,
    "mrr": MrrTest,
    "latency": LatencyTest,
    "soak": SoakTest,
    "rfc2544": Rfc2544Test,
    "rfc2889": Rfc2889Test,
    "y1564": Y1564Test,
    "reconf": Reconf,
    "trial": OneTrial,
    "wakeup": Wakeup,
    "goodput": Goodput,
    "request-response": RequestResponse,
    "http": Http,
}
PROCEDURES = PluginTable("nodrop.procedures", Procedure, BUNDLED)


def fields_of(kinds: Iterable[type[Procedure]]) -> dict[str, FieldInfo]:
    """Collects their fields. Where several procedures have a field, the first one's is taken."""
    fields: dict[str, FieldInfo] = {}
    for kind in kinds:
        fields |= {name: field for name, field in kind.model_fields.items() if name not in fields}
    return fields


def name_of_test(given: object) -> str:
    return known_name("test", str(given).strip().lower(), PROCEDURES)


def parse_procedure(flags: Mapping[str, object]) -> Procedure:
    """The test that `flags["test"]` names. A flag of another test must be at its default."""
    test = name_of_test(flags["test"])
    kind, given = PROCEDURES[test], {**flags, "test": test}
    own = {*kind.model_fields, *kind.user_keys()}
    for name, field in fields_of(BUNDLED.values()).items():
        for key in ({name, field.alias or name} & given.keys()) - own:
            if str(given.pop(key)).lower() not in ("", "none", str(field.default).lower()):
                flag = (field.alias or name).replace("_", "-")
                raise InputError(f"--{flag}: it has no effect on this {test} test")
    return kind.from_flags(given)
