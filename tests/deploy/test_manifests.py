import json
import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sublink.serving.process import DRAIN_SECONDS


@pytest.fixture(scope="module")
def built(tool, deploy):
    return tool("kustomize", "build", deploy / "kubernetes")


@pytest.fixture(scope="module")
def objects(built):
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(built)}


@pytest.fixture(scope="module")
def pod(objects):
    return objects["Deployment", "sublink"]["spec"]["template"]


def test_the_dockerfile_passes_its_linter(tool, deploy):
    assert tool("dockerfile-utils", "lint", deploy / "Dockerfile").strip() == ""


@pytest.mark.parametrize("name", ["cpu", "gpu"])
def test_compose_listens_on_loopback_and_has_shared_memory(tool, deploy, name):
    flags = ("-f", deploy / "compose.yaml", "--profile", name, "config", "--format", "json")
    (service,) = json.loads(tool("docker-compose", *flags))["services"].values()
    assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
    assert int(service["shm_size"]) >= 1 << 30
    assert ("nvidia" in json.dumps(service)) == (service["build"]["args"]["TARGET"] == "cuda")


def test_the_manifests_fit_the_schemas_of_kubernetes(tool, built, objects, tmp_path):
    (tmp_path / "all.yaml").write_text(built)
    report = tool("kubernetes-validate", "--strict", tmp_path / "all.yaml")
    assert report.count("INFO") == len(objects), report  # a kind that it does not know is only a warning


def test_selectors_and_ports_lead_to_the_pod(objects, pod):
    ports = {port["name"]: port["containerPort"] for port in pod["spec"]["containers"][0]["ports"]}
    for (kind, _), item in objects.items():
        if selector := item["spec"].get("selector"):
            assert selector.get("matchLabels", selector) == pod["metadata"]["labels"]
        if kind == "Service":
            assert all(ports[port["targetPort"]] == port["port"] for port in item["spec"]["ports"])


def test_the_pod_fits_the_image(pod, deploy):
    dockerfile, (container,) = (deploy / "Dockerfile").read_text(), pod["spec"]["containers"]
    for kind in ("startup", "readiness", "liveness"):
        assert f"probe.py /usr/local/bin/{container[f'{kind}Probe']['exec']['command'][0]}\n" in dockerfile
    assert f"USER {pod['spec']['securityContext']['runAsUser']}:" in dockerfile
    assert f"ARG THREADS={container['resources']['requests']['cpu']}\n" in dockerfile
    assert f"EXPOSE {' '.join(str(port['containerPort']) for port in container['ports'])}\n" in dockerfile


def test_a_pod_has_the_time_to_drain(pod):
    pause = int(pod["spec"]["containers"][0]["lifecycle"]["preStop"]["exec"]["command"][1])
    assert pod["spec"]["terminationGracePeriodSeconds"] > pause + DRAIN_SECONDS + 5


def test_the_autoscaler_reads_the_metric_that_the_adapter_makes(objects, deploy):
    (rule,) = yaml.safe_load((deploy / "prometheus-adapter.yaml").read_text())["rules"]["custom"]
    (metric,) = objects["HorizontalPodAutoscaler", "sublink"]["spec"]["metrics"]
    assert metric["pods"]["metric"]["name"] == rule["name"]["as"]


@pytest.mark.parametrize(
    ("file", "builds"),
    [("image", {}), ("gpu", {"onnxruntime": "onnxruntime-gpu", "faiss-cpu": "faiss-gpu"})],
)
def test_the_pins_meet_the_projects_requirements_with_one_build_of_each(deploy, file, builds):
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", (deploy / f"requirements-{file}.txt").read_text(), re.M))
    project = tomllib.loads((deploy.parent / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"]):
        name = canonicalize_name(needed.name)
        assert pins[builds.get(name, name)] in needed.specifier
    assert not pins.keys() & builds.keys()
