import re
from datetime import timedelta

import pytest

from crawler.cli.main import run
from crawler.errors import BadInput
from crawler.service.config_file import load_config

API = '[apis.x]\nurl = "http://127.0.0.1:9"\ntoken_file = "token"\n'
JOB = '[jobs.a]\napi = "x"\nstart = "1"\ncount = 10\n'


@pytest.fixture
def config(tmp_path):
    (tmp_path / "token").write_text("secret\n")
    return tmp_path / "daemon.toml"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (API + JOB + "cuont = 1", "jobs.a.cuont: no such setting: did you mean count?"),
        (API + JOB + "max-pages = 1", "jobs.a.max-pages: no such setting: did you mean max_pages?"),
        (API + JOB + "tolerance = 2", "jobs.a.tolerance: should be less than"),
        (API + JOB + "every = 7", "jobs.a.every: write a duration with its unit"),
        (API + JOB + "max_age = 7", "jobs.a.max_age: write a duration with its unit"),
        (API + JOB + 'every = "soon"', "jobs.a.every: write a duration"),
        (API + JOB + 'every = "1M"', "jobs.a.every: M could mean minutes or months"),
        ('store = "redis//:secret@host"\n' + API + JOB, "store: the store host is neither"),
        (API + JOB + 'paused = "no"', "jobs.a.paused: should be a valid boolean"),
        (API + JOB + 'kind = "estimate"', "jobs.a.count: no such setting"),
        (API + JOB + 'store = "a.db"', "jobs.a.store: belongs at the top"),
        (API + JOB + "max_rate = 1", "jobs.a.max_rate: belongs in the job's [apis.NAME] table"),
        (API + JOB + 'where = "?"', "jobs.a.where: "),
        (API + JOB + "burn_in = 5", "jobs.a: burn_in goes with method"),
        (API + JOB.replace("count = 10", ""), "jobs.a.count: is required"),
        (API + JOB.replace("10", "true"), "jobs.a.count: should be a number"),
        (API + JOB.replace('"1"', '"a b"'), "jobs.a.start: "),
        (API + JOB.replace('"x"', '"y"'), "jobs.a.api: there is no table [apis.y]"),
        (API + JOB.replace("jobs.a", 'jobs."a/b"'), "jobs.a/b: a job's name"),
        (API + JOB.replace("[jobs.a]", "[[jobs]]"), "jobs: should be a table"),
        (API + JOB + JOB, "is not valid TOML: Cannot declare"),
        (API + 'token = "secret"\n' + JOB, "apis.x.token: no such setting: did you mean token_f"),
        (API + "workers = true\n" + JOB, "apis.x.workers: workers need a Redis store"),
        (API.replace('"token"', '"none"') + JOB, "apis.x: cannot read the token file"),
        ('[apis.x]\ntoken_file = "token"\n' + JOB, "jobs.a.max_entries: api.x.com bills"),
        ('[jobs.a]\ngraph = "none.txt"\ncount = 1', "jobs.a.graph: there is no file"),
        ('[http]\nhost = "0.0.0.0"\n' + API + JOB, "http.host: 0.0.0.0 is not loopback"),
        ("[http]\nport = 70000\n" + API + JOB, "http.port: should be less than"),
        ('store = ":memory:"\n' + API + JOB, "store: the daemon needs a file"),
        ('store = "redis://:secret/@host"\n' + API + JOB, "store: the store redis://host is"),
        ('log = "none/a.log"\n' + API + JOB, "log: there is no folder"),
        ("", "jobs: there is none"),
        pytest.param("#" * 1_000_001, "is over the limit", id="huge"),
    ],
)
def test_a_mistake_is_named_by_its_key(config, text, message):
    config.write_text(text)
    with pytest.raises(BadInput, match=re.escape(f"daemon.toml: {message}")) as failure:
        load_config(config)
    assert "secret" not in str(failure.value)


def test_a_file_saved_on_windows_means_the_same(config):
    config.write_text(API + JOB)
    clean = load_config(config)
    for encoding in ("utf-8-sig", "utf-16"):
        config.write_text(API + JOB, encoding=encoding, newline="\r\n")
        assert load_config(config) == clean
    config.write_text(API + JOB + "# Zoë's", encoding="cp1252")
    with pytest.raises(BadInput, match="UTF-8"):
        load_config(config)


def test_paths_are_relative_to_the_file_and_a_continuous_job_reads_afresh(config):
    config.write_text('store = "a.db"\n' + API + JOB + 'every = "1d"')
    loaded = load_config(config)
    assert loaded.store == str(config.parent / "a.db")
    assert loaded.jobs["a"].settings.token() == "secret"
    assert loaded.jobs["a"].settings.max_age == timedelta(hours=12)


def test_a_bad_config_starts_nothing(config, capsys):
    config.write_text('store = "a.db"\n' + API + JOB + "seed = -1")
    assert run(["daemon", "--config", str(config)]) == 2
    assert capsys.readouterr().err.count("\n") == 1
    assert not (config.parent / "a.db").exists()


def test_a_dash_for_the_log_is_standard_error(config):
    config.write_text('log = "-"\n' + API + JOB)
    assert load_config(config).log is None
