#!/bin/sh
# The first process of a whole cluster with one node, in namespaces of its own. It has no route out.
set -eu
cd "$(dirname "$0")"
here=$PWD
PATH=$here/bin:/usr/sbin:/usr/bin:/sbin:/bin
export PATH

start() {
  "$@" >"$here/$1.log" 2>&1 &
}

mount -t proc proc /proc
for folder in /run /var/lib /var/log /opt; do mount -t tmpfs tmpfs "$folder"; done
mount --make-rshared /
busybox hostname node

# There is no kube-proxy. The API server has its Service's address itself, and calls a webhook's ready endpoints.
busybox ip link set lo up
busybox ip address add 10.96.0.1/32 dev lo
busybox ip link add cni0 type bridge
# Otherwise the bridge borrows a pod's MAC address, and when that pod goes the others are cut off for seconds.
busybox ip link set cni0 address 02:00:0a:f4:00:01
busybox ip address add 10.244.0.1/24 dev cni0
busybox ip link set cni0 up

start etcd --data-dir=/var/lib/etcd --unsafe-no-fsync
start kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address=10.244.0.1 --secure-port=443 \
  --cert-dir=pki --endpoint-reconciler-type=none --token-auth-file=tokens.csv --authorization-mode=Node,RBAC \
  --service-cluster-ip-range=10.96.0.0/16 --service-account-key-file=accounts.key \
  --service-account-signing-key-file=accounts.key --service-account-issuer=https://kubernetes.default.svc \
  --feature-gates=WatchList=false --enable-aggregator-routing --kubelet-preferred-address-types=InternalIP
start containerd --config=containerd.toml

until ctr version >/dev/null 2>&1; do sleep 0.2; done
for archive in images/*.tar; do ctr --namespace=k8s.io images import "$archive"; done
until [ -s pki/apiserver.crt ] && busybox nc 127.0.0.1 443 </dev/null; do sleep 0.2; done

start kube-scheduler --kubeconfig=admin.kubeconfig --secure-port=0 --leader-elect=false
start kube-controller-manager --kubeconfig=admin.kubeconfig --secure-port=0 --leader-elect=false \
  --use-service-account-credentials --root-ca-file=pki/apiserver.crt --flex-volume-plugin-dir=/var/lib/flex
start kubelet --kubeconfig=kubelet.kubeconfig --config=kubelet.json --node-ip=10.244.0.1
wait
