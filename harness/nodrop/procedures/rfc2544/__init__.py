"""The tests of RFC 2544 section 26, as RFC 9004 and RFC 6201 update them, for one frame size."""

from nodrop.procedures.interruption import measure_reset
from nodrop.procedures.rfc2544.bursts import measure_back_to_back
from nodrop.procedures.rfc2544.conformance import conformance
from nodrop.procedures.rfc2544.latency import measure_latency
from nodrop.procedures.rfc2544.loss import measure_loss
from nodrop.procedures.rfc2544.plan import make_plan
from nodrop.procedures.rfc2544.recovery import measure_recovery
from nodrop.procedures.rfc2544.statements import statements
from nodrop.procedures.session import Session
from nodrop.procedures.throughput import search
from nodrop_results.run import Phases, Rfc2544


def measure_rfc2544(session: Session) -> None:
    settings, case = session.settings, session.bed.case
    plan = make_plan(settings)
    tests = settings.rfc2544_tests(case.frame_size, case.profile)
    session.drain_s = session.drain_s if plan.drain_s is None else plan.drain_s
    session.phases = Phases(
        routing_wait_s=plan.settle_s * any(dut.routes for dut in session.bed.duts),
        learning_frames=session.learning_frames if plan.settle_s else 0,
        learning_wait_s=plan.settle_s,
        drain_s=session.drain_s,
        rest_s=plan.rest_s,
    )
    found = session.result.rfc2544 = Rfc2544(statements=statements(session))
    if "loss" in tests:
        found.loss = measure_loss(session, plan)
    if tests - {"loss"}:
        goal = settings.search_goals()[0]
        throughput = session.result.ndr = search(session, {"Throughput": goal})["Throughput"]
        if "latency" in tests:
            found.latency = measure_latency(session, plan, throughput)
        if "back-to-back" in tests:
            found.back_to_back = measure_back_to_back(session, plan, throughput)
        if "recovery" in tests:
            found.recovery = measure_recovery(session, plan, throughput)
        if "reset" in tests:
            found.reset = measure_reset(
                session, throughput, plan.before_reset_s, plan.reset_repeats
            )
    found.conformance = list(conformance(session, plan, found))
