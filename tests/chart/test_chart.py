"""The chart and the configuration in config/, without a cluster."""

import json
import re

import pytest
import yaml

from support.chart import CHART
from support.cluster import ROOT, run, tool


def render(*settings, check=True):
    flags = [f"--set={each}" for each in settings]
    return run(tool("helm"), "template", "podprof", CHART, "--namespace=podprof-system", *flags, check=check)


def objects(*settings):
    rendered = yaml.safe_load_all(render("crds.install=false", *settings).stdout)
    return {(each["kind"], each["metadata"]["name"]): each for each in rendered if each}


def agent_spec(*settings):
    return objects("agent.mode=daemonSet", *settings)["DaemonSet", "podprof-agent"]["spec"]["template"]["spec"]


def test_rendering_twice_gives_the_same():
    stores = [f"stores.s{n}.s3.{key}=v{n}" for n in range(8) for key in ("bucket", "credentialsSecret")]
    assert render(*stores).stdout == render(*stores).stdout


def test_generated_files_are_up_to_date():
    run(ROOT / "scripts/generate", "--check")


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("agent.mod=daemonSet", "mod"),
        ("agent.mode=always", "mode"),
        ("limits.configMapBytesTotal=1GB", "configMapBytesTotal"),
        ("stores.a.s3.region=x", "bucket"),
        ("defaultStore=absent", "defaultStore"),
        ("backends.a.namespaces={shop}", "pyroscope"),
        ("backends.a.otlp.endpoint=https://user:password@a.test", "endpoint"),
    ],
)
def test_a_wrong_value_is_refused(setting, named):
    result = render(setting, check=False)
    assert result.returncode != 0 and named in result.stderr


def test_with_resident_agents_the_operator_may_not_create_pods():
    def may_create_pods(mode):
        roles = [each for (kind, _), each in objects(f"agent.mode={mode}").items() if kind.endswith("Role")]
        return any(
            "pods" in rule["resources"] and "create" in rule["verbs"] for role in roles for rule in role["rules"]
        )

    assert may_create_pods("onDemand") and not may_create_pods("daemonSet")


def test_an_agent_with_keys_of_its_own_cannot_read_the_operators():
    rendered = objects("stores.a.s3.bucket=b,stores.a.s3.credentialsSecret=all,stores.a.s3.agentCredentialsSecret=put")
    for role, secret in [("podprof-agent", "put"), ("podprof-operator", "all")]:
        rules = rendered["Role", role]["rules"]
        assert [rule["resourceNames"] for rule in rules if "secrets" in rule["resources"]] == [[secret]]
    assert "secrets" not in str(objects("stores.a.s3.bucket=b"))


def test_only_agents_may_read_a_backends_headers():
    rendered = objects("backends.a.otlp.endpoint=http://a.test,backends.a.otlp.headersSecret=login")
    assert [name for (kind, name), each in rendered.items() if kind == "Role" and "login" in str(each)] == [
        "podprof-agent"
    ]


def test_the_values_that_remedies_name_reach_the_agent():
    spec = agent_spec(
        "agent.sysAdmin=true,agent.allowUnsafeKernel=true,agent.allocBudget=0.1,imagePullSecrets[0].name=pull",
        "agent.sysResource=true",
        "debuginfod.urls={http://a.test,http://b.test},debuginfod.namespaces={shop}",
    )
    [agent] = spec["containers"]
    assert {"SYS_ADMIN", "SYS_RESOURCE"} <= set(agent["securityContext"]["capabilities"]["add"])
    assert spec["imagePullSecrets"] == [{"name": "pull"}]
    assert {"--allow-unsafe-kernel", "--alloc-budget=0.1", "--debuginfod-namespace=shop"} <= set(agent["args"])
    assert {"name": "DEBUGINFOD_URLS", "value": "http://a.test http://b.test"} in agent["env"]


def undescribed(schema, path):
    for name, field in (schema.get("properties") or schema.get("items", {}).get("properties", {})).items():
        if not field.get("description") and f"{path}.{name}" != ".metadata":
            yield f"{path}.{name}"
        yield from undescribed(field, f"{path}.{name}")


@pytest.mark.parametrize("file", sorted(ROOT.glob("crds/*s.yaml")), ids=lambda file: file.name)
def test_kubectl_explain_knows_every_field(file):
    [version] = yaml.safe_load(file.read_text())["spec"]["versions"]
    assert not list(undescribed(version["schema"]["openAPIV3Schema"], ""))


def test_every_value_is_documented():
    documented = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("install", "shared-explorer"))
    for key, value in yaml.safe_load((CHART / "values.yaml").read_text()).items():
        for name in [key, *(value if isinstance(value, dict) else [])]:
            assert re.search(rf"[`.]{name}[`.]", documented), f"{key}: {name}"


def kustomize(folder):
    return list(
        yaml.safe_load_all(run(tool("kubectl"), "kustomize", "--load-restrictor=LoadRestrictionsNone", folder).stdout)
    )


def test_the_kustomize_base_holds_a_whole_installation():
    kinds = [each["kind"] for each in kustomize(ROOT / "config/install")]
    assert kinds.count("CustomResourceDefinition") == 4 and {"Namespace", "Deployment", "DaemonSet"} <= set(kinds)


def test_the_argo_cd_component_adds_the_health_check(tmp_path):
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": {"url": "kept"}}
    (tmp_path / "argocd.yaml").write_text(json.dumps(settings))
    (tmp_path / "podprof").symlink_to(ROOT / "config/gitops/argocd")
    (tmp_path / "kustomization.yaml").write_text("{resources: [argocd.yaml], components: [podprof]}")
    [merged] = kustomize(tmp_path)
    assert merged["metadata"]["name"] == "argocd-cm" and merged["data"]["url"] == "kept"
    assert "Healthy" in merged["data"]["resource.customizations.health.podprof.dev_ProfileSession"]


@pytest.mark.parametrize(
    ("settings", "kinds"),
    [
        ([], set()),
        (["stores.configmap.namespaces={shop}"], set()),
        (["stores.a.s3.bucket=b", "explorer.enabled=false"], set()),
        (["stores.a.s3.bucket=b", "explorer=null"], set()),  # as after --reuse-values from a chart without it
        (["stores.a.s3.bucket=b"], {"Deployment", "NetworkPolicy"}),
        (["explorer.enabled=true", "explorer.networkPolicy.enabled=false"], {"Deployment"}),
        (["explorer.aggregatedAPI=true"], {"Deployment", "NetworkPolicy", "APIService"}),
        (["explorer.ingress.enabled=true", "explorer.ingress.host=a.example"],
         {"Deployment", "NetworkPolicy", "Ingress"}),
    ],
)
def test_the_explorer_comes_with_an_object_store_or_on_request(settings, kinds):
    own = {kind for kind, name in objects(*settings) if "explorer" in name}
    assert own & {"Deployment", "NetworkPolicy", "APIService", "Ingress"} == kinds and bool(own) == bool(kinds)
