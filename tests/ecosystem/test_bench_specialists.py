"""The training loaders that `fastrec bench` races. Those that are not installed are skipped."""

import json
from dataclasses import replace
from functools import partial

import pytest

from fastrec._bench import cropping, specialists
from fastrec._bench.libraries import is_installed
from fastrec._bench.process import ContenderError, Process
from support.crops import check_crops, job_of_ramps

PEERS = [
    pytest.param(
        peer,
        id=peer.name,
        marks=pytest.mark.skipif(not all(map(is_installed, peer.modules)), reason="not installed"),
    )
    for peer in specialists.peers()
]


@pytest.fixture
def job(tmp_path):
    return job_of_ramps(tmp_path)


@pytest.mark.parametrize("normalizes", [False, True])
@pytest.mark.parametrize("peer", PEERS)
def test_a_specialist_yields_random_crops_of_every_image(peer, normalizes, job):
    check_crops(peer.run, replace(job, normalizes=normalizes))


@pytest.mark.parametrize("peer", PEERS)
def test_a_specialist_that_cannot_read_a_file_says_why_in_one_line(peer, job, capfd):
    job = replace(job, paths=[*job.paths[1:], job.paths[0] + ".gone"])
    prepare = partial(cropping.checked_epochs, peer.run, job)
    with pytest.raises(ContenderError) as raised, Process(prepare) as process:
        process.run()
    assert "00.jpg.gone" in str(raised.value) and "\n" not in str(raised.value)
    assert capfd.readouterr() == ("", "")


def test_the_command_races_them_and_prints_only_its_report(job, tmp_path, cli):
    photos = tmp_path / "photos"
    photos.mkdir()
    for path in sorted(tmp_path.glob("*.jpg"))[:4]:
        path.rename(photos / path.name)
    done = cli("bench", photos, "--size=32", "--rounds=1", "--json")
    report = json.loads(done.stdout)
    assert not done.stderr and report["failed"] == [] and "torch" in report["versions"]
    absent = {it["contender"] for it in report["missing"]}
    for work in ("random crops", "ImageNet recipe"):
        raced = {it["contender"] for it in report["rows"] if it["work"] == work}
        assert raced == {"fastrec", "DataLoader", *({"DALI", "SPDL", "FFCV"} - absent)}
