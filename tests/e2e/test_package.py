"""ops/package, cmake --install, and the installed package under real systemd."""

import json
import re
import shutil
import subprocess
from contextlib import closing

import pytest
import yaml

from manifests import PROJECT, TOPICS, topic
from programs import ROOT, Server, environment, program, run, wait_until
from systemd_machine import booted

BUILD = program("kedge").parents[1]
CONFIG = ROOT / "ops/packaging/config.yaml"
SANDBOX = "127.0.0.1:8085"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps") or not (BUILD / "cmake_install.cmake").exists():
        pytest.skip("it takes dpkg-dev and a build folder")
    if "libasan" in subprocess.run(["ldd", program("kedge")], capture_output=True, text=True).stdout:
        pytest.skip("a build with sanitizers is not packaged")
    out = tmp_path_factory.mktemp("package")
    words = [ROOT / "ops/package", "--build", BUILD, "--out", out]
    return run(words, environment(out, DPKG_DEB_COMPRESSOR_TYPE="none")).out.strip()


def test_the_commented_config_names_every_setting_and_loads(kedge):
    in_code = set(re.findall(r'^      \{"(\w+)",', (ROOT / "daemon/shell/settings.cc").read_text(), re.MULTILINE))
    assert {"project", "manifests"} < in_code
    text = re.sub(r"^#(?=\w|  )", "", CONFIG.read_text(), flags=re.MULTILINE)
    assert set(yaml.safe_load(text)) == in_code | {"budgets", "crossplane", "namespaces"}
    for file in [CONFIG, kedge.write("all.yaml", text)]:
        kedge("serve", "--data-dir", kedge.data_dir, "--config", file, "--check")
    assert not kedge.data_dir.exists()
    manual = (ROOT / "docs/operating.md").read_text()
    assert [name for name in yaml.safe_load(text) if f"`{name}" not in manual] == []


def test_cmake_installs_a_page_for_each_command(kedge, folder):
    prefix = folder / "a prefix"
    run(["cmake", "--install", BUILD, "--prefix", prefix], environment(folder))
    assert run([prefix / "bin/kedge", "--version"], environment(folder)).out == kedge("--version").out
    assert f'ExecStart="{prefix}/bin/kedge" serve' in (prefix / "lib/systemd/system/kedge.service").read_text()
    commands = re.findall(r"^  (\w[\w-]*)", kedge("--help").out.partition("Subcommands:")[2].split("\n\n")[0], re.M)
    pages = {page.stem: page.read_text().replace("\\-", "-") for page in (prefix / "share/man/man1").iterdir()}
    assert {"kedge", "kedge-schema-crd", "kedge-prune", *(f"kedge-{name}" for name in commands)} <= set(pages)
    assert "--data-dir" in pages["kedge-schema-check"] and "kedge-schema-check-" not in pages
    for flag in re.findall(r"--[\w-]+", kedge("serve", "--help").out):
        assert flag in pages["kedge-serve"]


ASKING = {
    "bash": 'source "$0"; COMP_WORDS=($1); [[ $1 == *" " ]] && COMP_WORDS+=(""); COMP_CWORD=$((${#COMP_WORDS[@]} - 1));'
    ' _kedge; printf "%s\\n" "${COMPREPLY[@]}"',
    "fish": "source $argv[1]; complete -C $argv[2] | cut -f 1",
    # zsh completes only at a terminal.
    "zsh": """zmodload zsh/zpty; zpty z zsh -f
        zpty -w z "bindkey -e; autoload compinit; compinit -D -u; source $0"
        zpty -w z 'compadd() { local -a m; (( ${@[(I)-[ADO]]} )) || builtin compadd -O m "$@"
          print -l "" ${m/#/offer:}; builtin compadd "$@" }'
        zpty -w z "$1"$'\\t\\C-a\\C-k''exit'; zpty -r z >seen; tr -d '\\r' <seen | sed -n 's/^offer://p'""",
}


