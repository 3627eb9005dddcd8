# shellcheck shell=bash
# The cluster's network, its credentials, etcd, the API server, the controllers and the scheduler.
: "${dir:?}"

api_address=10.77.0.1
service_range=10.96.0.0/16

node_address() { echo "10.77.0.1$1"; }

pod_range() { echo "10.244.$1.0/24"; }

new_key() { openssl ecparam -name prime256v1 -genkey -noout -out "$1.key"; }

# certificate NAME SUBJECT EXTENSION: signed by the certificate named ca.
certificate() {
  local issuer=(-CA ca.crt -CAkey ca.key)
  [[ $1 != ca ]] || issuer=(-addext keyUsage=keyCertSign)
  new_key "$1"
  openssl req -x509 -config /dev/null -days 30 -key "$1.key" -out "$1.crt" -subj "$2" -addext "$3" "${issuer[@]}"
}

write_credentials() (
  cd "$dir" || exit
  new_key service-accounts
  certificate ca /CN=podprof-test-ca basicConstraints=critical,CA:TRUE
  certificate api /CN=api "subjectAltName=IP:$api_address,IP:10.96.0.1,DNS:kubernetes.default.svc,DNS:*.minio.test"
  certificate admin /CN=admin/O=system:masters extendedKeyUsage=clientAuth
  certificate front-proxy /CN=front-proxy extendedKeyUsage=clientAuth
  umask 077
  cat >kubeconfig <<END
apiVersion: v1
kind: Config
current-context: podprof-test
contexts:
- name: podprof-test
  context: {cluster: podprof-test, user: admin}
clusters:
- name: podprof-test
  cluster:
    server: https://$api_address:6443
    certificate-authority-data: $(base64 -w0 ca.crt)
users:
- name: admin
  user:
    client-certificate-data: $(base64 -w0 admin.crt)
    client-key-data: $(base64 -w0 admin.key)
END
)

# Runs as the init of the cluster's namespaces: a bridge with no route out, and a network namespace for each node.
run_sandbox() {
  local n
  mount -t tmpfs tmpfs /run
  ip link set lo up
  # A bridge's own address would follow its ports', and go stale in the nodes' ARP caches.
  ip link add lan address 02:00:0a:4d:00:01 up type bridge
  ip address add "$api_address/24" dev lan
  for n in $(node_numbers); do
    ip netns add "node$n"
    ip link add "node$n" master lan up type veth peer name eth0 netns "node$n"
    ip route add "$(pod_range "$n")" via "$(node_address "$n")"
    configure_node_network "$n"
  done
  touch "$dir/sandbox.ready"
  # As init, the shell reaps orphans while it waits.
  sleep infinity &
  wait
}

start_sandbox() {
  spawn sandbox unshare --mount --net --pid --fork --kill-child --mount-proc "$@"
  await sandbox test -e "$dir/sandbox.ready"
}

start_apiserver() {
  # WatchList needs etcd 3.4.31 or 3.5.13; with an older one, a watch with no resource version times out.
  spawn_inside apiserver kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address="$api_address" \
    --feature-gates=WatchList=false --service-cluster-ip-range="$service_range" \
    --tls-cert-file=api.crt --tls-private-key-file=api.key --client-ca-file=ca.crt \
    --service-account-key-file=service-accounts.key --service-account-signing-key-file=service-accounts.key \
    --service-account-issuer=https://kubernetes.default.svc --authorization-mode=Node,RBAC --allow-privileged \
    --kubelet-client-certificate=admin.crt --kubelet-client-key=admin.key \
    --kubelet-preferred-address-types=InternalIP --enable-aggregator-routing \
    --proxy-client-cert-file=front-proxy.crt --proxy-client-key-file=front-proxy.key \
    --requestheader-client-ca-file=ca.crt --requestheader-allowed-names=front-proxy \
    --requestheader-username-headers=X-Remote-User --requestheader-group-headers=X-Remote-Group \
    --requestheader-extra-headers-prefix=X-Remote-Extra-
  await apiserver inside kubectl get --raw /readyz
}

start_control_plane() {
  spawn_inside etcd etcd --data-dir /run/etcd
  await etcd inside bash -c ': </dev/tcp/127.0.0.1/2379'
  start_apiserver
  spawn_inside controller-manager kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false \
    --secure-port=0 --service-account-private-key-file=service-accounts.key --root-ca-file=ca.crt \
    --flex-volume-plugin-dir="$dir/volume-plugins"
  spawn_inside scheduler kube-scheduler --kubeconfig=kubeconfig --leader-elect=false --secure-port=0
}

await_control_plane() { await controller-manager inside kubectl get serviceaccount default; }
