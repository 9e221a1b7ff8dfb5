import json
import subprocess
import sys

from tests.support.server import ROOT


def test_the_short_fault_run_loses_nothing_and_repeats_one_message_a_sender_at_most(postgres, redis_server):
    """The run starts its own servers. The fixtures skip it where they are not installed."""
    command = [sys.executable, ROOT / "benchmarks/faults.py", "--notices", "400", "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert (report["notices"], report["lost"], len(report["faults"])) == (400, 0, 7)
    assert all(fault["in_flight"] and fault["repeated"] <= fault["senders"] for fault in report["faults"])
    # The faults did bite.
    assert report["refused_by_slack"] and report["retried_by_email"]
    assert sum(fault["repeated"] for fault in report["faults"] if "killed" in fault["fault"])
