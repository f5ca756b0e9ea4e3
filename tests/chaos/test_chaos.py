from contextlib import closing
from pathlib import Path

from chaos.faults import SHORT, kill
from chaos.run import Run
from memsluice.ingest.kafka.admin import Admin
from support import eventually


def test_nothing_is_lost_duplicated_crossed_or_resurrected_under_faults(services, tmp_path):
    result = Run(services, tmp_path, "short", turns=1200, subjects=20)(SHORT)
    assert result.acknowledged == 1200 and result.erased > 2
    assert result.clean, result


def test_the_audit_catches_a_broken_commit_order(services, tmp_path):
    def kill_after_a_commit(run):
        with closing(Admin(run.deployment.settings)) as admin:
            eventually(lambda: any(each.committed for each in admin.progress("construct")["construct"].values()))
        kill("construct", run)

    broken = str(Path(__file__).parents[1] / "faulty" / "commits_early.py")
    result = Run(services, tmp_path, "broken", turns=100, subjects=4)([("kill", kill_after_a_commit)], broken)
    assert result.lost > 0
    assert not result.clean
