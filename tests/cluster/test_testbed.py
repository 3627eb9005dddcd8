"""What the other cluster tests take for granted."""

import urllib.request

from support.cluster import WORKLOADS_IMAGE, wait_until, workload_pod


def test_a_pod_reaches_a_service_on_the_other_node(namespace):
    namespace.apply(
        workload_pod("redis", "redis-server", "--protected-mode", "no", nodeName="node1"),
        workload_pod("client", "sleep", "inf", nodeName="node2"),
    )
    namespace.kubectl("expose", "pod/redis", "--port=6379")
    namespace.wait("pod/client", "condition=Ready")
    ping = ["exec", "client", "--", "timeout", "5", "redis-cli", "-h"]
    ping += [namespace.get("service/redis")["spec"]["clusterIP"], "ping"]
    wait_until(lambda: namespace.kubectl(*ping, check=False).stdout == "PONG\n", "redis to answer")


def test_a_stopped_node_comes_back_with_its_images_and_pods(cluster, namespace):
    namespace.apply(workload_pod("web", "httpd", "-f", "-h", "/etc", nodeName="node2"))
    namespace.wait("pod/web", "condition=Ready")
    with cluster.stopped("node2"):
        assert "node2 is not running" in cluster.on_node("node2", "true", check=False).stderr
    assert WORKLOADS_IMAGE in cluster.on_node("node2", "ctr", "-n", "k8s.io", "images", "list").stdout
    namespace.wait("pod/web", "jsonpath={.status.containerStatuses[0].restartCount}=1")
    namespace.wait("pod/web", "condition=Ready")
    url = f"http://{namespace.get('pod/web')['status']['podIP']}/group"
    with cluster.network(), urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
        assert b"nonroot" in page.read()
