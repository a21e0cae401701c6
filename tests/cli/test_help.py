import shlex

import pytest

from spark_lax.cli.commands import COMMANDS, JOBS
from spark_lax.cli.options import OPTIONS
from spark_lax.cli.parser import help_of, parse
from tests.frames import crowd


def test_the_commands_are_listed_by_job():
    text = help_of(None)
    places = [text.index(line) for job, commands in JOBS.items() for line in (f"{job}:", f"  {next(iter(commands))}  ")]
    assert text.index("examples:") < places[0]
    assert places == sorted(places)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_opens_with_examples_that_are_whole_calls(name):
    text = help_of(name)
    assert text.index("examples:") < text.index("common options:") < text.index("running:")
    assert [option.flag for option in OPTIONS[1:] if option.is_for(name) and option.flag not in text] == []
    for example in COMMANDS[name].examples:
        arguments = parse([name, *shlex.split(example)])
        lacking = set(COMMANDS[name].required) - arguments.keys()
        assert lacking <= ({"input"} if arguments.pick(*COMMANDS[name].instead_of_input) else set())


def test_no_command_has_an_option_twice_and_no_option_names_an_unknown_command():
    pairs = [(option.name, command) for option in OPTIONS for command in option.commands.split()]
    assert len(set(pairs)) == len(pairs)
    assert {command for _, command in pairs} == set(COMMANDS)


def test_the_settings_of_kinds_are_flags_of_their_type():
    arguments = parse(["aggregate", "--max-labels", "2", "--order", "low, high", "--decimal", ","])
    assert arguments.pick("max_labels", "order", "decimal") == {
        "max_labels": 2,
        "order": ["low", "high"],
        "decimal": ",",
    }


def test_a_run_ends_with_its_first_labels_and_a_next_step(cli, tmp_path):
    votes, truth = crowd()
    votes.to_csv(tmp_path / "votes.csv", index=False)
    truth[:50].to_csv(tmp_path / "gold.csv", index=False)
    status, output, _ = cli("aggregate", tmp_path / "votes.csv", "-o", tmp_path / "out", "--no-report")
    *_, header, first, _, _, _, fifth, _, wrote, advice = output.splitlines()
    assert (status, header.split()) == (0, ["task", "label", "confidence", "votes"])
    assert (first.split()[0], fifth.split()[0], wrote) == ("t0", "t101", f"Wrote {tmp_path / 'out'}")
    assert advice.endswith("pass them as --gold.")
    _, output, _ = cli("aggregate", tmp_path / "votes.csv", "-o", tmp_path / "again", "--gold", tmp_path / "gold.csv")
    assert output.splitlines()[-1].startswith(f"Next: open {tmp_path / 'again' / 'report.html'}")
