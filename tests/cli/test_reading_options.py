"""Every command that reads a table takes the options that say how."""

import json

import typer.main

from ramnet_cli.main import app

OPTIONS = {"--encoding", "--separator", "--header", "--skip"}


def test_every_command_that_reads_data_has_the_options():
    commands = typer.main.get_command(app).commands
    readers = {name for name, each in commands.items() if {"data", "queries"} & {param.name for param in each.params}}
    assert readers >= {"train", "predict", "evaluate", "features", "search", "verify", "export", "run", "explore"}
    for name in readers:
        assert {flag for param in commands[name].params for flag in param.opts} >= OPTIONS, name


def test_they_hold_for_each_file_of_a_command(ramnet, tmp_path):
    table, labels, model = tmp_path / "table.txt", tmp_path / "labels.txt", tmp_path / "m.ramnet"
    table.write_text("Prüfung 7\n" + "9:1\n1:9\n" * 8, encoding="cp1252")
    labels.write_text("thé\ncafé\n" * 8, encoding="cp1252")
    options = "--encoding", "cp1252", "--separator", ":", "--skip", 1, "--no-header"
    files = "--labels", labels, "--test", table, "--test-labels", labels
    figures = json.loads(ramnet("train", table, "-o", model, "--method", "bayes", "--json", *files, *options).out)
    assert (figures["rows"], figures["accuracy"]) == (16, 1)
    assert ramnet("predict", model, table, *options).out == "label\n" + "thé\ncafé\n" * 8
    assert "--encoding cp1252" in ramnet("predict", model, table, status=2).err
