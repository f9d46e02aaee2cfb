"""Faults during a run, and what a run leaves behind."""

import os

import pytest

from clinembed import cli
from clinembed.errors import InputError


@pytest.mark.parametrize(
    "command", ["run", "fetch x", "pretrain x", "export", "annotations import x"]
)
def test_offline_reaches_the_hub_s_client_before_a_study_is_opened(command, monkeypatch, capsys):
    def refuse(args):
        raise InputError(os.environ["HF_HUB_OFFLINE"])

    monkeypatch.setenv("HF_HUB_OFFLINE", "0")
    monkeypatch.setattr(cli, "_study", refuse)
    assert cli.main([*command.split(), "--offline"]) == 2
    assert capsys.readouterr().err == "error: 1\n"
