"""What an API server does not validate: dangling selectors, ports and names."""

import pytest
import yaml
from k8s.cluster import select_kind, select_pods
from k8s.image import build_bento
from support import ROOT

OVERLAYS = sorted(directory.name for directory in (ROOT / "k8s/overlays").iterdir())


@pytest.fixture(params=["k8s", *OVERLAYS])
def objects(request, installed):
    return installed[request.param]


def select_matching_pods(objects, selector):
    rules = [(key, [value]) for key, value in selector.get("matchLabels", {}).items()]
    for rule in selector.get("matchExpressions", ()):
        assert rule["operator"] == "In"
        rules.append((rule["key"], rule["values"]))
    return [
        pod
        for pod in select_kind(objects, "Pod")
        if all(pod["metadata"]["labels"].get(key) in values for key, values in rules)
    ]


def list_containers(pod):
    return [*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]]


def get_ports(pod):
    return {port["name"]: port["containerPort"] for port in list_containers(pod)[0]["ports"]}


def test_services_reach_the_servers_alone_on_ports_that_they_have(objects):
    (server,) = select_pods(objects, "server")
    target_ports = {}
    for service in (item["spec"] for item in select_kind(objects, "Service")):
        assert select_matching_pods(objects, {"matchLabels": service["selector"]}) == [server]
        # Clients of a headless service dial the pod itself, so the numbers must be the same.
        target_ports |= {port["targetPort"]: port["port"] for port in service["ports"]}
        assert (service["clusterIP"] == "None") == (service["ports"][0]["name"] == "grpc")
    assert target_ports == get_ports(server)


def test_the_autoscaler_and_the_disruption_budget_govern_the_servers(objects):
    (scaler,) = select_kind(objects, "HorizontalPodAutoscaler")
    (budget,) = select_kind(objects, "PodDisruptionBudget")
    deployments = {
        item["metadata"]["name"]: item["spec"] for item in select_kind(objects, "Deployment")
    }
    scaled = deployments[scaler["spec"]["scaleTargetRef"]["name"]]
    (server,) = select_pods(objects, "server")
    assert select_matching_pods(objects, scaled["selector"]) == [server]
    assert select_matching_pods(objects, budget["spec"]["selector"]) == [server]
    assert "cpu" in list_containers(server)[0]["resources"]["requests"]
    assert scaler["spec"]["minReplicas"] > budget["spec"]["maxUnavailable"]


def test_network_policies_open_only_the_ports_that_each_pod_needs(objects):
    for pod in select_kind(objects, "Pod"):
        policies = [
            policy["spec"]
            for policy in select_kind(objects, "NetworkPolicy")
            if pod in select_matching_pods(objects, policy["spec"]["podSelector"])
        ]
        assert {direction for item in policies for direction in item["policyTypes"]} == {
            "Ingress",
            "Egress",
        }
        ingress_ports, egress_ports = (
            {
                port["port"]
                for item in policies
                for rule in item.get(direction, ())
                for port in rule["ports"]
            }
            for direction in ("ingress", "egress")
        )
        assert ingress_ports == (
            set(get_ports(pod)) if pod in select_pods(objects, "server") else set()
        )
        expected_ports = {53} | ({6900} if "ARGILLA_API_KEY" in str(pod["spec"]) else set())
        trains = pod in select_pods(objects, "shard") + select_pods(objects, "retraining")
        assert egress_ports == expected_ports | ({443} if trains else set())


def test_every_volume_and_setting_that_a_pod_names_exists(objects):
    names = {(item["kind"], item["metadata"]["name"]): item.get("data") for item in objects}
    for pod in select_kind(objects, "Pod"):
        for volume in pod["spec"]["volumes"]:
            if claim := volume.get("persistentVolumeClaim"):
                assert ("PersistentVolumeClaim", claim["claimName"]) in names
            if "configMap" in volume:
                assert ("ConfigMap", volume["configMap"]["name"]) in names
        for container in list_containers(pod):
            for source in container.get("envFrom", ()):
                assert ("ConfigMap", source["configMapRef"]["name"]) in names
            for variable in container.get("env", ()):
                if variable["name"].endswith("_KEY"):
                    secret = variable["valueFrom"]["secretKeyRef"]
                    assert secret["key"] in names["Secret", secret["name"]]


def test_servers_cannot_read_training_files_or_change_models(objects):
    (server,) = select_pods(objects, "server")
    assert "smallclass-work" not in str(server["spec"]["volumes"])
    mounts = {mount["mountPath"]: mount for mount in list_containers(server)[0]["volumeMounts"]}
    assert mounts["/models"]["readOnly"]


def test_the_namespace_refuses_a_pod_that_is_not_restricted(cluster, installed):
    process = cluster.try_kubectl("run", "plain", "--image=smallclass", "--dry-run=server")
    assert 'violates PodSecurity "restricted' in process.stderr


def test_the_number_of_shards_follows_the_completions(installed):
    shards = select_pods(installed["training"], "shard")
    assert {list_containers(pod)[0]["args"][1] for pod in shards} == {
        f"$(JOB_COMPLETION_INDEX)/{len(shards)}"
    }


def test_gpu_servers_request_a_gpu_and_require_cuda(installed):
    (server,) = list_containers(*select_pods(installed["gpu"], "server"))
    assert server["image"] == "smallclass-gpu"
    assert server["resources"]["limits"]["nvidia.com/gpu"] == "1"
    assert {"name": "SMALLCLASS_DEVICE", "value": "cuda"} in server["env"]


def test_the_gpu_bento_is_the_default_one_with_the_runtime_swapped(tmp_path):
    default, gpu = (
        yaml.safe_load((ROOT / name).read_text())
        for name in ("bentofile.yaml", "bentofile.gpu.yaml")
    )
    assert gpu["envs"] == [*default["envs"], {"name": "SMALLCLASS_DEVICE", "value": "cuda"}]
    assert (gpu["include"], gpu["exclude"]) == (default["include"], default["exclude"])
    recipe = (build_bento(tmp_path, "bentofile.gpu.yaml") / "env/docker/Dockerfile").read_text()
    steps = ["env/python/requirements.txt", "uninstall onnxruntime", "onnxruntime-gpu[cuda,cudnn]"]
    assert sorted(steps, key=recipe.index) == steps
