"""The tutorial, with the commands that its page gives. Its last chapter is with the lab's tests."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/tutorial.md").read_text()


def assert_page_and_output_have(output, *phrases):
    for text in (PAGE, output):
        words = " ".join(text.split())
        assert [phrase for phrase in phrases if phrase not in words] == []


def test_the_page_quotes_the_duts_file_as_it_is():
    assert f"```yaml\n{(ROOT / 'examples/tutorial/filter.yaml').read_text()}```" in PAGE


@pytest.mark.long
@pytest.mark.measures
def test_a_first_result(follow_tutorial, tmp_path):
    assert_page_and_output_have(
        follow_tutorial("A first result"),
        "64b-1c-ethip4-l2xcbase-ndrpdr",
        "Mpps per direction Gb/s (L1) limited by",
        "Latency, us direction min p50 p90 p99",
        "Goal: loss 0%, exceed 50%",
        "refused by the DUT's full ring",
        "typical 95% interval",
    )
    assert "64b-1c-ethip4-l2xcbase-mrr" in (tmp_path / "nodrop-runs/report.html").read_text()


@pytest.mark.long
@pytest.mark.measures
def test_your_own_program_and_its_gate(follow_tutorial, tmp_path):
    assert_page_and_output_have(
        follow_tutorial("Your own program as the DUT", "A gate in CI"),
        "64b-1c-ethip4-filter base",
        "baseline candidate change bounds verdict",
    )
    assert "harmless" in (tmp_path / "build/gate.md").read_text()