@pytest.mark.parametrize("shell", ASKING)
def test_each_shell_completes_commands_flags_and_values(kedge, folder, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    script = kedge.write("completion", kedge("completion", shell).out)
    for line, offers in {
        "kedge pru": {"prune"},
        "kedge schema cr": {"crd"},
        "kedge serve --data-dir x --pru": {"--prune", "--prune-share"},
        "kedge folder -o ": {"json", "yaml"},
    }.items():
        assert set(run([shell, "-c", ASKING[shell], script, line], environment(folder)).out.split()) == offers


def test_the_package_depends_on_each_library_that_kedge_loads(package, folder):
    env = environment(folder)
    depends = {entry.split()[0] for entry in run(["dpkg-deb", "--field", package, "Depends"], env).out.split(",")}
    needed = re.findall(r"NEEDED +(\S+)", run(["objdump", "-p", program("kedge")], env).out)
    owners = run(["dpkg-query", "--search", *(f"*-linux-gnu*/{name}" for name in needed)], env).out
    assert len(needed) > 10
    for owner in {line.split(":")[0] for line in owners.splitlines()}:
        names = run(["dpkg-query", "--show", "--showformat", "${Package} ${Provides}", owner], env).out
        assert depends & set(names.replace(",", " ").split()), owner
    assert run(["dpkg-deb", "--info", package, "conffiles"], env).out == "/etc/kedge/config.yaml\n"


def test_the_installed_package_under_systemd(package, folder):
    with booted(folder) as machine:
        words = machine.on_its_network(program("kedge-sandbox"), "--listen", SANDBOX)
        with closing(Server(words, environment(folder), folder / "sandbox.log")) as sandbox:
            sandbox.await_log("listening on")
            shutil.copy(package, machine.path("/root/kedge.deb"))
            live_through(machine)


def live_through(machine):
    def cloud(route):
        return json.loads(machine("curl", "-sSf", f"http://{SANDBOX}/sandbox/{route}").out)

    def log():
        return machine.path("/var/log/kedge").read_text()

    def follow(name):
        machine.write(f"/srv/estate/{name}.yaml", yaml.safe_dump(topic(name)))

    def await_topic(name):
        wait_until(lambda: TOPICS + name in cloud("resources")["resources"], f"the topic {name}")
        wait_until(lambda: "UpToDate" in machine("kedge", "get", "pubsubtopic", name, "-o", "json").out, "its status")

    machine("dpkg", "--install", "/root/kedge.deb")
    assert machine.unit("ActiveState") == "inactive"
    assert machine.path("/usr/share/man/man1/kedge-serve.1.gz").exists()
    config = f"endpoint: http://{SANDBOX}\nproject: {PROJECT}\nmanifests: /srv/estate\nmanifestsSettle: 50ms\n"
    machine.write("/etc/kedge/config.yaml", config)
    drop_in = "[Service]\nStandardError=append:/var/log/kedge\nStandardOutput=null\nRestartSec=100ms\n"
    machine.write("/etc/systemd/system/kedge.service.d/test.conf", drop_in + "Environment=NO_GCE_CHECK=true\n")
    follow("first")
    machine("systemctl", "daemon-reload")
    machine("systemctl", "enable", "--now", "kedge")
    await_topic("first")
    pid = machine.unit("MainPID")
    assert machine("stat", "--format=%u", f"/proc/{pid}").out != "0\n"

    # The service does not own the file, so only inotify tells it of this writer.
    with open(machine.path("/srv/estate/first.yaml"), "a") as writing:
        writing.write("# more is to come\n")
        writing.flush()
        wait_until(lambda: "first.yaml: is still open for writing" in log(), "the refusal")
    wait_until(lambda: "is good again" in log(), "the folder to be taken")

    machine.write("/etc/kedge/config.yaml", config + "resync: often\n")
    machine("systemctl", "reload", "kedge", status=1)
    wait_until(lambda: "the old one stays" in log() and "/etc/kedge/config.yaml:5: resync" in log(), "the refusal")
    machine.write("/etc/kedge/config.yaml", config + "resync: 1h\nprune: true\n")
    machine("systemctl", "reload", "kedge")
    wait_until(lambda: json.loads(machine("kedge", "folder", "-o", "json").out)["prune"], "the new setting")
    assert machine.unit("MainPID") == pid

    machine("sh", "-c", f"kill -9 {pid}")
    follow("second")
    wait_until(lambda: (machine.unit("NRestarts"), machine.unit("ActiveState")) == ("1", "active"), "the restart")
    await_topic("second")

    pid = machine.unit("MainPID")
    machine("dpkg", "--install", "/root/kedge.deb")
    assert machine.unit("ActiveState") == "active" and machine.unit("MainPID") != pid
    assert "prune: true" in machine.path("/etc/kedge/config.yaml").read_text()
    machine("kedge", "replay", "--data-dir", "/var/lib/kedge", "--verify")

    machine("dpkg", "--remove", "kedge")
    assert machine.unit("ActiveState") == "inactive"
    machine("dpkg", "--purge", "kedge")
    assert not machine.path("/usr/bin/kedge").exists() and not machine.path("/etc/kedge/config.yaml").exists()

    # The data is still there. This time the config is a credential.
    machine("dpkg", "--install", "/root/kedge.deb")
    machine.write("/etc/credstore/kedge.config.yaml", f"endpoint: http://{SANDBOX}\nproject: {PROJECT}\n")
    machine("systemctl", "start", "kedge")
    assert len(json.loads(machine("kedge", "get", "-A", "-o", "json").out)["items"]) == 2
    machine("systemctl", "reload", "kedge")
    assert "changes only with a restart; /etc/kedge/config.yaml is not read" in log()
    assert [call["method"] for call in cloud("log")["calls"] if call["method"] != "GET"] == ["PUT", "PUT"]
